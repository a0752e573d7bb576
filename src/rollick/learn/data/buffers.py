"""The rows that a learner keeps: PPO's buffer, and SAC's replay."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from rollick.core.state import Stateful
from rollick.core.steps import Array, Flags, Ints
from rollick.learn.data.batches import Rows, TrajectoryBatch, ramps
from rollick.learn.data.ram import RamBudget
from rollick.learn.data.tree import extended, leaves, put, row_bytes, take

Columns = TypeVar("Columns")


class Span(NamedTuple):
    """Sequences, padded at their ends and laid one after another. All are (..., s * length).

    Attributes:
        now: The places of their steps.
        then: The places of those steps' outcomes.
        real: Is no padding.
    """

    now: Ints
    then: Ints
    real: Flags


class _Links(NamedTuple):
    """For each row: the length of the sequence that starts there, and how far on it continues."""

    length: Ints
    hop: Ints


class _Loan(NamedTuple):
    """The serial numbers of the rows that another thread is reading, and how to wait for it."""

    first: int
    stop: int
    recall: Callable[[], None]

    def covers(self, serials: Ints, capacity: int) -> bool:
        return bool(((serials - self.first) % capacity < self.stop - self.first).any())


class SequenceBuffer(Stateful, Generic[Columns]):
    """A store of rows, as a ring in which new ones replace the oldest, unless it `grows`.

    A trajectory that continues another shares its first row with that one's last. Its other rows
    are consecutive.
    """

    def __init__(
        self,
        columns: Columns,
        capacity: int,
        sequence_length: int,
        grows: bool = False,
        ram: RamBudget | None = None,
    ) -> None:
        """Allocate the buffer, after checking it against `ram`, or else the free RAM."""
        links = _Links(np.empty(0, np.int32), np.empty(0, np.int64))
        (ram or RamBudget()).reserve_buffer(capacity, row_bytes((columns, links)), on_policy=grows)
        self._capacity, self._sequence_length, self._grows = capacity, sequence_length, grows
        self._loan: _Loan | None = None
        self.on_loaded: Callable[[], None] = lambda: None
        self.columns, self._links = extended((columns, links), capacity)
        self.clear()

    def __len__(self) -> int:
        return min(self._written, self._capacity)

    @property
    def steps_added(self) -> int:
        """How many steps it was given. Once the oldest are replaced, their rows count as steps."""
        return int(self._links.length[: len(self)].sum()) + self._written - len(self)

    def clear(self) -> None:
        self._written = 0
        self._last_of_slot: dict[int, int] = {}

    def add(self, batch: TrajectoryBatch, rows: Any) -> Ints:
        """Store these values for the batch's rows, and give their places (rows,)."""
        places = self.place(batch)
        put(self.columns, places, rows)
        return places

    def place(self, batch: TrajectoryBatch) -> Ints:
        """Make room for a batch, and give the places (rows,) at which to `put` its rows.

        A shared row is put twice. The later one, which is a step, stays.
        """
        self._make_room(len(batch.is_step))
        serials, sequences = self._number(batch), batch.sequences(self._sequence_length)
        if self._loan and self._loan.covers(serials, self._capacity):
            self._loan.recall()
            self._loan = None
        lengths = np.zeros_like(serials)
        lengths[sequences.starts] = sequences.lengths
        links = _Links(lengths, np.diff(serials, append=0))
        put(self._links, serials % self._capacity, links)
        return serials % self._capacity

    def starts(self) -> Ints:
        """Give the first place of every sequence."""
        return np.flatnonzero(self._links.length[: len(self)])

    def draw_starts(self, rng: np.random.Generator, count: int, recency: float = 1) -> Ints:
        """Draw sequences with replacement, in a time that is the same for any size.

        Args:
            recency: An age is a uniform share of the oldest, raised to this power. With 1 all
                sequences are equally likely, and with 2 the newest quarter gets half of the draws.
        """
        found = np.empty(0, np.int64)
        while len(found) < count:
            ages = len(self) * rng.random(2 * count * self._sequence_length) ** recency
            places = (self._written - 1 - ages.astype(np.int64)) % self._capacity
            found = np.append(found, places[self._links.length[places] > 0])
        return found[:count]

    def span(self, starts: Ints) -> Span:
        """Give the places of all steps of the sequences that start at these places (..., s)."""
        length, hop = take(self._links, starts[..., None])
        times = np.arange(self._sequence_length)
        offsets = np.minimum(times, length - 1)  # Padding repeats the last step.
        now = starts[..., None] + np.where(offsets, hop + offsets - 1, 0)
        then, flat = starts[..., None] + hop + offsets, (*starts.shape[:-1], -1)
        now, then = (places.reshape(flat) % self._capacity for places in (now, then))
        return Span(now, then, (times < length).reshape(flat))

    def trajectories(self, starts: Ints) -> tuple[Ints, Ints]:
        """Give the sequences that start at these places (s,), each with its last step's outcome.

        Returns:
            The places of their rows, one sequence after another, and their steps (s,).
        """
        lengths, hops = take(self._links, starts)
        offsets = ramps(lengths + 1)
        hopped = np.where(offsets, hops.repeat(lengths + 1) + offsets - 1, 0)
        return (starts.repeat(lengths + 1) + hopped) % self._capacity, lengths

    def as_batch(self: "SequenceBuffer[Rows[Array]]", starts: Ints) -> TrajectoryBatch:
        """Give the sequences that start at these places (s,), each as a trajectory of its own."""
        places, lengths = self.trajectories(starts)
        rows = take(self.columns, places)
        offsets, numbers = ramps(lengths + 1), np.arange(len(starts))
        first = np.ones(len(starts), np.bool_)
        return TrajectoryBatch(rows, offsets, lengths, numbers, first, ~first, numbers, numbers)

    def state_dict(self) -> dict[str, Any]:
        """Give views of all columns, in two pieces, the oldest rows first."""
        pieces = self._pieces(self._written - len(self), self._written)
        return {"pieces": pieces, "written": self._written, "lasts": self._last_of_slot}

    def lend_state(self, recall: Callable[[], None]) -> dict[str, Any]:
        """Give a state that another thread can read while batches go on arriving.

        Only the rows that are about to change are copied: the oldest, and the newest, which the
        next trajectories may share. Before any other changes, `recall` waits for the reader.
        """
        oldest, margin = self._written - len(self), min(self._capacity // 32, len(self) // 2)
        first, stop = oldest + margin, self._written - margin
        self._loan = _Loan(first, stop, recall)
        before, after = self._pieces(oldest, first), self._pieces(stop, self._written)
        pieces = [*copy.deepcopy(before), *self._pieces(first, stop), *copy.deepcopy(after)]
        return {"pieces": pieces, "written": self._written, "lasts": dict(self._last_of_slot)}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Take in the state of a buffer of any capacity.

        Raises:
            ValueError: Its columns are not these.
        """
        pieces, written = state["pieces"], state["written"]
        self._make_room(count := sum(len(piece[0]) for piece in pieces))
        everything = tuple(leaves((self.columns, self._links)))
        if count == written or count >= self._capacity:  # Then every row can keep its number.
            self._written, self._last_of_slot = written - count, state["lasts"]
        for piece in pieces:
            if [_layout(column) for column in piece] != [_layout(column) for column in everything]:
                raise ValueError("it holds other sensors, actions or memories")
            places = (self._written + np.arange(len(piece[0]))) % self._capacity
            put(everything, places, tuple(piece))
            self._written += len(places)
        self.on_loaded()

    def _pieces(self, first: int, stop: int) -> list[list[Array]]:
        """Give views of the rows with these serial numbers: up to the ring's seam, and after it."""
        start = first % self._capacity
        beyond = max(0, start + stop - first - self._capacity)
        spans = (slice(start, start + stop - first), slice(beyond))
        return [leaves(take((self.columns, self._links), span)) for span in spans]

    def _make_room(self, rows: int) -> None:
        if self._grows and (needed := self._written + rows) > self._capacity:
            self._capacity = needed * 5 // 4
            held = take((self.columns, self._links), slice(self._written))
            self.columns, self._links = extended(held, self._capacity)

    def _number(self, batch: TrajectoryBatch) -> Ints:
        """Give each row (rows,) its serial number, which counts every row ever written."""
        oldest_kept = max(0, self._written + len(batch.is_step) - self._capacity)
        heads, lasts = [], []
        trajectories = (batch.slots.tolist(), batch.first.tolist(), batch.lengths.tolist())
        for slot, first, length in zip(*trajectories, strict=True):
            previous = -1 if first else self._last_of_slot.get(slot, -1)
            shares = previous >= oldest_kept
            heads.append(previous if shares else self._written)
            self._written += length + (not shares)
            self._last_of_slot[slot] = self._written - 1
            lasts.append(self._written - 1)
        serials: Ints = np.arange(len(batch.is_step)) + np.repeat(
            lasts - batch.ends, batch.lengths + 1
        )
        serials[batch.starts] = heads
        return serials


def _layout(column: Array) -> tuple[Any, ...]:
    return column.dtype, column.shape[1:]
