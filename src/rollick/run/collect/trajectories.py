"""Agents' open trajectories, whose rows arrive interleaved and leave in order."""

import math
import sys
from typing import Any, NamedTuple

import numpy as np

from rollick.core.state import Stateful
from rollick.core.steps import Array, Flags, Ints
from rollick.learn.data.batches import Rows, TrajectoryBatch, ramps
from rollick.learn.data.tree import extended, put, stacked, take

_ENDLESS_DECISIONS = 10_000
"""Nothing waits any longer for an episode in which an agent has made about this many."""


class Closed(NamedTuple):
    """Closed trajectories: where their rows are stored, and their fields of `TrajectoryBatch`."""

    places: Ints
    lengths: Ints
    slots: Ints
    first: Flags
    ended: Flags
    groups: Ints
    began: Ints


class Trajectories(Stateful):
    """The rows of one behavior's open trajectories, and of closed ones that wait for a batch."""

    state_attributes = (
        "steps",
        "_columns",
        "_time",
        "_groups",
        "_free",
        "_released",
        "_paths",
        "_counts",
        "_first",
        "_began",
        "_max_open_steps",
    )

    def __init__(self, columns: Rows[Array], max_open_steps: int = sys.maxsize) -> None:
        self.steps = 0
        """The steps in trajectories that have been released."""
        self.decisions = 0
        """The behavior's count of decisions, which the collector keeps up to date."""
        self._max_open_steps = max_open_steps
        self._columns = (columns, np.empty(0, np.int64))
        self._time = self._groups = 0
        self._free: list[int] = []
        self._released: list[Closed] = []
        # For each slot: the places of its rows, and how many there are.
        self._paths = np.zeros((0, 2), np.int64)
        self._counts = np.zeros(0, np.int64)
        self._first = np.zeros(0, np.bool_)
        self._began = np.zeros(0, np.int64)

    @property
    def open_slots(self) -> Ints:
        return np.flatnonzero(self._counts)

    def shortened(self, horizon: int) -> int:
        """Shorten a horizon so that all agents' open steps together stay within their limit."""
        return min(horizon, max(1, self._max_open_steps // int(np.count_nonzero(self._counts))))

    def oldest_open_episode(self) -> float:
        """Give the count of decisions when the oldest open episode began, except endless ones."""
        began = self._began[self._counts > 0]
        began = began[began > self.decisions - _ENDLESS_DECISIONS * len(began)]
        return float(began.min()) if len(began) else math.inf

    def abandon(self) -> None:
        self.drop(self._detach(np.arange(len(self._counts))))

    def begin(self, slots: Ints) -> None:
        """Start episodes. What the slots still held is dropped."""
        if slots.max() >= len(self._counts):
            per_slot = (self._paths, self._counts, self._first, self._began)
            longer = extended(per_slot, 2 * int(slots.max()) + 1)
            self._paths, self._counts, self._first, self._began = longer
        if self._counts[slots].any():
            self.drop(self._detach(slots))
        self._first[slots], self._began[slots] = True, self.decisions

    def append(self, slots: Ints, rows: Rows[Any]) -> Ints:
        """Add a row to each slot's trajectory, and give the number of steps that each now has."""
        places, steps = self._allocate(len(slots)), self._counts[slots]
        if steps.max() == self._paths.shape[1]:
            self._paths = np.pad(self._paths, [(0, 0), (0, self._paths.shape[1])])
        self._time += 1
        put(self._columns, places, (rows, self._time))
        self._paths[slots, steps] = places
        self._counts[slots] = steps + 1
        return steps

    def close(self, slots: Ints, ended: bool) -> Closed:
        """Close trajectories, each as a group. If not `ended`, a last row starts the next too."""
        lengths, first = self._counts[slots] - 1, self._first[slots]
        last = self._paths[slots, lengths]
        groups = self._groups + np.arange(len(slots))
        self._groups += len(slots)
        flags = (first, np.full(len(slots), ended))
        closed = Closed(self._detach(slots), lengths, slots, *flags, groups, self._began[slots])
        if not ended:
            self._first[slots] = first & (lengths == 0)
            self.append(slots, take(self._columns[0], last))
        return closed

    def release(self, closed: Closed) -> None:
        self._released.append(closed)
        self.steps += int(closed.lengths.sum())

    def drop(self, places: Ints) -> None:
        self._free += places.tolist()

    def take_batch(self) -> TrajectoryBatch:
        """Take all trajectories that have been released, as one batch."""
        closed = stacked(self._released)
        self.drop(closed.places)
        self._released, self.steps = [], 0
        rows, times = take(self._columns, closed.places)
        return TrajectoryBatch(rows, times, *closed[1:])

    def _allocate(self, count: int) -> Ints:
        if count > len(self._free):
            size = len(self._columns[1])
            self._columns = extended(self._columns, 2 * size + count)
            self._free[:0] = reversed(range(size, 2 * size + count))  # Used places go first.
        places = np.array(self._free[-count:])
        del self._free[-count:]
        return places

    def _detach(self, slots: Ints) -> Ints:
        """Empty these slots. Gives the places of their rows."""
        counts = self._counts[slots]
        self._counts[slots] = 0
        return self._paths[np.repeat(slots, counts), ramps(counts)]
