"""Finding the episodes in a game's steps."""

import numpy as np

from rollick.core.episodes import (
    LEFTOVER,
    MAX_LENGTH,
    RATE_STEPS,
    Ending,
    EpisodeTable,
    own_results,
)
from rollick.core.state import Stateful
from rollick.core.steps import Array, Decisions, Endings, Flags, Floats, Ints, Step

_FREE = -1


class _Agents(Stateful):
    """For each slot: the row of its episode, and how far that has come as the agent has seen it.

    A member that joins a group goes on from the group's figures. So they stay whole however often
    members are replaced, and nothing counts twice where members report at different times.
    """

    state_attributes = ("rows", "group_return", "length")

    def __init__(self) -> None:
        self.rows, self.group_return, self.length = np.zeros(0, np.int64), np.zeros(0), np.zeros(0)

    def make_room(self, size: int) -> None:
        self.rows = _padded(self.rows, size, _FREE)
        self.group_return = _padded(self.group_return, size)
        self.length = _padded(self.length, size)


class _OpenEpisodes(Stateful):
    """A row for each episode that is open. One without `members` is free.

    Attributes:
        totals: (rows, 3) the sum of all members' own rewards, the group's return, and the length.
        marks: (rows, 3) the totals when the episode was last cut.
        seats: The most members that it has had at once.
        start: (rows, 2) the number and the time of its beginning, or of its last cut.
        true_start: (rows, 2) the same, had it never been cut.
    """

    state_attributes = ("totals", "marks", "members", "seats", "start", "true_start")

    def __init__(self) -> None:
        self.totals, self.marks = np.zeros((0, 3)), np.zeros((0, 3))
        self.members, self.seats = np.zeros(0, np.int64), np.zeros(0, np.int64)
        self.start, self.true_start = np.zeros((0, 2), np.int64), np.zeros((0, 2), np.int64)

    def make_room(self, size: int) -> None:
        for name in self.state_attributes:
            setattr(self, name, _padded(getattr(self, name), size))


_OWN, _GROUP, _LENGTH = range(3)
_NUMBER, _TIME = range(2)


