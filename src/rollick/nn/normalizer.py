"""From observations as they are stored to what every network of a behavior takes."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from rollick.config.sections.network import NetworkSettings
from rollick.core.specs import SensorSpec
from rollick.nn.encoders.attention import emit_padding
from rollick.nn.onnx.graph import Value, concat

CLIP = 5
MAX_DEVIATIONS = 10
"""In the statistics, no observation counts as further from the mean than this."""
MIN_MARGIN = 1
"""An observation this near to the others is no outlier, so a rare flag counts in full."""
MIN_CONTRAST = 0.1
"""The first pictures may be nearly blank, and later ones must not be blown up."""
MIN_SPREAD, MAX_SPREAD = 0.25, 8
"""An entity's feature whose deviation lies between these is in ordinary units, and keeps them."""
VALUES_AT_ONCE = 2**20
_ROUNDING, _ROWS_PER_OUTLIER = 1e-6, 1000
_PADDING_BELOW = 1e-20
"""Of a row's sum of squares. Unity pads with zeros, and an entity may be in any units."""


def as_floats(x: Tensor) -> Tensor:
    """Turn bytes into 0..1, as Unity gives them to a model. Floats stay as they are."""
    return x / 255 if x.dtype == torch.uint8 else x


class Scale(nn.Module):
    """What a sensor's values go through before any network. This one turns bytes into 0..1."""

    def forward(self, x: Tensor) -> Tensor:
        return as_floats(x)

    def emit(self, x: Value) -> Value:
        return x

    def start_from(self, x: Tensor) -> list[int]:
        """Take a first guess at the statistics from x (n, ...), if it has none yet.

        Returns:
            The columns that it has thereby found to be constant, and that it maps to 0.
        """
        return []

    def fit(self, x: Tensor) -> list[int]:
        """Set the statistics from a large sample x (n, ...). Give the columns that are constant."""
        return self.start_from(x)

    def update(self, x: Tensor, rows: Tensor) -> None:
        """Add the chosen rows of x (n, ...) to the statistics."""


