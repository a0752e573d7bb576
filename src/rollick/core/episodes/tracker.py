"""Finding the episodes in a game's steps."""

from typing import NamedTuple

import numpy as np

from rollick.core.episodes.open import (
    FREE,
    GROUP,
    LENGTH,
    NUMBER,
    OWN,
    TIME,
    AgentRows,
    OpenEpisodes,
)
from rollick.core.episodes.table import (
    LEFTOVER,
    MAX_LENGTH,
    RATE_STEPS,
    Ending,
    EpisodeTable,
    own_results,
)
from rollick.core.state import Stateful
from rollick.core.steps import Array, Decisions, Endings, Flags, Floats, Ints, Step

_GOLDEN_RATIO = (5**0.5 - 1) / 2
_RECHECK_DECISIONS = 50
_LONGEST_RESPAWN = 2000
"""A group that has been empty for so long, by the tracker's clock, is not coming back."""


class _EmptyGroup(NamedTuple):
    """A group whose last members have left with no result: it may be wiped out, or respawning."""

    agents: list[int]
    last_reward: float
    since: int


class EpisodeTracker(Stateful):
    """Finds the episodes of one team or behavior. A group's episode lasts while it has a member.

    Attributes:
        max_length: An episode is cut after this many decisions.
        patience: An episode that has earned nothing is not cut before this many decisions. Its
            reward may come at its end, and a part of it would be spared most of any penalty.
        stretch: Until any episode has ended, play is given out in stretches of this length. The
            first ending shows that they were a mistake, and open episodes are made whole again.
        has_rival: Another team plays too. An empty group may then be respawning, so it ends only by
            `close_empty_groups`.
        begun: How many episodes have been numbered.
        won: How many episodes the game has ended with a reward. `not_won` counts its other endings.
        longest: The most decisions that an episode has lasted, before any cut.
    """

    state_attributes = (
        "max_length",
        "stretch",
        "begun",
        "longest",
        "_truly_begun",
        "_agents",
        "_open",
        "_group_rows",
        "_free_group_rows",
        "_suspects",
        "_leftovers_ended",
        "_until_cut",
        "_ended",
    )

    def __init__(
        self, max_length: int = MAX_LENGTH, stretch: int | None = None, patience: int = 0
    ) -> None:
        self.max_length, self.stretch, self.patience = max_length, stretch, patience
        self.begun = self.won = self.not_won = self.longest = 0
        self._truly_begun = self._until_cut = 0
        self.has_rival = False
        self._empty: dict[int, _EmptyGroup] = {}
        self._agents, self._open = AgentRows(), OpenEpisodes()
        # A lone agent's row is twice its slot, and the odd rows are for groups.
        self._group_rows: dict[int, int] = {}
        self._free_group_rows: list[int] = []
        self._suspects: set[int] | None = None
        """After a reset, the agents and groups whose first episode has begun."""
        self._leftovers_ended = 0
        self._ended: list[EpisodeTable] = []

    def reset(self, has_leftovers: bool) -> None:
        """Abandon the open episodes.

        Args:
            has_leftovers: The reset may not reach all of the game. Unity's calls only each agent's
                `OnEpisodeBegin`, so a match that a controller holds goes on through it.
        """
        self._agents.rows[:] = FREE
        self._open.members[:] = 0
        self._group_rows, self._free_group_rows, self._empty = {}, [], {}
        self._suspects = set() if has_leftovers else None
        self._leftovers_ended = 0

    def shorten(self, max_length: int) -> None:
        if max_length < self.max_length:
            self.max_length, self._until_cut = max_length, 0

    def add(self, step: Step, now: int) -> None:
        self.add_endings(step, now)
        self.add_decisions(step, now)

    def add_endings(self, step: Step, now: int) -> None:
        """Take in a step's endings.

        They go first, so that a group's next episode is not taken for more of this one.
        """
        if step.endings:
            self._end(step.endings, ~_have_decided(step), now)

    def add_decisions(self, step: Step, now: int) -> None:
        """Take in a step's decisions, and the endings of agents that have decided in it too."""
        if step.decisions:
            self._decide(step.decisions, now)
            if step.endings:
                self._end(step.endings, _have_decided(step), now)

    def close_empty_groups(self, count: int, now: int) -> None:
        """End the episodes of the `count` groups that were emptied last, and any long gone.

        `count` is how many more matches the rival has won, which shows that they were wiped out.
        """
        latest = list(self._empty)[::-1]
        gone = [row for row in latest[count:] if now - self._empty[row].since > _LONGEST_RESPAWN]
        for row in latest[:count] + gone:
            self._close_empty_group(row, now)

    def numbers(self, slots: Ints) -> Ints:
        """Give the numbers of the episodes that these agents are in, or `LEFTOVER` for none."""
        self._make_room(slots)
        rows = self._agents.rows[slots]
        return np.where(rows == FREE, LEFTOVER, self._open.start[rows, NUMBER])

    def open_numbers(self) -> Ints:
        """Give the numbers of the open episodes, except any that may date from before a reset."""
        numbers: Ints = self._open.start[self._open.members > 0, NUMBER]
        return numbers.compress(numbers != LEFTOVER)

    def take_ended(self) -> EpisodeTable:
        """Give the episodes that have ended since the last call."""
        tables, self._ended = self._ended, []
        return EpisodeTable.joined(tables)

    def open_episodes(self, now: int) -> EpisodeTable:
        return self._table(np.flatnonzero(self._open.members), now, Ending.OPEN)

    def _make_room(self, slots: Ints) -> None:
        if (highest := int(slots.max())) >= len(self._agents.rows):
            self._agents.make_room(2 * highest + 1)
            self._open.make_room(2 * len(self._agents.rows))

    def _decide(self, decisions: Decisions, now: int) -> None:
        slots, agents = decisions.slots, self._agents
        self._make_room(slots)
        rows = agents.rows[slots]
        first = decisions.first | (rows == FREE)
        if first.any():
            # No action has earned the reward that comes with a first decision.
            earning = ~first
            self._earn(slots[earning], decisions.reward[earning], decisions.group_reward[earning])
            self._begin(decisions, first, now)
            rows = agents.rows[slots]
        else:
            self._earn(slots, decisions.reward, decisions.group_reward)
        self._until_cut -= 1
        if self._until_cut < 0:
            self._cut_long_episodes(slots, now)
        agents.length[slots] = self._open.totals[rows, LENGTH] = agents.length[slots] + 1

    def _earn(self, slots: Ints, reward: Floats, group_reward: Floats) -> None:
        agents, totals = self._agents, self._open.totals
        rows = agents.rows[slots]
        np.add.at(totals[:, OWN], rows, reward.astype(np.float64))
        if group_reward.any():
            agents.group_return[slots] += group_reward
            totals[rows, GROUP] = agents.group_return[slots]

    def _begin(self, decisions: Decisions, chosen: Flags, now: int) -> None:
        """Put agents that make their first decision into episodes, new or their groups' own."""
        slots, ids, groups = (
            x[chosen] for x in (decisions.slots, decisions.agents, decisions.group)
        )
        agents, episodes = self._agents, self._open
        if len(abandoned := slots[agents.rows[slots] != FREE]):
            self._free_rows(self._leave(abandoned))
        rows = 2 * slots
        for index in np.flatnonzero(groups).tolist():
            rows[index] = self._row_of_group(int(groups[index]), int(ids[index]), now)

        founders = np.flatnonzero(episodes.members[rows] == 0)
        if groups.any():  # Of the members that begin together, the first stands for the group.
            founders = founders[np.sort(np.unique(rows[founders], return_index=True)[1])]
        self._open_rows(rows[founders], np.where(groups > 0, -groups, ids)[founders], now)

        agents.rows[slots] = rows
        agents.group_return[slots] = episodes.totals[rows, GROUP]
        agents.length[slots] = episodes.totals[rows, LENGTH]
        if self._empty:
            for row in self._empty.keys() & rows.tolist():
                del self._empty[row]
                episodes.members[row] = 0
        np.add.at(episodes.members, rows, 1)
        episodes.seats[rows] = np.maximum(episodes.seats[rows], episodes.members[rows])

    def _open_rows(self, rows: Ints, owners: Ints, now: int) -> None:
        """Begin an episode in each row. An owner is an agent's id, or minus that of a group."""
        episodes = self._open
        episodes.totals[rows] = episodes.marks[rows] = episodes.seats[rows] = 0
        if self._suspects is not None:
            episodes.start[rows] = episodes.true_start[rows] = (LEFTOVER, now)
            rows = rows[~self._are_leftovers(owners.tolist())]
        # Agents often differ by their place, so any first few must be from all over the game.
        rows = rows[np.argsort((np.arange(len(rows)) + self.begun) * _GOLDEN_RATIO % 1)]
        self._number(rows, now)
        episodes.true_start[rows, NUMBER] = self._truly_begun + np.arange(len(rows))
        episodes.true_start[rows, TIME] = now
        self._truly_begun += len(rows)

    def _row_of_group(self, group: int, newcomer: int, now: int) -> int:
        # An agent that has died comes back with a new id. One that keeps it was not dead.
        row = self._group_rows.get(group, FREE)
        if row in self._empty and newcomer in self._empty[row].agents:
            self._close_empty_group(row, now)
        if group not in self._group_rows:
            free = self._free_group_rows
            self._group_rows[group] = free.pop() if free else 2 * len(self._group_rows) + 1
            self._open.make_room(self._group_rows[group] + 1)
        return self._group_rows[group]

    def _are_leftovers(self, owners: list[int]) -> Flags:
        """Say which of these owners begin their first episode since a reset.

        In a game that spawns new agents all would be, so this ends once half of them are over.
        """
        assert self._suspects is not None
        if self._suspects and 2 * self._leftovers_ended >= len(self._suspects):
            self._suspects = None
            return np.zeros(len(owners), np.bool_)
        flags = np.array([owner not in self._suspects for owner in owners], np.bool_)
        self._suspects.update(owners)
        return flags

    def _number(self, rows: Ints, now: int) -> None:
        self._open.start[rows, NUMBER] = self.begun + np.arange(len(rows))
        self._open.start[rows, TIME] = now
        self.begun += len(rows)

    def _end(self, endings: Endings, chosen: Flags, now: int) -> None:
        self._make_room(endings.slots)
        known = self._agents.rows[endings.slots] != FREE
        if not (chosen := chosen & known).any():
            return
        slots, own, shared = (
            x[chosen] for x in (endings.slots, endings.reward, endings.group_reward)
        )
        self._earn(slots, own, shared)
        rows = self._agents.rows[slots]
        if not len(over := self._leave(slots)):
            return
        # The members that left last stand for their group's ending.
        is_last = self._open.members[rows] == 0
        which = np.searchsorted(over, rows[is_last])

        def mean(column: Array) -> Floats:
            return np.bincount(which, column[is_last]) / np.bincount(which)

        last_rewards, interrupted = mean(own + shared), mean(endings.interrupted[chosen]) > 0
        kinds = np.where(interrupted, Ending.INTERRUPTED, Ending.ENDED)
        is_final = np.ones(len(over), np.bool_)
        if self.has_rival:
            is_final = (over % 2 == 0) | interrupted | (mean(shared) != 0) | (last_rewards > 0)
            for index in np.flatnonzero(~is_final):
                row, last_reward = int(over[index]), float(last_rewards[index])
                left = endings.agents[chosen][rows == row].tolist()
                self._empty[row] = _EmptyGroup(left, last_reward, now)
                self._open.members[row] = 1  # This keeps the episode open.
        self._finish(over[is_final], kinds[is_final], last_rewards[is_final], now)

    def _close_empty_group(self, row: int, now: int) -> None:
        last_reward = self._empty.pop(row).last_reward
        self._open.members[row] = 0
        self._finish(np.array([row]), np.array([Ending.ENDED]), np.array([last_reward]), now)

    def _finish(self, rows: Ints, endings: Ints, last_rewards: Floats, now: int) -> None:
        if not len(rows):
            return
        if self.stretch:
            self._stop_stretching()
        won = int(np.count_nonzero((last_rewards > 0) & (endings == Ending.ENDED)))
        self.won += won
        self.not_won += len(rows) - won
        self.longest = max(self.longest, int(self._open.totals[rows, LENGTH].max()))
        self._record(self._table(rows, now, endings, last_rewards))
        self._free_rows(rows)

    def _leave(self, slots: Ints) -> Ints:
        """Take these agents out of their episodes. Give the rows, in order, that are left empty."""
        rows = self._agents.rows[slots]
        self._agents.rows[slots] = FREE
        np.subtract.at(self._open.members, rows, 1)
        return np.unique(rows[self._open.members[rows] == 0])

    def _free_rows(self, rows: Ints) -> None:
        if self._group_rows and (free := {row for row in rows.tolist() if row % 2}):
            self._group_rows = {k: row for k, row in self._group_rows.items() if row not in free}
            self._free_group_rows += sorted(free)

    def _stop_stretching(self) -> None:
        """Stop cutting play into stretches: drop those so far, and make open episodes whole."""
        self.stretch = None
        self.begun = self._truly_begun
        self._open.marks[:] = 0
        self._open.start[:] = self._open.true_start
        self._ended = []

    def _cut_long_episodes(self, slots: Ints, now: int) -> None:
        """Cut those of these agents that are due, and work out how soon any other can be."""
        episodes, limit = self._open, self.stretch or self.max_length
        own, shared, lengths = (episodes.totals - episodes.marks).T
        is_patient = (own + shared <= 0) & (lengths < self.patience) & (not self.stretch)
        rows = np.unique(self._agents.rows[slots])
        if len(due := rows[(lengths[rows] >= limit) & ~is_patient[rows]]):
            self._record(self._table(due, now, Ending.CUT))
            if self.stretch:
                self.longest = max(self.longest, int(episodes.totals[due, LENGTH].max()))
            episodes.marks[due] = episodes.totals[due]
            lengths[due] = 0
            self._number(due, now)
        left = np.where(is_patient & (lengths >= limit), _RECHECK_DECISIONS, limit - lengths)
        self._until_cut = int(left[episodes.members > 0].min()) - 1

    def _record(self, table: EpisodeTable) -> None:
        self._leftovers_ended += int(np.count_nonzero(table.numbers == LEFTOVER))
        self._ended.append(table)

    def _table(
        self, rows: Ints, now: int, endings: Ints | Ending, last_rewards: Floats | None = None
    ) -> EpisodeTable:
        episodes, count = self._open, len(rows)
        own, shared, lengths = (episodes.totals[rows] - episodes.marks[rows]).T
        own = own / episodes.seats[rows]
        if self.stretch:
            # An open episode's latest decision has not been paid yet.
            paid = np.maximum(1, lengths - 1) if endings is Ending.OPEN else lengths
            own, shared = own * RATE_STEPS / paid, shared * RATE_STEPS / paid
        last_rewards = np.zeros(count) if last_rewards is None else last_rewards
        results = own_results(own + shared, lengths, np.nan_to_num(last_rewards))
        return EpisodeTable(
            numbers=episodes.start[rows, NUMBER],
            began=episodes.start[rows, TIME],
            ended=np.full(count, now),
            returns=own,
            group_returns=shared,
            lengths=lengths,
            decisions=lengths * episodes.seats[rows],
            last_rewards=last_rewards,
            endings=np.full(count, endings),
            results=np.where(endings == Ending.ENDED, results, 0),
            is_rate=np.full(count, bool(self.stretch)),
            players=np.zeros(count, np.int64),
        )


def _have_decided(step: Step) -> Flags:
    """Say which of the agents that end have made a decision in the same step, before that."""
    assert step.endings
    deciding = set(step.decisions.slots.tolist()) if step.decisions else set()
    return np.array([slot in deciding for slot in step.endings.slots.tolist()])
