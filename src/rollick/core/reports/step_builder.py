"""For games that report agent by agent: from their reports to a step's columns."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeAlias

import numpy as np

from rollick.core.specs import BehaviorSpec
from rollick.core.steps import Array, Decisions, Endings, Flags, Floats, Ints, Record, Step, Team

_IDS_PER_SOURCE = 2**32
_Row: TypeAlias = tuple[Record, int, int, int, bool]
"""A report, its slot, agent and group, and whether it is first or, for an ending, interrupted."""


class StepBuilder:
    """Makes one behavior's steps from its agents' reports, and gives each episode a slot.

    A report is a `Record`, or Unity's message with the same fields. A source is a copy of the game,
    within which ids are unique.
    """

    def __init__(
        self,
        spec: BehaviorSpec,
        read_observations: Callable[[Sequence[Record]], tuple[Array, ...]],
        read_allowed: Callable[[Sequence[Record]], Flags],
    ) -> None:
        self.spec = spec
        self._read_observations, self._read_allowed = read_observations, read_allowed
        self._slots: dict[Hashable, dict[int, int]] = defaultdict(dict)
        self._free_slots: list[int] = []
        self._new_slots = itertools.count()
        self._agent_bases: dict[Hashable, int] = _bases()
        self._group_bases: dict[Hashable, int] = _bases()
        self._life: dict[Hashable, int] = defaultdict(int)
        self._decisions: list[_Row] = []
        self._endings: list[_Row] = []

    def add(self, source: Hashable, team: Team, reports: Iterable[Record]) -> int:
        """Add a source's reports, and give the number of decisions among them."""
        slots = self._slots[source]
        agents = self._agent_bases[source]
        before = len(self._decisions)
        # Group ids may span teams, and outlive a reset.
        groups = self._group_bases[source, self._life[source], team]
        for report in reports:
            agent, group = report.id, report.group and groups + report.group
            known = agent in slots
            if not report.done:
                if not known:
                    free = self._free_slots
                    slots[agent] = free.pop() if free else next(self._new_slots)
                self._decisions.append((report, slots[agent], agents + agent, group, not known))
            elif known:
                row = (report, slots.pop(agent), agents + agent, group, report.interrupted)
                self._endings.append(row)
        return len(self._decisions) - before

    def take(self) -> Step:
        """Make one step of all the reports that were added since the last call."""
        asking, self._decisions = self._decisions, []
        ending, self._endings = self._endings, []
        # Only now, so that no slot serves two episodes within one step.
        self._free_slots += [row[1] for row in ending]
        decisions = None
        if asking:
            allowed = self._read_allowed([row[0] for row in asking])
            decisions = Decisions(*self._columns(asking), allowed)
        return Step(self.spec, decisions, Endings(*self._columns(ending)) if ending else None)

    def forget(self, source: Hashable) -> None:
        """Abandon the open episodes of a source that has been reset."""
        self._free_slots += self._slots.pop(source, {}).values()
        self._life[source] += 1

    def _columns(
        self, rows: list[_Row]
    ) -> tuple[Ints, Ints, tuple[Array, ...], Floats, Floats, Ints, Flags]:
        """Give the fields of `Reports` as columns, and then `first` or `interrupted`."""
        reports, slots, agents, groups, flags = zip(*rows, strict=True)
        return (
            np.array(slots),
            np.array(agents),
            self._read_observations(reports),
            np.array([report.reward for report in reports], np.float32),
            np.array([report.group_reward for report in reports], np.float32),
            np.array(groups),
            np.array(flags),
        )


def _bases() -> dict[Hashable, int]:
    return defaultdict(itertools.count(0, _IDS_PER_SOURCE).__next__)
