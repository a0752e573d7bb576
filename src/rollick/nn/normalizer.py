"""From observations as they are stored to what every network of a behavior takes."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from rollick.core.specs import SensorSpec
from rollick.nn.graph import Value

CLIP = 5


def as_floats(x: Tensor) -> Tensor:
    """Bytes become 0..1, as Unity gives them to a model."""
    return x / 255 if x.dtype == torch.uint8 else x


class Scale(nn.Module):
    """For a sensor that is not standardised."""

    def forward(self, x: Tensor) -> Tensor:
        return as_floats(x)

    def emit(self, x: Value) -> Value:
        return x


class Standardize(Scale):
    """By the mean and deviation of all that has been seen."""

    count: Tensor
    mean: Tensor
    deviation: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.tensor(1))
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("deviation", torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        return ((x - self.mean) / self.deviation).clamp(-CLIP, CLIP)

    def emit(self, x: Value) -> Value:
        return ((x - self.mean) / self.deviation).clip(-CLIP, CLIP)

    def update(self, x: Tensor) -> None:
        """In float64, since a game may use the largest float32 to say "nothing there"."""
        offset, count = x.double() - self.mean, self.count + len(x)
        shift = offset.sum(0) / count
        squares = self.count * self.deviation.double() ** 2 + ((offset - shift) * offset).sum(0)
        self.mean.copy_(self.mean + shift)
        self.deviation.copy_((squares / count).sqrt())
        self.count.copy_(count)


class Normalizer(nn.Module):
    def __init__(self, sensors: Sequence[SensorSpec], standardize: bool) -> None:
        super().__init__()
        self._scales = [
            Standardize(sensor.shape[0]) if standardize and sensor.is_vector else Scale()
            for sensor in sensors
        ]
        self.sensors = nn.ModuleList(self._scales)

    def forward(self, observations: Sequence[Tensor]) -> list[Tensor]:
        return [scale(x) for scale, x in zip(self._scales, observations, strict=True)]

    def emit(self, observations: Sequence[Value]) -> list[Value]:
        return [scale.emit(x) for scale, x in zip(self._scales, observations, strict=True)]

    def update(self, observations: Sequence[Tensor], rows: Tensor) -> None:
        """Take in these rows of the observations."""
        for scale, x in zip(self._scales, observations, strict=True):
            if isinstance(scale, Standardize):
                scale.update(x[rows])
