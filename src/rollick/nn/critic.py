"""A network that says what is to be expected, for each reward stream."""

from collections.abc import Iterable, Sequence

from torch import Tensor, nn

from rollick.nn.backbone import Backbone
from rollick.nn.heads import ValueHeads


class Critic(nn.Module):
    def __init__(self, backbone: Backbone, streams: Iterable[str], outputs: int = 1) -> None:
        super().__init__()
        self.backbone = backbone
        self.heads = ValueHeads(backbone.width, streams, outputs)

    def forward(self, observations: Sequence[Tensor], memory: Tensor) -> Tensor:
        """(rows, streams * outputs), from arguments as a backbone takes them."""
        return self.heads.forward(self.backbone(observations, memory)[0])
