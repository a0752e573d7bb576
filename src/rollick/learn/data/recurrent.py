"""A critic's pass over a batch that has just arrived, with a memory for each agent."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rollick.core.state import Stateful
from rollick.core.steps import Ints
from rollick.learn.data.batches import TrajectoryBatch, ramps
from rollick.learn.data.tree import leaves, row_size, take
from rollick.nn.memory import Memory

_CHUNK_VALUES, _LAYER_VALUES = 2**21, 512
_GPU_CHUNK_VALUES = 2**24
"""A GPU is done with a small chunk before Python has launched the next."""


def chunks(count: int, values_each: int, device: torch.device) -> list[slice]:
    """Split rows into slices, since a row takes far more room in a network than in a column."""
    most = _CHUNK_VALUES if device.type == "cpu" else _GPU_CHUNK_VALUES
    size = max(1, most // (values_each + _LAYER_VALUES))
    return [slice(start, start + size) for start in range(0, count, size)]


def in_chunks(
    function: Callable[[Any], Tensor], columns: Any, rows: Tensor | None = None
) -> Tensor:
    """Apply a function to these rows of the columns, by default all, a few at a time."""
    first, *_ = leaves(columns)
    parts = chunks(len(first if rows is None else rows), row_size(columns), first.device)
    return torch.cat([function(take(columns, x if rows is None else rows[x])) for x in parts])


class RecurrentStates(Stateful):
    """A network's memory for each agent, which carries on from one batch to the next."""

    state_attributes = ("_of_slot",)

    def __init__(self, memory: Memory | None, sequence_length: int) -> None:
        self._memory, self._sequence_length = memory, sequence_length
        self._of_slot: dict[int, Tensor] = {}

    def __call__(self, x: Tensor, batch: TrajectoryBatch) -> tuple[Tensor, Tensor]:
        """Run the memory, if there is one, over its inputs (rows, width).

        Returns:
            Its outputs (rows, features), and its state (rows, size) before each row that starts
            a sequence.
        """
        if not self._memory:
            return x, x.new_empty(len(x), 0)
        width = self._memory.lstm.hidden_size
        outputs, before = x.new_zeros(len(x), width), x.new_zeros(len(x), 2 * width)
        starts, lengths, trajectories = batch.sequences(self._sequence_length)
        slots = batch.slots[trajectories]
        continues = ~batch.first[trajectories] | (starts > batch.starts[trajectories])
        for wave in _waves(slots):
            for index in wave[continues[wave]]:
                before[starts[index]] = self._of_slot.get(slots[index], 0)
            rows = np.repeat(starts[wave], lengths[wave]) + ramps(lengths[wave])
            sizes = lengths[wave].tolist()
            outputs[rows], after = self._memory.ragged(x[rows], before[starts[wave]], sizes)
            before[starts[wave] + lengths[wave]] = after
            self._of_slot.update(zip(slots[wave].tolist(), after, strict=True))
        outputs[batch.ends], _ = self._memory(x[batch.ends], before[batch.ends])
        return outputs, before


def _waves(slots: Ints) -> list[Ints]:
    """Give the indices of the first sequence of every slot, then of the second, and so on."""
    turns = np.empty_like(slots)
    turns[np.argsort(slots, kind="stable")] = ramps(np.unique(slots, return_counts=True)[1])
    return [np.flatnonzero(turns == turn) for turn in range(turns.max() + 1)]
