"""When trajectories close, and may leave in a batch: each by itself, or a group's together."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from rollick.core.state import Stateful
from rollick.core.steps import Array, Decisions, Endings, Flags, Ints
from rollick.learn.data.batches import Rows
from rollick.learn.data.tree import extended, stacked, take
from rollick.nn.distribution import Action
from rollick.run.collect.trajectories import Closed, Trajectories


class TrajectoryBuilder(Protocol):
    """Adds a behavior's reports to its open trajectories, and decides when those close."""

    def add(self, decided: tuple[Decisions, Rows[Array]] | None, endings: Endings | None) -> None:
        """Take in one step's decisions, with the actor's rows for them, and its endings."""

    def abandon(self) -> None:
        """Drop all open trajectories, since the game was reset."""


class AgentTrajectoryBuilder(Stateful):
    """Closes each agent's trajectory by itself: at the horizon, or when its episode ends."""

    def __init__(self, trajectories: Trajectories, horizon: int) -> None:
        self._open, self._horizon = trajectories, horizon

    def add(self, decided: tuple[Decisions, Rows[Array]] | None, endings: Endings | None) -> None:
        if decided:
            decisions, rows = decided
            slots, first = decisions.slots, decisions.first
            if first.any():
                self._open.begin(slots[first])
            steps = self._open.append(slots, rows)
            if (full := steps >= self._open.shortened(self._horizon)).any():
                self._open.release(self._open.close(slots[full], ended=False))
        if endings:
            self._open.append(endings.slots, _last_rows(endings, slice(None)))
            self._open.release(self._open.close(endings.slots, ended=True))

    def abandon(self) -> None:
        self._open.abandon()


@dataclass
class _OpenGroup:
    """A group's agents that are in an episode, and the trajectories of those that have left it."""

    members: set[int] = field(default_factory=set)
    held: list[Closed] = field(default_factory=list)
    held_steps: int = 0


class GroupTrajectoryBuilder(Stateful):
    """Closes a group's trajectories together, so that a batch holds all of a row's groupmates.

    When one reaches the horizon, all are cut. One that ends early waits for that, or for the
    group's own end. An agent without a group is a group of one.
    """

    state_attributes = ("_groups", "_overdue", "_group_of")

    def __init__(self, trajectories: Trajectories, horizon: int) -> None:
        self._open, self._horizon = trajectories, horizon
        self._groups: dict[int, _OpenGroup] = defaultdict(_OpenGroup)
        # Where agents come and go, no one trajectory may ever reach the horizon.
        self._overdue: set[int] = set()
        playing = trajectories.open_slots
        self._group_of = np.zeros(playing.max(initial=0) + 1, np.int64)  # 0 for a free slot.
        self._join(playing, -1 - playing)

    def add(self, decided: tuple[Decisions, Rows[Array]] | None, endings: Endings | None) -> None:
        # Endings go first, so that a group's next episode is not taken for more of this one.
        late = np.isin(endings.slots if endings else [], decided[0].slots if decided else [])
        if endings and not late.all():
            self._end(endings, ~late)
        if decided:
            self._decide(*decided)
        if endings and late.any():
            self._end(endings, late)

    def abandon(self) -> None:
        self._leave(np.arange(len(self._group_of)))
        self._open.abandon()

    def _decide(self, decisions: Decisions, rows: Rows[Array]) -> None:
        slots, first = decisions.slots, decisions.first
        groups = np.where(decisions.group > 0, decisions.group, -1 - slots)
        if first.any():
            self._open.begin(slots[first])
            if slots.max() >= len(self._group_of):
                self._group_of = extended(self._group_of, 2 * int(slots.max()) + 1)
            self._leave(slots[first])
            self._join(slots[first], groups[first])
        due = self._open.append(slots, rows) >= self._open.shortened(self._horizon)
        moved = groups != self._group_of[slots]
        if self._overdue:
            due |= np.isin(groups, list(self._overdue))
        for group in np.unique(self._group_of[slots[due | moved]]).tolist():
            state = self._groups[group]
            state.held.append(self._open.close(np.array(sorted(state.members)), ended=False))
            self._release(group)
        if moved.any():
            self._leave(slots[moved])
            self._join(slots[moved], groups[moved])

    def _end(self, endings: Endings, chosen: Flags) -> None:
        slots = endings.slots[chosen]
        self._open.append(slots, _last_rows(endings, chosen))
        for group in np.unique(self._group_of[slots]).tolist():
            leaving, state = slots[self._group_of[slots] == group], self._groups[group]
            state.held.append(self._open.close(leaving, ended=True))
            state.held_steps += int(state.held[-1].lengths.sum())
            state.members.difference_update(leaving.tolist())
            if not state.members:
                self._release(group)
                del self._groups[group]
            elif state.held_steps >= self._horizon * len(state.members):
                self._overdue.add(group)
        self._group_of[slots] = 0

    def _release(self, group: int) -> None:
        state = self._groups[group]
        closed = stacked(state.held)
        self._open.release(closed._replace(groups=np.full_like(closed.groups, closed.groups[0])))
        state.held, state.held_steps = [], 0
        self._overdue.discard(group)

    def _join(self, slots: Ints, groups: Ints) -> None:
        self._group_of[slots] = groups
        for slot, group in zip(slots.tolist(), groups.tolist(), strict=True):
            self._groups[group].members.add(slot)

    def _leave(self, slots: Ints) -> None:
        """Take these slots out of any group that they are still in."""
        for slot in slots[self._group_of[slots] != 0].tolist():
            group, self._group_of[slot] = int(self._group_of[slot]), 0
            self._groups[group].members.remove(slot)
            if not self._groups[group].members:
                self._overdue.discard(group)
                for closed in self._groups.pop(group).held:
                    self._open.drop(closed.places)


def _last_rows(endings: Endings, chosen: Flags | slice) -> Rows[Any]:
    said = (endings.observations, endings.reward, endings.group_reward, ~endings.interrupted)
    return Rows(*take(said, chosen), True, Action(0, 0), 0, 0, 0)
