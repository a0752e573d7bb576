"""Carrying a normaliser over to other columns, or giving one to a network that had none."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from rollick.nn.normalizer import CLIP
from rollick.nn.transfer.backbones import copy_all, under
from rollick.nn.transfer.layers import Units
from rollick.nn.transfer.matching import NEW, Pair, check_guess

UNMEASURED = 1024.0
"""The deviation of a column until it has been seen in play. It is so large that nothing is clipped,
and as a power of 2 it adds no rounding error."""
RAW_COUNT = 10**6
"""A network that knows raw values gets a normaliser with this count, so that it changes slowly."""
_HEADROOM, _ROWS_PER_OUTLIER, _MOST_VALUES = 2, 1000, 2**20


class Spread:
    """The latest rows of a vector. The most extreme values are left out, as possible glitches."""

    def __init__(self, width: int) -> None:
        self._rows = torch.empty(0, width)

    def add(self, rows: Tensor) -> None:
        self._rows = torch.cat([self._rows, rows])[-(1 + _MOST_VALUES // rows.shape[1]) :]

    def check(self, pair: Pair, old: Mapping[str, Tensor]) -> None:
        """Check a guess at where the new values are, if the old policy has a normaliser."""
        if pair.old and pair.is_guess and (before := _statistics(old, pair.old.index)):
            _, mean, deviation = before
            check_guess(pair, self._rows.numpy(), mean.numpy(), deviation.numpy())

    def standard(self) -> tuple[Tensor, Tensor]:
        """Give each column's mean and deviation. One that has not varied gets a deviation of 1."""
        low, high = self._range()
        deviation, mean = torch.std_mean(self._rows.double().clamp(low, high), 0, correction=0)
        return mean, deviation.maximum((high - low) / CLIP).where(high > low, 1)

    def unclipped(self) -> Tensor:
        """Give the least deviation, from 1 up, at which no value comes near to being clipped."""
        low, high = self._range()
        return torch.clamp(high.maximum(-low) * _HEADROOM / CLIP, min=1)

    def _range(self) -> tuple[Tensor, Tensor]:
        count = len(self._rows)
        trimmed = min(1 + count // _ROWS_PER_OUTLIER, (count - 1) // 2)
        low, high = (self._rows.kthvalue(k, 0).values for k in (1 + trimmed, count - trimmed))
        return low.double(), high.double()


def has_unmeasured(tensors: Mapping[str, Tensor]) -> bool:
    deviations = (x for name, x in tensors.items() if name.endswith(".deviation"))
    return any(bool((deviation == UNMEASURED).any()) for deviation in deviations)


def carry_scales(
    old: Mapping[str, Tensor],
    new: Mapping[str, Tensor],
    pairs: Sequence[Pair],
    spreads: Mapping[int, Spread],
) -> dict[int, Units]:
    """Write the new policy's normaliser. Give the units that come out of it, by sensor.

    `spreads` say what is known so far of the new game's vectors.
    """
    units = {}
    for pair in pairs:
        index = pair.new.index
        units[index] = Units.of(pair.columns, pair.old.size if pair.old else 0)
        if pair.old and (now := _statistics(new, index)):
            before = _statistics(old, pair.old.index)
            units[index] = _normalize(units[index], before, now, spreads.get(index))
        if pair.old and "median" in (picture := under(new, f"normalizer.sensors.{index}")):
            picture["is_measured"].fill_(True)  # Without a past, it goes on changing nothing.
            copy_all(under(old, f"normalizer.sensors.{pair.old.index}"), picture)
    return units


def _statistics(tensors: Mapping[str, Tensor], sensor: int) -> list[Tensor]:
    names = (f"normalizer.sensors.{sensor}.{part}" for part in ("count", "mean", "deviation"))
    return [tensors[name] for name in names if name in tensors]


def _normalize(units: Units, old: list[Tensor], new: list[Tensor], spread: Spread | None) -> Units:
    """A column keeps its statistics. One without any keeps its origin, so that no bias changes."""
    raw = [torch.tensor(RAW_COUNT), torch.zeros(units.before), torch.ones(units.before)]
    count, old_mean, old_deviation = (x.double() for x in old or raw)
    old_mean, old_deviation = old_mean[units.source], old_deviation[units.source]
    is_new, is_raw = units.source == NEW, (old_deviation == UNMEASURED) | (not old)
    unknown = torch.full_like(old_mean, UNMEASURED)
    mean, deviation = spread.standard() if spread else (0 * unknown, unknown)
    kept = torch.where(is_raw, spread.unclipped() if spread else unknown, old_deviation)
    values = (count, mean.where(is_new, old_mean), deviation.where(is_new, kept))
    for live, value in zip(new, values, strict=True):
        live.copy_(value)
    return units._replace(scale=units.scale * new[2].double() / old_deviation)
