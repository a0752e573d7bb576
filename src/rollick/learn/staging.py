"""Where rows wait, in the order of their arrival, until their trajectories can leave as a block."""

from typing import Any, NamedTuple

import numpy as np

from rollick.core.steps import Array, Flags, Ints
from rollick.learn.blocks import Block, Rows, ramps
from rollick.learn.tree import extended, put, take


class _Closed(NamedTuple):
    """The places of some trajectories' rows, and then the other fields of `Block`."""

    places: Ints
    lengths: Ints
    slots: Ints
    first: Flags
    ended: Flags


class Staging:
    def __init__(self, columns: Rows[Array], horizon: int) -> None:
        self.steps = 0
        """In closed trajectories."""
        self._columns, self._horizon = columns, horizon
        self._free: list[int] = []
        self._closed: list[_Closed] = []
        # Each slot's open trajectory: the places of its rows, and how many of them there are.
        self._paths = np.zeros((0, 2), np.int64)
        self._counts = np.zeros(0, np.int64)
        self._first = np.zeros(0, np.bool_)

    def decide(self, slots: Ints, first: Flags, rows: Rows[Array]) -> None:
        if first.any():
            self._begin(slots[first])
        if self._append(slots, rows) > self._horizon:
            full = self._counts[slots] > self._horizon
            self._close(slots[full], ended=False)
            self._append(slots[full], take(rows, full))

    def end(self, slots: Ints, rows: Rows[Any]) -> None:
        self._append(slots, rows)
        self._close(slots, ended=True)

    def seal(self) -> Block:
        """Take out all closed trajectories, of which there must be one."""
        places, *fields = map(np.concatenate, zip(*self._closed, strict=True))
        self._free += places.tolist()
        self._closed, self.steps = [], 0
        return Block(take(self._columns, places), *fields)

    def _begin(self, slots: Ints) -> None:
        if slots.max() >= len(self._counts):
            per_slot = (self._paths, self._counts, self._first)
            self._paths, self._counts, self._first = extended(per_slot, 2 * int(slots.max()) + 1)
        self._free += self._detach(slots).tolist()  # Those of an abandoned episode.
        self._first[slots] = True

    def _append(self, slots: Ints, rows: Rows[Any]) -> int:
        """Gives the most rows that any of these slots now has."""
        places, counts = self._allocate(len(slots)), self._counts[slots]
        if (longest := int(counts.max()) + 1) > self._paths.shape[1]:
            self._paths = np.pad(self._paths, [(0, 0), (0, longest)])
        put(self._columns, places, rows)
        self._paths[slots, counts] = places
        self._counts[slots] = counts + 1
        return longest

    def _allocate(self, count: int) -> Ints:
        if count > len(self._free):
            size = len(self._columns.reward)
            self._columns = extended(self._columns, 2 * size + count)
            self._free[:0] = reversed(range(size, 2 * size + count))  # Used places go first.
        places = np.array(self._free[-count:])
        del self._free[-count:]
        return places

    def _close(self, slots: Ints, ended: bool) -> None:
        lengths, endings = self._counts[slots] - 1, np.full(len(slots), ended)
        closed = _Closed(self._detach(slots), lengths, slots, self._first[slots], endings)
        self._first[slots] = False
        self._closed.append(closed)
        self.steps += int(lengths.sum())

    def _detach(self, slots: Ints) -> Ints:
        """Empty these slots. Gives the places of their rows."""
        counts = self._counts[slots]
        self._counts[slots] = 0
        return self._paths[np.repeat(slots, counts), ramps(counts)]
