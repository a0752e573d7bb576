"""Carrying a normaliser over to other columns, or giving one to a network that had none."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from rollick.checkpoints.transfer.backbones import copy_all, under
from rollick.checkpoints.transfer.layers import Units
from rollick.checkpoints.transfer.matching import check_guess
from rollick.checkpoints.transfer.parts import NEW, Pair
from rollick.nn.normalizer import (
    CLIP,
    VALUES_AT_ONCE,
    entity_spread,
    trimmed_range,
    unclipped_statistics,
)

UNMEASURED = 1024.0
"""The deviation of a column until it has been seen in play. It is so large that nothing is clipped,
and as a power of 2 it adds no rounding error."""
RAW_COUNT = 10**6
"""A network that knows raw values gets a normaliser with this count, so that it changes slowly."""
_HEADROOM = 2


class Sample:
    """The latest rows (n, width) of a vector, or the latest entities of a list."""

    def __init__(self, width: int) -> None:
        self.rows = torch.empty(0, width)

    def add(self, rows: Tensor) -> None:
        self.rows = torch.cat([self.rows, rows])[-(1 + VALUES_AT_ONCE // rows.shape[1]) :]

    def check(self, pair: Pair, old: Mapping[str, Tensor]) -> None:
        """Check a guess at where the new values are, if the old policy has a normaliser."""
        if pair.old and pair.is_guess and (before := _statistics(old, pair.old.index)):
            _, mean, deviation = before
            check_guess(pair, self.rows.numpy(), mean.numpy(), deviation.numpy())

    def unclipped(self) -> Tensor:
        """Give the least deviation, from 1 up, at which no value comes near to being clipped."""
        low, high = trimmed_range(self.rows)
        return torch.clamp(high.maximum(-low) * _HEADROOM / CLIP, min=1)


def has_unmeasured(tensors: Mapping[str, Tensor]) -> bool:
    deviations = (x for name, x in tensors.items() if name.endswith(".deviation"))
    return any(bool((deviation == UNMEASURED).any()) for deviation in deviations)


def carry_scales(
    old: Mapping[str, Tensor],
    new: Mapping[str, Tensor],
    pairs: Sequence[Pair],
    samples: Mapping[int, Sample],
) -> dict[int, Units]:
    """Write the new policy's normaliser. Give the units that come out of it, by sensor.

    `samples` say what is known so far of the new game's vectors.
    """
    units = {}
    for pair in pairs:
        index = pair.new.index
        units[index] = Units.of(pair.columns, pair.old.size if pair.old else 0)
        if pair.old and (now := _statistics(new, index)):
            before = _statistics(old, pair.old.index)
            is_list = pair.new.unit == "features"
            units[index] = _normalize(units[index], before, now, samples.get(index), is_list)
            if is_list:  # `StandardizeEntities` adds a feature.
                units[index] = Units.joined(units[index], Units.resized(1 if before else 0, 1))
        if pair.old and "median" in (picture := under(new, f"normalizer.sensors.{index}")):
            picture["is_measured"].fill_(True)  # Without a past, it goes on changing nothing.
            copy_all(under(old, f"normalizer.sensors.{pair.old.index}"), picture)
    return units


def _statistics(tensors: Mapping[str, Tensor], sensor: int) -> list[Tensor]:
    names = (f"normalizer.sensors.{sensor}.{part}" for part in ("count", "mean", "deviation"))
    return [tensors[name] for name in names if name in tensors]


def _normalize(
    units: Units, old: list[Tensor], new: list[Tensor], sample: Sample | None, is_list: bool
) -> Units:
    """Write a sensor's statistics. A column without any keeps its origin, so no bias changes."""
    raw = [torch.tensor(RAW_COUNT), torch.zeros(units.before), torch.ones(units.before)]
    count, old_mean, old_deviation = (x.double() for x in old or raw)
    old_mean, old_deviation = old_mean[units.source], old_deviation[units.source]
    is_new, is_raw = units.source == NEW, (old_deviation == UNMEASURED) | (not old)
    unknown = torch.full_like(old_mean, UNMEASURED)
    mean, deviation = unclipped_statistics(sample.rows) if sample else (0 * unknown, unknown)
    kept = torch.where(is_raw, sample.unclipped() if sample else unknown, old_deviation)
    values = (count, mean.where(is_new, old_mean), deviation.where(is_new, kept))
    for live, value in zip(new, values, strict=True):
        live.copy_(value)
    new_deviation = new[2].double()
    shrinking = new_deviation / old_deviation
    if is_list:
        shrinking *= entity_spread(old_deviation) / entity_spread(new_deviation)
    return units._replace(scale=units.scale * shrinking)
