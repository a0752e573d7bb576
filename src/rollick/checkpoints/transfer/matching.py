"""Which of a game's sensors and actions are which of an earlier version's."""

import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rollick.checkpoints.transfer.alignment import align
from rollick.checkpoints.transfer.parts import (
    ACTUATORS_ARE_SORTED,
    AmbiguousError,
    Pair,
    Part,
    parts_of,
)
from rollick.config.changes import Change
from rollick.core.errors import ConfigError
from rollick.core.specs import (
    BehaviorSpec,
)
from rollick.core.steps import Array

_MOST_DEVIATIONS, _USUAL_SHARE = 5, 0.9
"""A value is not an old one if this share of it does not lie so near to the old one's mean."""


class Matching(NamedTuple):
    """The new game's sensors and actions paired with the old game's, and those `dropped`."""

    old: BehaviorSpec
    new: BehaviorSpec
    sensors: list[Pair]
    continuous: Pair
    branches: list[Pair]
    dropped: list[Part]

    @property
    def pairs(self) -> list[Pair]:
        return [*self.sensors, self.continuous, *self.branches]

    @property
    def is_unchanged(self) -> bool:
        return not self.dropped and all(pair.is_unchanged for pair in self.pairs)


def match(old: BehaviorSpec, new: BehaviorSpec, changes: Mapping[str, Change]) -> Matching:
    """Pair sensors by name, or else by shape and order, and actions by order.

    Raises:
        AmbiguousError: `changes` must say more.
        ConfigError: `changes` do not fit the specs.
    """
    (old_sensors, old_continuous, old_branches), new_parts = parts_of(old), parts_of(new)
    new_sensors, new_continuous, new_branches = new_parts
    everything = [*new_sensors, new_continuous, *new_branches]
    said = {_find(name, everything, "The game"): change for name, change in changes.items()}

    sensors, branches = (
        _Pairing(old_sensors, new_sensors, said),
        _Pairing(old_branches, new_branches, said),
    )
    _pair_sensors(sensors)
    _pair_branches(branches)
    pasts = sensors.pasts | branches.pasts | {new_continuous: old_continuous}
    pairs = [align(part, pasts.get(part), said.get(part, Change())) for part in everything]
    count = len(new_sensors)
    return Matching(
        old, new, pairs[:count], pairs[count], pairs[count + 1 :], sensors.old + branches.old
    )


def check_guess(pair: Pair, rows: Array, mean: Array, deviation: Array) -> None:
    """Check that a vector grew at its end, by comparing its `rows` with the old statistics.

    Raises:
        AmbiguousError: Old values would be far out of their ranges, and fit in other places.
    """
    assert pair.old
    before, now = pair.old.size // pair.old.frames, pair.new.size // pair.new.frames
    rows, mean, deviation = rows[:, -now:], mean[-before:], deviation[-before:]
    inserted: list[int] = []
    for column in range(now):
        old = column - len(inserted)
        if old == before:
            inserted.append(column)
            continue
        distance = np.quantile(abs(rows[:, column] - mean[old]), _USUAL_SHARE)
        if distance > _MOST_DEVIATIONS * deviation[old]:
            inserted.append(column)
    if len(inserted) == now - before and inserted[0] < before:
        name = pair.new.plain_name
        raise AmbiguousError(
            f"The new values of `{pair.new.name}` do not seem to be at its end: value "
            f"{inserted[0]} is far from what it used to be. Start this run again, with --force. "
            "Where are they, counting from 0?",
            f"{name}: inserted {' '.join(map(str, inserted))}",
            f"{name}: appended",
        )


class _Pairing:
    """A pairing in progress: the parts still unpaired, and in `pasts` each new part's old one."""

    def __init__(
        self, old: Sequence[Part], new: Sequence[Part], said: Mapping[Part, Change]
    ) -> None:
        self.old, self.new, self.pasts = list(old), list(new), dict[Part, Part]()
        for part in new:
            change = said.get(part, Change())
            if change.is_new:
                self.new.remove(part)
            elif change.was:
                same_kind = [other for other in self.old if other.kind == part.kind]
                self.pair([_find(change.was, same_kind, "The earlier game")], [part])

    def pair(self, old: Sequence[Part], new: Sequence[Part]) -> None:
        for before, after in list(zip(old, new, strict=False)):
            self.pasts[after] = before
            self.old.remove(before)
            self.new.remove(after)

    def groups(self, key: Callable[[Part], Hashable]) -> list[tuple[list[Part], list[Part]]]:
        """Give the old and new parts of each kind and key that both sides have."""
        keys = dict.fromkeys((part.kind, key(part)) for part in self.new)
        both = [
            (
                [x for x in self.old if (x.kind, key(x)) == own],
                [x for x in self.new if (x.kind, key(x)) == own],
            )
            for own in keys
        ]
        return [(old, new) for old, new in both if old]


