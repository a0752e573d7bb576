"""Sums over whole episodes, which arrive in pieces."""

import numpy as np

from rollick.core.state import Stateful
from rollick.core.steps import Array
from rollick.learn.data.batches import TrajectoryBatch


class EpisodeSums(Stateful):
    """Adds up numbers over each agent's episode, across the batches that it arrives in."""

    state_attributes = ("_open",)

    def __init__(self) -> None:
        self._open: dict[int, Array] = {}

    def add(self, batch: TrajectoryBatch, per_step: Array) -> Array:
        """Take in (steps, columns), and give the sums (episodes, columns) of those that end."""
        sums = np.zeros((len(batch.lengths), per_step.shape[1]))
        np.add.at(sums, np.repeat(np.arange(len(sums)), batch.lengths), per_step)
        for index in np.flatnonzero(~(batch.first & batch.ended)):
            slot = int(batch.slots[index])
            if not batch.first[index]:
                sums[index] += self._open.get(slot, 0)
            self._open[slot] = sums[index].copy()
        return sums[batch.ended]
