"""Gradient descent on a captured loss."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rollick.core.statistics import Aggregation, Statistic
from rollick.core.steps import Flags
from rollick.learn.compute.capture import Captured
from rollick.learn.compute.in_place import InPlace, has_kernels
from rollick.learn.compute.replicas import SINGLE

logger = logging.getLogger(__name__)

SKIPPED = "Losses/Skipped Steps"
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
_FUSED_DEVICES = ("cpu", "cuda")
"""On MPS, the fused kernel ignores `found_inf`, and would apply a gradient that is not finite."""


class Loss(NamedTuple):
    """The number to bring down, and others to chart, by tag."""

    total: Tensor
    metrics: dict[str, Tensor]


class Optimizer:
    """Adam, with a state that is all there from the start, and no step that is not finite."""

    def __init__(self, name: str, loss: Callable[..., Loss], networks: nn.Module) -> None:
        self.weight_decay = 0.0
        """AdamW's: a share of the learning rate."""
        self.steps = self.batch_size = 0
        self.replicas = SINGLE
        self._name, self._loss, self.networks = name, loss, networks
        named = {key: x for key, x in networks.named_parameters() if x.requires_grad}
        self._names = list(named)
        self._weights: list[Tensor] = list(named.values())
        self._averages = [torch.zeros_like(x) for x in self._weights]
        self._squares = [torch.zeros_like(x) for x in self._weights]
        self._count = self._weights[0].new_zeros(len(self._weights))
        self._counts = list(self._count.unbind())
        device = self._count.device
        self.gradients = Captured(self._differentiate, device)
        self._is_fused = device.type in _FUSED_DEVICES and not has_kernels(device)
        self._adam: InPlace | None = None
        self._adam_gradients: list[Tensor] = []
        self._history: list[Tensor] = []
        self._tags: list[str] = []
        self._notes: list[Statistic] = []

    def step(self, rate: float, real: Flags, *batch: Any) -> None:
        """Take one gradient step, on the loss's arguments as arrays.

        `real` (n,) marks the rows that are no padding. The loss gets `weights` that sum to 1.
        """
        count = np.float32(real.sum())
        gradients, failed, metrics = self.gradients(real / count, *batch)
        if not self.gradients.is_supported:
            _warn_of_slow_steps()
        self.replicas.average([*gradients, failed, metrics], float(count))
        self._count.add_(1).sub_(failed.ceil_())
        if self._is_fused:
            self._fused_adam(gradients, failed, rate)
        if not self._is_fused and not failed:
            self._plain_adam(gradients, rate)
        self._history.append(metrics.clone())
        self.steps, self.batch_size = self.steps + 1, len(real)

    @property
    def has_failed(self) -> bool:
        """Whether any step was not finite, since the statistics were last taken."""
        return bool(self._history) and bool(torch.stack(self._history)[:, 0].any())

    @property
    def has_stepped(self) -> bool:
        """Whether it has ever taken a step, before a resume too."""
        return bool(self._count[0])

    def chart(self, numbers: dict[str, float]) -> None:
        self._notes += [Statistic(*pair) for pair in numbers.items()]

    def take_statistics(self) -> list[Statistic]:
        """Give the numbers that the loss has charted since the last call, a sample a step."""
        statistics, history, self._notes, self._history = self._notes, self._history, [], []
        if history:
            failed, *metrics = torch.stack(history).numpy(force=True).T
            pairs = zip(self._tags, metrics, strict=True)
            statistics += [Statistic(tag, samples[failed == 0]) for tag, samples in pairs]
            if failed.any():
                statistics.append(Statistic(SKIPPED, np.count_nonzero(failed), Aggregation.SUM))
        return statistics

    def state_dict(self) -> dict[str, Tensor]:
        """Give its networks' tensors and its own, by name. Writing to them restores it."""
        kinds = {"average": self._averages, "square": self._squares, "count": self._counts}
        return self.networks.state_dict() | {
            f"adam.{self._name}.{name}.{kind}": tensor
            for kind, tensors in kinds.items()
            for name, tensor in zip(self._names, tensors, strict=True)
        }

    @torch.no_grad()
    def _fused_adam(self, gradients: list[Tensor], failed: Tensor, rate: float) -> None:
        """Call PyTorch's kernel. `torch.optim` imports the compiler, and slows a small step."""
        tensors = (self._weights, gradients, self._averages, self._squares, (), self._counts)
        try:
            torch._fused_adamw_(
                *tensors,
                found_inf=failed,
                lr=rate,
                beta1=BETA1,
                beta2=BETA2,
                eps=EPSILON,
                weight_decay=self.weight_decay,
                maximize=False,
                amsgrad=False,
            )
        except (AttributeError, TypeError, NotImplementedError):  # The kernel is private.
            self._is_fused = False
            _warn_of_slow_steps()

    def _plain_adam(self, gradients: list[Tensor], rate: float) -> None:
        if not self._adam or gradients is not self._adam_gradients:  # A tape's stay where they are.
            groups = zip(self._weights, self._averages, self._squares, gradients, strict=True)
            self._adam = InPlace(_adam, list(groups), written=3, numbers=3)
            self._adam_gradients = gradients
        counts = self._count.numpy(force=True).astype(np.float64)
        kept = 1 - rate * self.weight_decay
        self._adam(kept, rate / (1 - BETA1**counts), (1 - BETA2**counts) ** -0.5)

    def _differentiate(self, *batch: Any) -> tuple[list[Tensor], Tensor, Tensor]:
        total, metrics = self._loss(*batch)
        self._tags = list(metrics)
        found = torch.autograd.grad(total, self._weights, materialize_grads=True)
        gradients = [gradient.contiguous() for gradient in found]  # As fused Adam assumes.
        size = torch.stack([x.view(-1).dot(x.view(-1)) for x in gradients]).sum(0)
        failed = (size * 0).nan_to_num(1)  # Infinity times 0 is NaN.
        return gradients, failed, torch.stack([failed, *metrics.values()]).detach()


def _adam(
    weight: Any, average: Any, square: Any, gradient: Any, kept: Any, rate: Any, correction: Any
) -> tuple[Any, Any, Any]:
    """Give AdamW's new weight and moments. `rate` and `correction` undo the moments' bias."""
    average = BETA1 * average + (1 - BETA1) * gradient
    square = BETA2 * square + (1 - BETA2) * (gradient * gradient)
    return kept * weight - rate * average / (correction * square.sqrt() + EPSILON), average, square


@cache
def _warn_of_slow_steps() -> None:
    logger.warning(
        "Rollick's quickest way to train does not work with PyTorch %s, so learning is slower. "
        "Upgrade Rollick, or install an earlier PyTorch.",
        torch.__version__,
    )


@contextmanager
def undone_on_failure(optimizers: Sequence[Optimizer]) -> Iterator[None]:
    """Undo all these optimisers' steps within the block, if any of them was not finite."""
    live = [tensor for optimizer in optimizers for tensor in optimizer.state_dict().values()]
    before = [tensor.clone() for tensor in live]
    yield
    if any(optimizer.has_failed for optimizer in optimizers):
        for tensor, old in zip(live, before, strict=True):
            tensor.copy_(old)


def mean(x: Tensor, weights: Tensor) -> Tensor:
    """Give the mean of x (n,) or (n, columns), with each row weighed by `weights` (n,)."""
    return (x.sum(1) / x.shape[1] if x.numel() > len(x) else x.flatten()).dot(weights)
