"""The arrays in which an `EpisodeTracker` keeps the episodes that are open."""

import numpy as np

from rollick.core.state import Stateful
from rollick.core.steps import Array

FREE = -1
"""The row of an agent that is in no episode."""


class AgentRows(Stateful):
    """Each agent's row in `OpenEpisodes`, and the group return and length that it has seen.

    A member that joins a group goes on from the group's figures. So they stay whole however often
    members are replaced, and nothing counts twice where members report at different times.
    """

    state_attributes = ("rows", "group_return", "length")

    def __init__(self) -> None:
        self.rows = np.zeros(0, np.int64)
        self.group_return, self.length = np.zeros(0), np.zeros(0)

    def make_room(self, size: int) -> None:
        self.rows = _padded(self.rows, size, FREE)
        self.group_return = _padded(self.group_return, size)
        self.length = _padded(self.length, size)


class OpenEpisodes(Stateful):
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
        if size > len(self.members):
            for name in self.state_attributes:
                setattr(self, name, _padded(getattr(self, name), size))


OWN, GROUP, LENGTH = range(3)
NUMBER, TIME = range(2)
"""The columns of `totals` and `marks`, and those of `start` and `true_start`."""


def _padded(array: Array, size: int, value: int = 0) -> Array:
    more = np.full((size - len(array), *array.shape[1:]), value, array.dtype)
    return np.concatenate([array, more])
