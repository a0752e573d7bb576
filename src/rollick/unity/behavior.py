"""One behavior's agents, over all teams and players: reports in, actions out."""

import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from rollick.core.errors import GameError
from rollick.core.specs import BehaviorSpec
from rollick.core.steps import Actions, Array, Decisions, Endings, Flags, Floats, Ints, Step, Team
from rollick.unity.decode import read_allowed, read_observations
from rollick.unity.player import Player
from rollick.unity.sensors import SensorReader
from rollick.unity.wire import Message


class Batch(NamedTuple):
    """The reports that one player sent under one `Name?team=N`."""

    player: Player
    brain: str
    reports: Sequence[Message]


_Row: TypeAlias = tuple[Message, int, int, bool]
"""A report, its slot and group, and whether it is first or, for an ending, interrupted."""


class Behavior:
    def __init__(self, name: str, first: Batch) -> None:
        self._name = name
        player, observations = first.player, first.reports[0].observations
        self._sensors = [
            SensorReader(index, seen, player.package, player.options.picture_order)
            for index, seen in enumerate(observations)
        ]
        specs = tuple(sensor.spec for sensor in self._sensors)
        self._spec = BehaviorSpec(specs, player.brains[first.brain])
        self._slots: dict[Player, dict[int, int]] = {}
        self._free_slots: list[int] = []
        self._slot_count = 0
        self._group_bases: dict[tuple[Player, int, str], int] = defaultdict(
            itertools.count(0, 2**32).__next__
        )
        self._deciding: dict[Team, list[tuple[Batch, int]]] = {}

    def read(self, team: Team, batches: Sequence[Batch]) -> Step:
        decisions: list[_Row] = []
        endings: list[_Row] = []
        deciding = self._deciding[team] = []
        try:
            for batch in batches:
                before = len(decisions)
                self._sort(batch, decisions, endings)
                if len(decisions) > before:
                    deciding.append((batch, len(decisions) - before))
            # Only now, so that no slot serves two episodes within one step.
            self._free_slots += [slot for _, slot, _, _ in endings]
            return Step(self._spec, self._decisions(decisions), self._endings(endings))
        except GameError as error:
            raise GameError(
                f"In the behavior `{self._name}`, {error}. "
                "All agents with one Behavior Name need the same sensors and actions."
            ) from None

    def write(self, team: Team, actions: Actions, orders: Mapping[Player, Message]) -> None:
        """Add the actions for the decisions last read to their players' replies."""
        continuous = iter(actions.continuous.astype("<f4", copy=False))
        discrete = iter(actions.discrete.tolist())
        for batch, count in self._deciding[team]:
            add = orders[batch.player].brains.add(name=batch.brain).list.agents.add
            for _ in range(count):
                values, choices = next(continuous).tobytes(), next(discrete)
                if batch.player.has_old_actions:
                    add(old_floats=values + np.array(choices, "<f4").tobytes())
                else:
                    add(continuous=values, discrete=choices)

    def forget(self, player: Player) -> None:
        """Abandon the open episodes of a player that has been reset."""
        self._free_slots += self._slots.pop(player, {}).values()

    def _sort(self, batch: Batch, decisions: list[_Row], endings: list[_Row]) -> None:
        if (actions := batch.player.brains[batch.brain]) != self._spec.actions:
            raise GameError(f"some agents have {actions}, and others {self._spec.actions}")
        slots = self._slots.setdefault(batch.player, {})
        # Group ids repeat between players, may span teams, and outlive a reset.
        groups = self._group_bases[batch.player, batch.player.resets, batch.brain]
        for report in batch.reports:
            agent, group = report.id, report.group and groups + report.group
            known = agent in slots
            if not report.done:
                if not known:
                    slots[agent] = self._new_slot()
                decisions.append((report, slots[agent], group, not known))
            elif known:
                endings.append((report, slots.pop(agent), group, report.interrupted))

    def _new_slot(self) -> int:
        if self._free_slots:
            return self._free_slots.pop()
        self._slot_count += 1
        return self._slot_count - 1

    def _decisions(self, rows: list[_Row]) -> Decisions | None:
        if not rows:
            return None
        allowed = read_allowed([row[0] for row in rows], self._spec.actions)
        return Decisions(*self._columns(rows), allowed)

    def _endings(self, rows: list[_Row]) -> Endings | None:
        return Endings(*self._columns(rows)) if rows else None

    def _columns(
        self, rows: list[_Row]
    ) -> tuple[Ints, tuple[Array, ...], Floats, Floats, Ints, Flags]:
        """The fields of `Reports`, and then the flag."""
        reports, slots, groups, flags = zip(*rows, strict=True)
        return (
            np.array(slots),
            read_observations(reports, self._sensors),
            np.array([report.reward for report in reports], np.float32),
            np.array([report.group_reward for report in reports], np.float32),
            np.array(groups),
            np.array(flags),
        )
