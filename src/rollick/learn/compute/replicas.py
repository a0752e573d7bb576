"""Copies of one learner, in several processes, that each take a part of every batch.

They get the same seed and the same batches, and so draw the same batches. Only gradients pass
between them.
"""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil
import torch
from torch import Tensor, distributed


class Replicas:
    """The learners that share each batch. This base class is a learner that works alone."""

    rank = 0

    def part(self, sequences: int, length: int) -> slice:
        """Give this replica's rows of a batch."""
        return slice(None)

    def average(self, tensors: Sequence[Tensor], weight: float) -> None:
        """Replace each tensor by its weighted mean over all replicas."""

    def in_turn(self, update: Iterator[float]) -> Iterator[float]:
        """Run an update after those that began earlier, so that all replicas keep one order."""
        return update


SINGLE = Replicas()


class DistributedReplicas(Replicas):
    """Learners in several processes. They meet by a file in `rendezvous`, and talk on loopback."""

    def __init__(self, rendezvous: Path, rank: int, count: int) -> None:
        self.rank, self._count = rank, count
        self._updates: deque[Iterator[float]] = deque()
        for interface, addresses in psutil.net_if_addrs().items():
            if any(x.address == "127.0.0.1" for x in addresses):
                os.environ.update(GLOO_SOCKET_IFNAME=interface, NCCL_SOCKET_IFNAME=interface)
        has_nccl = torch.cuda.is_available() and distributed.is_nccl_available()  # Not on Windows.
        store = distributed.FileStore(str(rendezvous / "store"), count)  # type: ignore[attr-defined]
        backends = "cpu:gloo,cuda:nccl" if has_nccl else "gloo"
        distributed.init_process_group(backends, store=store, rank=rank, world_size=count)

    def part(self, sequences: int, length: int) -> slice:
        if sequences < self._count:
            return slice(None)
        start, stop = (sequences * rank // self._count for rank in (self.rank, self.rank + 1))
        return slice(start * length, stop * length)

    def average(self, tensors: Sequence[Tensor], weight: float) -> None:
        packed = weight * torch.cat([*(x.flatten() for x in tensors), tensors[0].new_ones(1)])
        distributed.all_reduce(packed)
        means = (packed[:-1] / packed[-1]).split([x.numel() for x in tensors])
        for tensor, mean in zip(tensors, means, strict=True):
            tensor.copy_(mean.view_as(tensor))

    def in_turn(self, update: Iterator[float]) -> Iterator[float]:
        self._updates.append(update)
        while self._updates[0] is not update:
            yield 0
        yield from update
        self._updates.popleft()
