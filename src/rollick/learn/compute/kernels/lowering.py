"""From an operation of PyTorch's to the launches that write the same results."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch
from torch import Tensor

from rollick.learn.compute.dispatch import Operator
from rollick.learn.compute.kernels import convolutions, native
from rollick.learn.compute.kernels.formulas import ABSENT, FORMULAS
from rollick.learn.compute.kernels.loops import (
    MAX,
    MIN,
    SUM,
    Reduction,
    accumulate,
    copy,
    identity,
    pointwise,
    reduce,
)
from rollick.learn.compute.kernels.products import product
from rollick.learn.compute.kernels.program import Launch
from rollick.learn.compute.kernels.vectors import Vector

Launches: TypeAlias = list[Launch] | None
"""None where only PyTorch itself can do the operation."""
Axes: TypeAlias = Sequence[int] | None

_COPIES = ("clone", "_to_copy", "copy", "cat", "stack")
_TAKE_INDICES = ("gather", "scatter", "scatter_add", "max", "argmax")
_IN_PLACE = ("copy_", "add_", "sub_", "mul_", "lerp_", "logical_and_", "masked_fill_")


def lower(op: Operator, args: Any, kwargs: dict[str, Any], result: Any) -> Launches:
    """Give the launches for a call of an operator, which has made or changed `result`."""
    if not native.HAS_VECTORS or op.namespace != "aten":
        return None
    name, values = op.overloadpacket.__name__, _arguments(op, args, kwargs)
    flat = [x for y in (*values, result) for x in (y if isinstance(y, list | tuple) else [y])]
    tensors = [x for x in flat if isinstance(x, Tensor)]
    if op._schema.is_mutable:
        if name not in _IN_PLACE:
            return None
        name = name.removesuffix("_")
    if not all(x.dtype in _dtypes(name) and (x.numel() or name == "cat") for x in tensors):
        return None
    if rule := _RULES.get(f"{name}.{op._overloadname}") or _RULES.get(name):
        return rule(result, *values)
    formula = FORMULAS.get(name)
    if formula and formula.__code__.co_argcount == len(values) and result.dtype != torch.uint8:
        return [pointwise(formula, result, *values)]
    return None


def _dtypes(name: str) -> tuple[torch.dtype, ...]:
    """Give the types for which kernels, which work in floats, do just what an operator does."""
    if name in _TAKE_INDICES:
        return torch.float32, torch.int64
    if name in FORMULAS or name in _COPIES:
        return torch.float32, torch.bool, torch.uint8
    return (torch.float32,)


def _arguments(op: Operator, args: Any, kwargs: dict[str, Any]) -> list[Any]:
    """Give a value for each argument in an operator's schema."""
    slots = op._schema.arguments
    values = [*args, *(kwargs.get(slot.name, slot.default_value) for slot in slots[len(args) :])]
    return [
        ABSENT.get(slot.name) if x is None else x for slot, x in zip(slots, values, strict=True)
    ]


def _filling(number: float) -> Callable[..., Launches]:
    return lambda out, *_: [copy(out, number)]


def _converted(out: Tensor, x: Tensor) -> Launches:
    may_wrap_around = out.dtype == torch.uint8 and x.dtype != torch.uint8
    return None if may_wrap_around else [copy(out, x)]


def _cat(out: Tensor, parts: Sequence[Tensor], axis: int) -> Launches:
    filled = [part for part in parts if part.numel()]
    places = out.split([part.shape[axis] for part in filled], axis)
    return list(map(copy, places, filled))


def _slice_backward(
    out: Tensor, gradient: Tensor, shape: object, axis: int, start: int, stop: int, step: int
) -> Launches:
    return [copy(out, 0), copy(out.movedim(axis, 0)[start:stop:step].movedim(0, axis), gradient)]


def _power(out: Tensor, x: Tensor, exponent: float) -> Launches:
    if exponent == 1:
        return [copy(out, x)]
    return [pointwise(FORMULAS["mul"], out, x, x)] if exponent == 2 else None


def _kept(out: Tensor, x: Tensor, axes: Axes) -> Tensor:
    """View the result of a reduction with a size of 1 for each reduced axis. By default, all."""
    reduced = [axis % max(1, x.ndim) for axis in axes or range(x.ndim)]
    return out.view([1 if axis in reduced else size for axis, size in enumerate(x.shape)])


def _reducing(reduction: Reduction) -> Callable[..., Launches]:
    return lambda out, x, axes, *_: reduce(reduction, identity, _kept(out, x, axes), x)


