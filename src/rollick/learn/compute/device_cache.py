"""Experience where the learner is, so that a batch need not cross to the GPU at every step."""

from typing import Any, Generic, TypeVar

import torch

from rollick.core.steps import Ints
from rollick.learn.data.tree import as_tensors, leaves, map_leaves, take

Columns = TypeVar("Columns")


class DeviceCache(Generic[Columns]):
    """Arrays of experience, with a copy in `columns` on a GPU that has room for one."""

    def __init__(self, arrays: Columns, device: torch.device) -> None:
        self._arrays, self._device = arrays, device
        self.columns = arrays
        if has_room(device, sum(array.nbytes for array in leaves(arrays))):
            self.columns = map_leaves(lambda array: torch.tensor(array, device=device), arrays)

    def take(self, places: Ints) -> Columns:
        return take(self.columns, self._index(places))

    def refresh(self, places: Ints) -> None:
        """Copy these rows to the device again."""
        if self.columns is not self._arrays:
            rows, index = as_tensors(take(self._arrays, places), self._device), self._index(places)
            for column, fresh in zip(leaves(self.columns), leaves(rows), strict=True):
                column[index] = fresh

    def _index(self, places: Ints) -> Any:
        if self.columns is self._arrays:
            return places
        return torch.as_tensor(places).to(self._device, non_blocking=True)


def has_room(device: torch.device, size: int) -> bool:
    if device.type != "cuda":
        return False
    cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return 2 * size < torch.cuda.mem_get_info(device)[0] + cached
