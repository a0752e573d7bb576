"""The value network, which estimates the return of each reward signal."""

from collections.abc import Iterable, Sequence

from torch import Tensor, nn

from rollick.nn.backbone import Backbone
from rollick.nn.heads import ValueHeads
from rollick.nn.roles import Role


class Critic(nn.Module):
    """A backbone with a value head for each reward signal."""

    role = Role.CRITIC

    def __init__(self, backbone: Backbone, signals: Iterable[str], outputs: int = 1) -> None:
        super().__init__()
        self.backbone = backbone
        self.heads = ValueHeads(backbone.width, signals, outputs)

    def forward(self, observations: Sequence[Tensor], memory: Tensor) -> Tensor:
        """Return values (rows, signals * outputs). The arguments are those of `Backbone`."""
        return self.heads.forward(self.backbone(observations, memory)[0])