def _mean(out: Tensor, x: Tensor, axes: Axes, *_: object) -> list[Launch]:
    return reduce(SUM, FORMULAS["mul"], _kept(out, x, axes), x, out.numel() / x.numel())


def _indices(x: Tensor, axis: int) -> Tensor:
    """Give each index along an axis of x, in a shape that broadcasts with it."""
    return torch.arange(float(x.shape[axis])).view(-1, *[1] * (x.ndim - 1 - axis % x.ndim))


def _index_if_largest(x: Vector, largest: Vector, index: Vector) -> Vector:
    return index.where(x.eq(largest) | x.isnan(), math.inf)


def _max(outs: Sequence[Tensor], x: Tensor, axis: int, *_: object) -> Launches:
    if x.dtype == torch.int64 or not x.ndim:
        return None
    largest, indices = (_kept(out, x, [axis]) for out in outs)
    first = torch.empty(largest.shape)
    return [
        *reduce(MAX, identity, largest, x),
        *reduce(MIN, _index_if_largest, first, x, largest, _indices(x, axis)),
        copy(indices, first),
    ]


def _argmax(out: Tensor, x: Tensor, axis: int | None, *_: object) -> Launches:
    return None if axis is None else _max((torch.empty(out.shape), out), x, axis)


def _picks_one(x: Tensor, axis: int, chosen: Tensor) -> bool:
    """Say whether indices pick one number from each line of x along an axis."""
    return x.is_floating_point() and x.ndim > 0 and chosen.shape == x.narrow(axis, 0, 1).shape


def _if_chosen(x: Vector, index: Vector, chosen: Vector, other: Vector) -> Vector:
    return x.where(index.eq(chosen), other)


def _zero_if_in_range(index: Vector, size: Vector) -> Vector:
    """Give 0, or NaN where PyTorch would raise an error, so that the step is not taken."""
    return index.full(0).where((index >= 0) & (index < size), math.nan)


def _gather(out: Tensor, x: Tensor, axis: int, chosen: Tensor, *_: object) -> Launches:
    if not _picks_one(x, axis, chosen):
        return None
    return [
        pointwise(_zero_if_in_range, out, chosen, x.shape[axis]),
        accumulate(SUM, _if_chosen, out, x, _indices(x, axis), chosen, 0),
    ]


def _scatter(out: Tensor, x: Tensor, axis: int, chosen: Tensor, source: Tensor) -> Launches:
    if not _picks_one(x, axis, chosen) or source.shape != chosen.shape:
        return None
    return [pointwise(_if_chosen, out, source, _indices(x, axis), chosen, x)]


def _scatter_add(out: Tensor, x: Tensor, axis: int, chosen: Tensor, source: Tensor) -> Launches:
    if not _picks_one(x, axis, chosen) or source.shape != chosen.shape:
        return None
    return [copy(out, x), accumulate(SUM, _if_chosen, out, source, _indices(x, axis), chosen, 0)]


def _per_line(x: Tensor, axis: int) -> Tensor:
    """Give room for one number for each line of x along an axis."""
    return torch.empty(x.narrow(axis, 0, 1).shape if x.ndim else ())


def _softmax_sums(x: Tensor, axis: int) -> tuple[list[Launch], Tensor, Tensor]:
    """Give launches, and what they find for each line: its maximum, and sum(exp(x - that))."""
    largest, total = _per_line(x, axis), _per_line(x, axis)
    summing = reduce(SUM, lambda x, largest: (x - largest).exp(), total, x, largest)
    return [*reduce(MAX, identity, largest, x), *summing], largest, total


def _softmax(out: Tensor, x: Tensor, axis: int, *_: object) -> Launches:
    launches, largest, total = _softmax_sums(x, axis)
    return [*launches, pointwise(lambda x, m, total: (x - m).exp() / total, out, x, largest, total)]


def _log_softmax(out: Tensor, x: Tensor, axis: int, *_: object) -> Launches:
    launches, largest, total = _softmax_sums(x, axis)
    return [
        *launches,
        pointwise(Vector.log_of_positive, total, total),
        pointwise(lambda x, largest, log_total: x - largest - log_total, out, x, largest, total),
    ]


def _softmax_backward(out: Tensor, gradient: Tensor, y: Tensor, axis: int, *_: object) -> Launches:
    total = _per_line(y, axis)
    scaling = pointwise(lambda g, y, total: y * (g - total), out, gradient, y, total)
    return [*reduce(SUM, FORMULAS["mul"], total, gradient, y), scaling]


