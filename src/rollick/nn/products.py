"""A dense layer's matrix products, by the quicker of the two libraries that PyTorch holds.

Its usual one, MKL, leaves AVX-512 unused on AMD's processors. There oneDNN is up to twice as quick.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

MIN_PRODUCTS = 2_000_000
"""With fewer multiplications, the greater cost of a call to oneDNN outweighs its speed."""

_PROCESSOR: Mapping[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
PREFERS_ONEDNN = bool(
    _PROCESSOR.get("sse4a")  # Only AMD has these instructions.
    and _PROCESSOR.get("avx512_f")
    and hasattr(torch.ops.mkldnn, "_linear_pointwise")
)


_shapes_repeat = ContextVar("shapes_repeat", default=False)


@contextmanager
def repeating_shapes() -> Iterator[None]:
    """Say that the shapes within this block come again and again, as a gradient step's do."""
    token = _shapes_repeat.set(True)
    try:
        yield
    finally:
        _shapes_repeat.reset(token)


def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Give (..., outputs) from x (..., inputs), a weight (outputs, inputs) and its bias."""
    if _suits_onednn(x, len(weight)):
        return _by_onednn(x.flatten(0, -2), weight, bias).view(*x.shape[:-1], -1)
    return functional.linear(x, weight, bias)


def stacked_linear(x: Tensor, weights: Tensor, biases: Tensor) -> Tensor:
    """Give (k, n, outputs) from x (k, n, inputs), weights (k, inputs, outputs) and their biases."""
    if len(x) == 1:
        return linear(x, weights.squeeze(0).T, biases.flatten())
    return torch.baddbmm(biases, x, weights)


def _suits_onednn(x: Tensor, outputs: int) -> bool:
    """Say whether oneDNN is quicker. It compiles a kernel for each shape, so those must repeat."""
    repeats = torch.is_grad_enabled() or _shapes_repeat.get()
    return PREFERS_ONEDNN and x.is_cpu and repeats and x.numel() * outputs >= MIN_PRODUCTS


def _by_onednn(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    result: Tensor = _OneDNNLinear.apply(x, weight, bias)  # type: ignore[no-untyped-call]
    return result


class _OneDNNLinear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Any:
        context.save_for_backward(x, weight)
        return torch.ops.mkldnn._linear_pointwise(x, weight, bias, "none", [], "")

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        """Give the gradients, by products that can be differentiated again, as GAIL needs."""
        (x, weight), (gradient,) = context.saved_tensors, gradients
        for_x, for_weight, for_bias = context.needs_input_grad
        return (
            _by_onednn(gradient, weight.T) if for_x else None,
            _by_onednn(gradient.T, x.T) if for_weight else None,
            gradient.sum(0) if for_bias else None,
        )
