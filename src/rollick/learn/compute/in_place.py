"""One formula that updates many tensors, such as all of a network's weights."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from rollick.learn.compute.kernels import native
from rollick.learn.compute.kernels.loops import Formula, pointwise
from rollick.learn.compute.kernels.program import Program


def has_kernels(device: torch.device) -> bool:
    return device.type == "cpu" and native.HAS_VECTORS


class InPlace:
    """Applies a formula to each group of tensors: in one pass of a kernel, or else by PyTorch.

    Args:
        formula: It takes a group's tensors and then some numbers, and gives new values for the
            first `written` of those tensors. It may use what `Vector` has in common with a tensor.
    """

    def __init__(
        self, formula: Formula, groups: Sequence[Sequence[Tensor]], written: int, numbers: int
    ) -> None:
        # Aliases hold on to the memory that a kernel points to.
        self._formula, self._groups = formula, [[x.detach() for x in group] for group in groups]
        self._numbers = np.zeros((len(groups), numbers), np.float32)
        self._program = None
        tensors = [x for group in self._groups for x in group]
        if all(has_kernels(x.device) and x.dtype == torch.float32 and x.numel() for x in tensors):
            pairs = zip(self._groups, torch.from_numpy(self._numbers), strict=True)
            self._program = Program([pointwise(formula, x[:written], *x, *own) for x, own in pairs])

    def __call__(self, *numbers: ArrayLike) -> None:
        """Update the tensors. Each number is for all groups, or is an array with one for each."""
        for column, number in enumerate(numbers):
            self._numbers[:, column] = number
        if self._program:
            self._program()
            return
        for group, own in zip(self._groups, self._numbers.tolist(), strict=True):
            for tensor, values in zip(group, self._formula(*group, *own), strict=False):
                tensor.copy_(values)