def _pair_sensors(sensors: _Pairing) -> None:
    for name in (lambda x: x.name, lambda x: x.unstacked_name, lambda x: x.plain_name):
        for old, new in sensors.groups(name):
            is_one = len(old) == len(new) == 1 or [x.name for x in old] == [x.name for x in new]
            if is_one and new[0].is_named:
                sensors.pair(old, new)

    def layout(parts: Sequence[Part]) -> list[Hashable]:
        return [(part.index, part.kind, part.size) for part in parts]

    stayed = all(old.index == new.index for new, old in sensors.pasts.items())
    if stayed and layout(sensors.old) == layout(sensors.new):  # They were only renamed.
        sensors.pair(sensors.old, sensors.new)
    has_names = all(any(x.is_named for x in parts) for parts in (sensors.old, sensors.new))
    for old, new in sensors.groups(lambda part: part.size):
        if has_names or len(old) != len(new):
            raise _which(old, new)
        sensors.pair(old, new)
    for old, new in sensors.groups(
        lambda part: has_names and bool(sensors.pasts) and part.plain_name
    ):
        if has_names or len(old) > 1 or len(new) > 1:
            raise _which(old, new)
        sensors.pair(old, new)


def _pair_branches(branches: _Pairing) -> None:
    """Pair branches, which have no names, by their order and their sizes.

    Unity sorts actuators by name, so a new branch may also come before the old ones.
    """
    old, new = branches.old, branches.new
    readings = {tuple(zip(old, new, strict=False))} if len(old) <= len(new) else set()
    if len(old) != len(new):
        readings = {pairs for pairs in readings if all(a.size <= b.size for a, b in pairs)}
    sizes = [[part.size for part in parts] for parts in (old, new)]
    if sizes[0] != sizes[1]:
        count = min(len(old), len(new))
        kept = itertools.product(
            itertools.combinations(old, count), itertools.combinations(new, count)
        )
        options = (tuple(zip(*pair, strict=True)) for pair in itertools.islice(kept, 10**5))
        readings |= {pairs for pairs in options if all(a.size == b.size for a, b in pairs)}
    if sizes[0] != sizes[1] and sorted(sizes[0]) == sorted(sizes[1]):  # They have changed places.
        readings = set()
    if len(readings) > 1 and sizes[0] == sizes[1][: len(old)]:
        latest = max(readings, key=lambda pairs: [after.index for _, after in pairs])
        others = [part for part in new if part not in dict(latest).values()]
        raise AmbiguousError(
            f"The branches were {sizes[0]}, and are now {sizes[1]}. Which are new? "
            + ACTUATORS_ARE_SORTED,
            *("; ".join(f"{x.name}: new" for x in parts) for parts in (new[len(old) :], others)),
        )
    agreed = sorted(set.intersection(*map(set, readings or [()])), key=lambda x: x[0].index)
    branches.pair([before for before, _ in agreed], [after for _, after in agreed])
    if len(readings) != 1:
        raise _which(branches.old, branches.new)


def _which(old: Sequence[Part], new: Sequence[Part]) -> AmbiguousError:
    before, now = (
        ", ".join(f"`{x.name}` ({x.size} {x.unit})" for x in parts) for parts in (old, new)
    )
    likely = next((part for part in old if part.size == new[0].size), old[0])
    return AmbiguousError(
        f"The agent had {before}, and now has {now}. Which is which?",
        *(f"{new[0].name}: was {likely.name}", f"{new[0].name}: new"),
    )


def _find(name: str, parts: Sequence[Part], owner: str) -> Part:
    exact = [part for part in parts if part.name == name]
    found = exact or [x for x in parts if name in (x.unstacked_name, x.plain_name, x.kind)]
    if len(found) == 1:
        return found[0]
    listed = ", ".join(f"`{part.name}`" for part in parts if part.size) or "none of that kind"
    raise ConfigError(
        f"--changes names `{name}`. {owner} has {listed}. If the change is in another behavior, "
        f"write `Behavior/{name}`."
    )
