"""A network that says what is to be expected, for each reward stream."""

from collections.abc import Iterable, Sequence

from torch import Tensor, nn

from rollick.nn.body import Body
from rollick.nn.heads import ValueHeads


class Critic(nn.Module):
    def __init__(self, body: Body, streams: Iterable[str], outputs: int = 1) -> None:
        super().__init__()
        self.body = body
        self.heads = ValueHeads(body.width, streams, outputs)

    def forward(self, observations: Sequence[Tensor], memory: Tensor) -> Tensor:
        """(rows, streams * outputs), from arguments as a body takes them."""
        return self.heads.forward(self.body(observations, memory)[0])
