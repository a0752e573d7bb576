"""Running a function of tensors as a recording of its operations: a tape, or a CUDA graph."""

import logging
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar

import torch
from torch import Tensor

from rollick.core.steps import Array
from rollick.learn.data.tree import leaves, map_leaves

logger = logging.getLogger(__name__)

Result = TypeVar("Result", covariant=True)

MAX_TAPES = 64
"""Beyond these, a new tape replaces the oldest. Eager PyTorch would round otherwise."""


class Replayable(Protocol[Result]):
    """A recording of a function, which can be run again on other arrays of the same shapes."""

    def replay(self, arrays: Sequence[Array]) -> Result: ...


class Captured(Generic[Result]):
    """A function of tensors, called with arrays, that keeps a tape for each set of shapes.

    The function may read tensors that outlive it, such as weights, if they are only ever changed
    in place. Any other value that it uses is frozen. One that reads a number out of a tensor, is
    too large, or is neither on the CPU nor on CUDA, is called anew each time instead.

    Attributes:
        is_supported: False once recording has failed. It needs private parts of PyTorch, which any
            release may change.
    """

    def __init__(self, function: Callable[..., Result], device: torch.device) -> None:
        self._function, self._device = function, device
        self.tapes: dict[tuple[tuple[int, ...], ...], Replayable[Result] | None] = {}
        self.is_supported = True
        self._viewed: object = None
        self._views: list[Array] = []

    def __call__(self, *arguments: Any) -> Result:
        """Call the function. The next call, with any shapes, may overwrite the result."""
        arrays = leaves(arguments)
        shapes = tuple([array.shape for array in arrays])
        result: Result
        try:
            if tape := self.tapes.get(shapes):
                return tape.replay(arrays)
            if self._can_record and shapes not in self.tapes:
                if len(self.tapes) >= MAX_TAPES:
                    del self.tapes[next(iter(self.tapes))]
                result, self.tapes[shapes] = self._record(self._function, arguments)
                return result
        except Exception:  # If the fault is the function's own, the call below raises it again.
            logger.debug("Recording or replaying failed.", exc_info=True)
            self.is_supported = False
            self.tapes.clear()
        return self._function(*map_leaves(self._copy, arguments))

    def arrays(self: "Captured[tuple[Tensor, ...]]", *arguments: Any) -> tuple[Array, ...]:
        """Call the function, and give copies of its results, which the caller may keep."""
        result = self(*arguments)
        # A tape's results stay where they are, so NumPy's views of them are made only once.
        if result is not self._viewed or self._device.type != "cpu":
            self._viewed, self._views = result, [tensor.numpy(force=True) for tensor in result]
        return tuple([view.copy() for view in self._views])

    @property
    def _can_record(self) -> bool:
        return self.is_supported and self._device.type in ("cpu", "cuda")

    @cached_property
    def _record(self) -> Callable[..., Any]:
        """The device's recorder. It is imported only now, since its private imports may fail."""
        from rollick.learn.compute.cuda_graph import GraphRecorder
        from rollick.learn.compute.tape import TapeRecorder

        return GraphRecorder(self._device) if self._device.type == "cuda" else TapeRecorder()

    def _copy(self, array: Array) -> Tensor:
        return torch.as_tensor(array).to(self._device, copy=True)