def _log_softmax_backward(
    out: Tensor, gradient: Tensor, y: Tensor, axis: int, *_: object
) -> Launches:
    total = _per_line(y, axis)
    shifting = pointwise(lambda g, y, total: g - y.exp() * total, out, gradient, y, total)
    return [*reduce(SUM, identity, total, gradient), shifting]


def _layer_norm(
    outs: Sequence[Tensor], x: Tensor, shape: Sequence[int], weight: Any, bias: Any, epsilon: float
) -> Launches:
    if weight is not None or bias is not None:
        return None
    y, mean, scale = outs
    share = 1 / math.prod(shape)
    return [
        *reduce(SUM, FORMULAS["mul"], mean, x, share),
        *reduce(SUM, lambda x, mean: (x - mean) * (x - mean), scale, x, mean),
        pointwise(lambda x, share, eps: 1 / (x * share + eps).sqrt(), scale, scale, share, epsilon),
        pointwise(lambda x, mean, scale: (x - mean) * scale, y, x, mean, scale),
    ]


def _layer_norm_backward(
    outs: Sequence[Tensor],
    gradient: Tensor,
    x: Tensor,
    shape: Sequence[int],
    mean: Tensor,
    scale: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    *_: object,
) -> Launches:
    """Take out of the gradient its mean, and its part along the normalised input."""
    if weight is not None or bias is not None:
        return None

    def along_input(g: Vector, x: Vector, mean: Vector, scale: Vector) -> Vector:
        return g * ((x - mean) * scale)

    def rest(*arguments: Vector) -> Vector:
        g, x, mean, scale, total, along, share = arguments
        return scale * (g - share * total.addcmul((x - mean) * scale, along))

    total, along, inputs = (
        torch.empty_like(mean),
        torch.empty_like(mean),
        (gradient, x, mean, scale),
    )
    return [
        *reduce(SUM, identity, total, gradient),
        *reduce(SUM, along_input, along, *inputs),
        pointwise(rest, outs[0], *inputs, total, along, 1 / math.prod(shape)),
    ]


def _bmm(out: Tensor, left: Tensor, right: Tensor, addend: Tensor | None = None) -> Launches:
    out, left, right = (x if x.ndim == 3 else x[None] for x in (out, left, right))
    return product(out, left, right, addend)


def _baddbmm(
    out: Tensor, addend: Tensor, left: Tensor, right: Tensor, beta: float, alpha: float
) -> Launches:
    return _bmm(out, left, right, addend) if beta == alpha == 1 else None


_RULES: dict[str, Callable[..., Launches]] = {
    "clone": lambda out, x, *_: [copy(out, x)],
    "_to_copy": lambda out, x, *_: _converted(out, x),
    "copy": lambda out, _, x, *__: _converted(out, x),
    "scalar_tensor": lambda out, number, *_: [copy(out, number)],
    "ones_like": _filling(1),
    **dict.fromkeys(("zeros_like", "new_zeros"), _filling(0)),
    "cat": _cat,
    "stack": lambda out, parts, axis: list(map(copy, out.unbind(axis), parts)),
    "slice_backward": _slice_backward,
    "select_backward": lambda out, x, _, axis, at: [copy(out, 0), copy(out.select(axis, at), x)],
    "pow.Tensor_Scalar": _power,
    "sum.default": lambda out, x, _: reduce(SUM, identity, out, x),
    "sum.dim_IntList": _reducing(SUM),
    "amax": _reducing(MAX),
    "amin": _reducing(MIN),
    "mean.default": lambda out, x, _: _mean(out, x, None),
    "mean.dim": _mean,
    "dot": lambda out, a, b: reduce(SUM, FORMULAS["mul"], out, a, b),
    "max.dim": _max,
    "argmax": _argmax,
    "gather.default": _gather,
    "scatter.src": _scatter,
    "scatter_add.default": _scatter_add,
    "_softmax": _softmax,
    "_softmax_backward_data": _softmax_backward,
    "_log_softmax": _log_softmax,
    "_log_softmax_backward_data": _log_softmax_backward,
    "native_layer_norm": _layer_norm,
    "native_layer_norm_backward": _layer_norm_backward,
    **dict.fromkeys(("mm.default", "bmm.default"), _bmm),
    **dict.fromkeys(("addmm.default", "baddbmm.default"), _baddbmm),
    "convolution": convolutions.forward,
    "convolution_backward": convolutions.backward,
}
"""By an operator's name, or an overload's. Each takes the result, and then the arguments."""