class EpisodeTracker(Stateful):
    """Follows the agents of one team or behavior. A group's episode lasts while it has a member.

    Attributes:
        max_length: An episode is cut after this many decisions.
        stretch: Until any episode has ended, play is given out in stretches of this length. The
            first ending shows that they were a mistake, and open episodes are made whole again.
        begun: How many episodes have been numbered.
        longest: The most decisions that an episode has lasted, before any cut.
    """

    state_attributes = (
        *("max_length", "stretch", "begun", "longest", "_truly_begun", "_agents", "_open"),
        *("_group_rows", "_free_group_rows", "_suspects", "_leftovers_ended", "_until_cut"),
        "_ended",
    )

    def __init__(self, max_length: int = MAX_LENGTH, stretch: int | None = None) -> None:
        self.max_length, self.stretch = max_length, stretch
        self.begun = self._truly_begun = self.longest = self._until_cut = 0
        self._agents, self._open = _Agents(), _OpenEpisodes()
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
        self._agents.rows[:], self._open.members[:] = _FREE, 0
        self._group_rows, self._free_group_rows = {}, []
        self._suspects, self._leftovers_ended = set() if has_leftovers else None, 0

    def add(self, step: Step, now: int) -> None:
        decisions, endings = step.decisions, step.endings
        if not endings:
            if decisions:
                self._decide(decisions, now)
            return
        # Endings go first, so that a group's next episode is not taken for more of this one.
        deciding = set(decisions.slots.tolist()) if decisions else set()
        is_late = np.array([slot in deciding for slot in endings.slots.tolist()])
        self._end(endings, ~is_late, now)
        if decisions:
            self._decide(decisions, now)
        if is_late.any():
            self._end(endings, is_late, now)

    def numbers(self, slots: Ints) -> Ints:
        """Give the numbers of the episodes that these agents are in, or `LEFTOVER` for none."""
        self._make_room(slots)
        rows = self._agents.rows[slots]
        return np.where(rows == _FREE, LEFTOVER, self._open.start[rows, _NUMBER])

    def open_numbers(self) -> Ints:
        """Give those of the open episodes that are no leftovers."""
        numbers: Ints = self._open.start[self._open.members > 0, _NUMBER]
        return numbers.compress(numbers != LEFTOVER)

    def take_ended(self) -> EpisodeTable:
        """Give the episodes that have ended since the last call."""
        tables, self._ended = self._ended, []
        return EpisodeTable.joined(tables) if tables else EpisodeTable()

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
        first = decisions.first | (rows == _FREE)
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
        agents.length[slots] = self._open.totals[rows, _LENGTH] = agents.length[slots] + 1

    def _earn(self, slots: Ints, reward: Floats, group_reward: Floats) -> None:
        agents, totals = self._agents, self._open.totals
        rows = agents.rows[slots]
        np.add.at(totals[:, _OWN], rows, reward.astype(np.float64))
        if group_reward.any():
            agents.group_return[slots] += group_reward
            totals[rows, _GROUP] = agents.group_return[slots]

    def _begin(self, decisions: Decisions, chosen: Flags, now: int) -> None:
        slots, groups, agents = decisions.slots[chosen], decisions.group[chosen], self._agents
        episodes = self._open
        if len(abandoned := slots[agents.rows[slots] != _FREE]):
            self._leave(abandoned)
        rows = 2 * slots
        for index in np.flatnonzero(groups).tolist():
            rows[index] = self._row_of_group(int(groups[index]))

        # Of the agents that begin an episode together, the first stands for it.
        founders = np.flatnonzero(episodes.members[rows] == 0)
        if groups.any():
            founders = founders[np.sort(np.unique(rows[founders], return_index=True)[1])]
        new = rows[founders]
        episodes.totals[new] = episodes.marks[new] = episodes.seats[new] = 0
        if self._suspects is not None:
            owners = np.where(groups > 0, -groups, decisions.agents[chosen])[founders]
            is_leftover = self._are_leftovers(owners.tolist())
            episodes.start[new] = episodes.true_start[new] = (LEFTOVER, now)
            new = new[~is_leftover]
        self._number(new, now)
        episodes.true_start[new, _NUMBER] = self._truly_begun + np.arange(len(new))
        episodes.true_start[new, _TIME] = now
        self._truly_begun += len(new)

        agents.rows[slots] = rows
        agents.group_return[slots] = episodes.totals[rows, _GROUP]
        agents.length[slots] = episodes.totals[rows, _LENGTH]
        np.add.at(episodes.members, rows, 1)
        episodes.seats[rows] = np.maximum(episodes.seats[rows], episodes.members[rows])

    def _row_of_group(self, group: int) -> int:
        if group not in self._group_rows:
            free = self._free_group_rows
            self._group_rows[group] = free.pop() if free else 2 * len(self._group_rows) + 1
        return self._group_rows[group]

    def _are_leftovers(self, owners: list[int]) -> Flags:
        """Each agent's or group's first episode is one.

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
        self._open.start[rows, _NUMBER] = self.begun + np.arange(len(rows))
        self._open.start[rows, _TIME] = now
        self.begun += len(rows)

    def _end(self, endings: Endings, chosen: Flags, now: int) -> None:
        self._make_room(endings.slots)
        known = self._agents.rows[endings.slots] != _FREE
        if not (chosen := chosen & known).any():
            return
        slots, own, shared = (
            x[chosen] for x in (endings.slots, endings.reward, endings.group_reward)
        )
        self._earn(slots, own, shared)
        rows = self._agents.rows[slots]
        is_over = self._leave(slots)
        if not is_over.any():
            return
        if self.stretch:
            self._stop_stretching()
        # The members that left last stand for their group's ending.
        over, which, counts = np.unique(rows[is_over], return_inverse=True, return_counts=True)
        last_rewards = np.bincount(which, (own + shared)[is_over]) / counts
        interrupted = np.bincount(which, endings.interrupted[chosen][is_over]) > 0
        self.longest = max(self.longest, int(self._open.totals[over, _LENGTH].max()))
        kinds = np.where(interrupted, Ending.INTERRUPTED, Ending.ENDED)
        self._record(self._table(over, now, kinds, last_rewards))

    def _leave(self, slots: Ints) -> Flags:
        """Take these agents out of their episodes, and say whose has no member left."""
        rows = self._agents.rows[slots]
        self._agents.rows[slots] = _FREE
        np.subtract.at(self._open.members, rows, 1)
        is_over: Flags = self._open.members[rows] == 0
        if self._group_rows and (free := {x for x in rows[is_over].tolist() if x % 2}):
            self._group_rows = {k: row for k, row in self._group_rows.items() if row not in free}
            self._free_group_rows += sorted(free)
        return is_over

    def _stop_stretching(self) -> None:
        self.stretch, self.begun = None, self._truly_begun
        self._open.marks[:], self._open.start[:] = 0, self._open.true_start
        self._ended = []

    def _cut_long_episodes(self, slots: Ints, now: int) -> None:
        """Cut those of these agents that are due, and work out how soon any other can be."""
        episodes, limit = self._open, self.stretch or self.max_length
        lengths = episodes.totals[:, _LENGTH] - episodes.marks[:, _LENGTH]
        rows = np.unique(self._agents.rows[slots])
        if len(due := rows[lengths[rows] >= limit]):
            self._record(self._table(due, now, Ending.CUT))
            if self.stretch:
                self.longest = max(self.longest, int(episodes.totals[due, _LENGTH].max()))
            episodes.marks[due], lengths[due] = episodes.totals[due], 0
            self._number(due, now)
        self._until_cut = int(limit - lengths[episodes.members > 0].max()) - 1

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
            numbers=episodes.start[rows, _NUMBER],
            began=episodes.start[rows, _TIME],
            ended=np.full(count, now),
            returns=own,
            group_returns=shared,
            lengths=lengths,
            decisions=lengths * episodes.seats[rows],
            last_rewards=last_rewards,
            endings=np.full(count, endings),
            results=results * (endings == Ending.ENDED),
            is_rate=np.full(count, bool(self.stretch)),
            players=np.zeros(count, np.int64),
        )


def _padded(array: Array, size: int, value: int = 0) -> Array:
    more = np.full((size - len(array), *array.shape[1:]), value, array.dtype)
    return np.concatenate([array, more])
