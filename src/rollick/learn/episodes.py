"""Sums over whole episodes, which arrive in pieces."""

import numpy as np

from rollick.core.steps import Array
from rollick.learn.blocks import Block


class EpisodeSums:
    kept = ("_open",)

    def __init__(self) -> None:
        self._open: dict[int, Array] = {}

    def add(self, block: Block, per_step: Array) -> Array:
        """From (steps, columns), the sums (episodes, columns) of those that end in this block."""
        sums = np.zeros((len(block.lengths), per_step.shape[1]))
        np.add.at(sums, np.repeat(np.arange(len(sums)), block.lengths), per_step)
        for index in np.flatnonzero(~(block.first & block.ended)):
            slot = int(block.slots[index])
            if not block.first[index]:
                sums[index] += self._open.get(slot, 0)
            self._open[slot] = sums[index].copy()
        return sums[block.ended]
