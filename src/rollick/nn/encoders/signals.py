"""The observation encoder that a reward signal trains for itself."""

from collections.abc import Sequence

from torch import Tensor, nn

from rollick.config.sections.network import NetworkSettings
from rollick.core.specs import SensorSpec
from rollick.nn.backbone import Backbone
from rollick.nn.normalizer import Normalizer


class Encoder(nn.Module):
    """A backbone without memory, behind a normaliser of its own."""

    def __init__(
        self, sensors: Sequence[SensorSpec], settings: NetworkSettings, extra_inputs: int = 0
    ) -> None:
        super().__init__()
        self.normalizer = Normalizer(sensors, settings)
        self.backbone = Backbone(
            sensors, settings.model_copy(update={"memory": None}), extra_inputs
        )
        self.width = self.backbone.width

    def forward(self, observations: Sequence[Tensor], *extra: Tensor) -> Tensor:
        """Return features (n, width), from observations that are not yet normalised."""
        return self.backbone.encode(self.normalizer(observations), *extra)