class StandardizePicture(Scale):
    """Gives a picture's background the value 0, and its pixels a deviation of 1.

    Left in 0..1, what matters in a picture is a small ripple on a large constant, and is learnt
    slowly. One pair of numbers serves all pixels, since Unity's oldest importer reorders axes.
    """

    is_measured: Tensor
    median: Tensor
    contrast: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("is_measured", torch.tensor(False))
        self.register_buffer("median", torch.tensor(0.0))
        self.register_buffer("contrast", torch.tensor(1.0))

    def forward(self, x: Tensor) -> Tensor:
        # Pictures are large, so this passes over them only once.
        unit = self.contrast * 255 if x.dtype == torch.uint8 else self.contrast
        return (-self.median / self.contrast).addcmul(x, 1 / unit)

    def emit(self, x: Value) -> Value:
        return (x - float(self.median)) / float(self.contrast)

    def start_from(self, x: Tensor) -> list[int]:
        if not self.is_measured:
            values = as_floats(x[:: 1 + x.numel() // VALUES_AT_ONCE])
            self.is_measured.fill_(True)
            self.median.copy_(values.median())
            self.contrast.copy_(values.std(correction=0).clamp(min=MIN_CONTRAST))
        return []

    def update(self, x: Tensor, rows: Tensor) -> None:
        self.start_from(x)


class Standardize(Scale):
    """Standardises a vector by the mean and deviation of all observations so far.

    An outlier, such as a physics glitch, counts only as the nearest plausible value. A real change
    of scale is still followed, since each of its values widens what is plausible.
    """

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

    def start_from(self, x: Tensor) -> list[int]:
        """If nothing has been seen yet, guess from x (n, width) that is in any units.

        The first guess counts as one observation. Far from a mean of 0 and a deviation of 1, the
        usual one would swamp thousands. A column that hardly varies keeps its deviation of 1.
        """
        if self.count > 1 or not len(x):
            return []
        middle = x.median(0).values
        spread = (x - middle).abs().kthvalue(1 + 9 * len(x) // 10, 0).values
        self.mean.copy_(middle)
        self.deviation.copy_(spread.where(spread > _ROUNDING * (1 + middle.abs()), 1))
        return _constant_columns(x)

    def fit(self, x: Tensor) -> list[int]:
        if not len(x):
            return []
        mean, deviation = unclipped_statistics(x[:: 1 + x.numel() // (8 * VALUES_AT_ONCE)])
        self.mean.copy_(mean)
        self.deviation.copy_(deviation)
        self.count.fill_(1 + len(x))
        return _constant_columns(x)

    def update(self, x: Tensor, rows: Tensor) -> None:
        """Add the chosen rows of x (n, width) to the statistics.

        The sums are in float64, since a game may use the largest float32 to say "nothing there".
        They are made on the CPU, since MPS has no float64, and for a few columns at a time.
        """
        rows = torch.arange(len(x), device=x.device)[rows]
        before, after = int(self.count), int(self.count) + len(rows)
        width = max(1, VALUES_AT_ONCE // max(1, len(rows)))
        for start in range(0, x.shape[1], width):
            columns = slice(start, start + width)
            values = x[rows, columns].cpu().double()
            mean = self.mean[columns].cpu().double()
            deviation = self.deviation[columns].cpu().double()
            offsets = values.clamp_(*_plausible_range(values, before, mean, deviation)).sub_(mean)
            shift = offsets.sum(0) / after
            squares = before * deviation**2 + ((offsets - shift) * offsets).sum(0)
            self.mean[columns].copy_((mean + shift).float())
            self.deviation[columns].copy_((squares / after).sqrt().float())
        self.count.fill_(after)


class StandardizeEntities(Standardize):
    """Brings each feature of a list (n, places, features) into an ordinary range.

    One that is in that range already stays as it is. Attention normalises each entity as a whole,
    so the features' relative sizes are all that it sees of them. Given equal deviations, an
    enemy's speed would hide where it is, and a shooter would need over twice the steps.

    It gives (n, places, features + 1). Padding stays 0, and the last feature is 1 for an entity,
    since one that is average in all else might be taken for padding.
    """

    def __init__(self, places: int, features: int) -> None:
        super().__init__(features)
        self._places = places

    def forward(self, x: Tensor) -> Tensor:
        present = (x.square().sum(2, keepdim=True) >= _PADDING_BELOW).float()
        scaled = super().forward(x) * entity_spread(self.deviation) + self._centre()
        return torch.cat([scaled * present, present], 2)

    def emit(self, x: Value) -> Value:
        present = (1 - emit_padding(x, _PADDING_BELOW)).rows(self._places, 1)
        scaled = super().emit(x) * entity_spread(self.deviation) + self._centre()
        return concat([scaled * present, present], 2)

    def _centre(self) -> Tensor:
        """Give each feature's mean after scaling. A constant's is 0, so that it stays ignored."""
        share = (2 * self.deviation / MIN_SPREAD - 1).clamp(0, 1)
        return share * self.mean.clamp(-MAX_SPREAD, MAX_SPREAD)

    def start_from(self, x: Tensor) -> list[int]:
        return super().start_from(entities_in(x))

    def fit(self, x: Tensor) -> list[int]:
        return super().fit(entities_in(x))

    def update(self, x: Tensor, rows: Tensor) -> None:
        if len(entities := entities_in(x[rows])):
            super().update(entities, torch.arange(len(entities)))


def entity_spread(deviation: Tensor) -> Tensor:
    """Give the deviations that entities' features have after scaling, from those before."""
    return deviation.clamp(MIN_SPREAD, MAX_SPREAD)


def entities_in(x: Tensor) -> Tensor:
    """Give the entities (m, features) in lists (n, places, features), without the padding."""
    return x[x.square().sum(2) >= _PADDING_BELOW]


def trimmed_range(x: Tensor) -> tuple[Tensor, Tensor]:
    """Give each column's range in x (n, width), without the few extremes that may be glitches."""
    trimmed = min(1 + len(x) // _ROWS_PER_OUTLIER, (len(x) - 1) // 2)
    low, high = (x.kthvalue(k, 0).values for k in (1 + trimmed, len(x) - trimmed))
    return low.double(), high.double()


def unclipped_statistics(x: Tensor) -> tuple[Tensor, Tensor]:
    """Give a mean and a deviation for x (n, width), with which only glitches are clipped.

    The true deviation of a value that is usually 0 is too small for that. A constant's is 1.
    """
    low, high = trimmed_range(x)
    deviation, mean = torch.std_mean(x.double().clamp(low, high), 0, correction=0)
    return mean, deviation.maximum((high - low) / CLIP).where(high > low, 1)


def _constant_columns(x: Tensor) -> list[int]:
    return (x == x[0]).all(0).nonzero().flatten().tolist()


def _plausible_range(
    values: Tensor, count: int, mean: Tensor, deviation: Tensor
) -> tuple[Tensor, Tensor]:
    """Give the bounds (width,) for new values (n, width), after `count` earlier ones."""
    if len(values) <= 2 * count:
        margin = (MAX_DEVIATIONS * deviation).clamp(min=MIN_MARGIN)
        return mean - margin, mean + margin
    # Too little is known yet, so the new values are judged by their own middle 80%.
    trimmed = 1 + len(values) // 10
    low, high = (values.kthvalue(k, 0).values for k in (1 + trimmed, len(values) - trimmed))
    margin = (high - low).clamp(min=MIN_MARGIN)
    return low - margin, high + margin


class Normalizer(nn.Module):
    """A `Scale` for each sensor. A behavior's policy and its critics all read through one."""

    def __init__(self, sensors: Sequence[SensorSpec], settings: NetworkSettings) -> None:
        super().__init__()
        self._scales = [_scale_for(sensor, settings) for sensor in sensors]
        self.sensors = nn.ModuleList(self._scales)

    def forward(self, observations: Sequence[Tensor]) -> list[Tensor]:
        return [scale(x) for scale, x in zip(self._scales, observations, strict=True)]

    def emit(self, observations: Sequence[Value]) -> list[Value]:
        return [scale.emit(x) for scale, x in zip(self._scales, observations, strict=True)]

    def start_from(self, observations: Sequence[Tensor]) -> list[list[int]]:
        """Guess the statistics that it lacks. Give the columns found constant, for each sensor."""
        return [scale.start_from(x) for scale, x in zip(self._scales, observations, strict=True)]

    def fit(self, observations: Sequence[Tensor]) -> list[list[int]]:
        """Set all statistics from a large sample. Give the constant columns, for each sensor."""
        return [scale.fit(x) for scale, x in zip(self._scales, observations, strict=True)]

    def update(self, observations: Sequence[Tensor], rows: Tensor) -> None:
        """Take in these rows of the observations."""
        for scale, x in zip(self._scales, observations, strict=True):
            scale.update(x, rows)


def _scale_for(sensor: SensorSpec, settings: NetworkSettings) -> Scale:
    if sensor.is_vector and settings.normalize:
        return Standardize(sensor.shape[0])
    if sensor.is_entities and settings.normalize_entities and not sensor.is_empty:
        return StandardizeEntities(*sensor.shape)
    is_picture = sensor.is_picture and not sensor.is_empty
    return StandardizePicture() if is_picture and settings.normalize_pictures else Scale()
