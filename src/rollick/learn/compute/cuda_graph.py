"""A function's kernels, recorded once and then launched in one call: a tape, for a GPU."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves

from rollick.learn.compute.dispatch import Operator, OperatorObserver, reads_values
from rollick.learn.data.tree import leaves, map_leaves

logger = logging.getLogger(__name__)

Result = TypeVar("Result")


@dataclass(frozen=True)
class CudaGraph(Generic[Result]):
    """A recorded CUDA graph, with the tensors that it reads and those that it writes."""

    inputs: list[Tensor]
    graph: torch.cuda.CUDAGraph
    result: Result

    def replay(self, arrays: Sequence[Any]) -> Result:
        for recorded, given in zip(self.inputs, arrays, strict=True):
            recorded.detach().copy_(torch.as_tensor(given), non_blocking=True)
        self.graph.replay()
        return self.result


class GraphRecorder:
    """Records CUDA graphs. They share memory, so a replay may overwrite another's result."""

    def __init__(self, device: torch.device) -> None:
        self._device, self._pool = device, torch.cuda.graph_pool_handle()
        self._stream = torch.cuda.Stream(device)

    def __call__(
        self, function: Callable[..., Result], arguments: Any
    ) -> tuple[Result, CudaGraph[Result] | None]:
        """Call the function once for real, which warms the libraries up, and then record it."""
        inputs = map_leaves(lambda x: torch.as_tensor(x).to(self._device, copy=True), arguments)
        self._stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self._stream), _HostUse() as host:
            result = function(*inputs)
        torch.cuda.synchronize()
        if host.is_used:
            return result, None
        graph = torch.cuda.CUDAGraph()
        try:
            with torch.cuda.graph(graph, self._pool, self._stream):
                recorded = function(*inputs)
        except RuntimeError as error:
            logger.warning("A step cannot be a CUDA graph, and runs more slowly: %s", error)
            return result, None
        return result, CudaGraph(leaves(inputs), graph, recorded)


class _HostUse(OperatorObserver):
    is_used = False

    def observe(self, op: Operator, args: Any, kwargs: dict[str, Any], result: Any) -> None:
        tensors = (x for x in tree_leaves((args, kwargs, result)) if isinstance(x, Tensor))
        self.is_used |= reads_values(op) or any(x.is_cpu and x.ndim and x.numel() for x in tensors)
