"""Memory for a tape's intermediate tensors, each of which takes a block that another has left.

So a replay touches little memory, and finds most of it in the processor's cache.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

import torch
from torch import Tensor


def address(tensor: Tensor) -> int:
    """Name a tensor's storage, which its views share."""
    return tensor.untyped_storage().data_ptr()


class Scratch:
    """Blocks of memory, which all tapes of one function share. Their sizes are powers of two."""

    def __init__(self) -> None:
        self._blocks: dict[int, list[torch.UntypedStorage]] = defaultdict(list)

    def move_in(self, operations: Sequence[Sequence[Tensor]], movable: Collection[int]) -> None:
        """Point tensors at blocks, which they hold from their first use to their last.

        Args:
            operations: The tensors that each one reads or writes. Their values are lost.
            movable: The addresses of the storages that may move.
        """
        uses = [[(address(x), x) for x in xs if address(x) in movable] for xs in operations]
        last_use = {old: index for index, used in enumerate(uses) for old, _ in used}
        free = defaultdict(list, {size: list(blocks) for size, blocks in self._blocks.items()})
        held: dict[int, torch.UntypedStorage] = {}
        for index, used in enumerate(uses):
            for old, tensor in used:
                if old not in held:
                    size = 1 << (tensor.untyped_storage().nbytes() - 1).bit_length()
                    held[old] = free[size].pop() if free[size] else self._new_block(size)
                tensor.set_(held[old], tensor.storage_offset(), tensor.shape, tensor.stride())
            for old in dict(used):
                if last_use[old] == index:
                    free[held[old].nbytes()].append(held[old])

    def _new_block(self, size: int) -> torch.UntypedStorage:
        self._blocks[size].append(torch.UntypedStorage(size))
        return self._blocks[size][-1]
