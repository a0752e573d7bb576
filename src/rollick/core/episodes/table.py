"""What an episode is, and who has won it: one definition, for training and for every command.

An episode is an agent's or, where agents are in a group, the whole group's. `EpisodeTracker` finds
them in a game's steps.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import partial
from typing import Literal, Self

import numpy as np

from rollick.core.episodes.columns import Columns
from rollick.core.steps import Array, Flags, Floats, Ints

MAX_LENGTH = 100_000
"""No episode counts further than this many decisions."""
ENDLESS_DECISIONS = 10_000
"""An agent that has made so many, and has not ended its episode, is not expected to."""
OVERDUE, FEW_STUCK = 3, 0.05
"""An episode is stuck once it has taken so many times as long as the longest usual one, unless
more than this share of all are."""
RATE_STEPS = 1000
"""Where episodes never end, a return is the reward for this many steps."""
LEFTOVER = -1
"""The number of an episode that may have begun before a reset, and so is not scored."""
STANDS_OUT = 1.5
"""A last reward belongs to the ending if it is this many times that of an ordinary step."""
_FEW_STEPS = 5


class Ending(IntEnum):
    """How an episode came into a table."""

    OPEN = 0
    """It goes on, and has earned this much so far."""
    ENDED = 1
    INTERRUPTED = 2
    """The game cut it short, as by a time limit."""
    CUT = 3
    """It lasted so long that it counts for what it has earned. The rest counts as another."""


def _no_rows(dtype: type) -> Callable[[], Array]:
    return partial(np.empty, 0, dtype)


@dataclass(frozen=True)
class EpisodeTable(Columns):
    """Episodes, in columns (episodes,). Times are by whatever clock their tracker was given.

    Attributes:
        numbers: Their order of beginning, from 0, or `LEFTOVER`.
        began: When each began.
        ended: When each ended or, if it is open, the present.
        returns: The sum of the agent's own rewards. For a group, the mean over its seats.
        group_returns: The sum of the group's rewards.
        lengths: The decisions of the agent, or of the seat that lasted longest.
        decisions: The decisions of all its seats together.
        last_rewards: Both kinds of reward together, for the last step alone.
        endings: An `Ending` for each.
        results: 1 for a win, -1 for a loss, and 0 for a draw or for one that did not end.
        is_rate: No episode had ended yet, so its returns are scaled to `RATE_STEPS`.
        players: Who played each, where a team has several players. Otherwise 0.
    """

    numbers: Ints = field(default_factory=_no_rows(np.int64))
    began: Ints = field(default_factory=_no_rows(np.int64))
    ended: Ints = field(default_factory=_no_rows(np.int64))
    returns: Floats = field(default_factory=_no_rows(np.float64))
    group_returns: Floats = field(default_factory=_no_rows(np.float64))
    lengths: Floats = field(default_factory=_no_rows(np.float64))
    decisions: Floats = field(default_factory=_no_rows(np.float64))
    last_rewards: Floats = field(default_factory=_no_rows(np.float64))
    endings: Ints = field(default_factory=_no_rows(np.int64))
    results: Ints = field(default_factory=_no_rows(np.int64))
    is_rate: Flags = field(default_factory=_no_rows(np.bool_))
    players: Ints = field(default_factory=_no_rows(np.int64))

    @property
    def totals(self) -> Floats:
        """Each episode's whole reward: its own return plus its group's."""
        return self.returns + self.group_returns

    @property
    def points(self) -> Floats:
        return points_for(self.results)

    @property
    def unit(self) -> Literal["return", "rate"]:
        return "rate" if self.is_rate.any() else "return"

    @property
    def durations(self) -> Ints:
        return self.ended - self.began

    def in_order(self) -> Self:
        """Sort the episodes as they began. The order of their ends would favour short ones."""
        return self[np.lexsort((self.numbers, self.began))]

    def against(self, rivals: Self) -> Self:
        """Decide who won each episode, by comparing with the other team's in the same games.

        One team's rewards may not tell: Unity never pays a side that was wiped out, and a game may
        fine both sides for a draw. Nor does a game say who has met whom. So this team's worst
        endings are paired with the other's best, and whichever was paid clearly more has won.
        """
        if not (len(self) and len(rivals)):
            return self
        own, theirs = (x.last_rewards * abs(x.results) for x in (self, rivals))
        # Among equal ones, the rivals that ended at the same moment tell which are the losses.
        size = max(self.ended.max(), rivals.ended.max()) + 1
        paid_to_rivals = np.bincount(rivals.ended, theirs, size)[self.ended]
        chance = np.random.default_rng(0).permutation(len(self))
        ranks = (np.arange(len(self)) + 0.5) * len(rivals) / len(self)
        opposite = np.empty_like(own)
        opposite[np.lexsort((chance, -paid_to_rivals, own))] = -np.sort(-theirs)[ranks.astype(int)]
        is_clear = abs(own - opposite) > np.maximum(abs(own), abs(opposite)) / 2
        return replace(self, results=(np.sign(own - opposite) * is_clear).astype(np.int64))


def points_for(results: Ints) -> Floats:
    """Give 1 for a win, a half for a draw, and 0 for a loss."""
    return (results + 1) / 2


def own_results(totals: Floats, lengths: Floats, last_rewards: Floats) -> Ints:
    """Give each episode 1, 0 or -1 by its last reward, unless any step brings as much."""
    ordinary = (totals - last_rewards) / np.maximum(1, lengths - 1)
    is_ordinary = (ordinary * last_rewards > 0) & (abs(last_rewards) < STANDS_OUT * abs(ordinary))
    is_ordinary &= lengths > _FEW_STEPS
    return np.where(is_ordinary, 0, np.sign(last_rewards)).astype(np.int64)
