"""Kernels that apply a formula at every index of some tensors, and perhaps reduce the results."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache
from typing import Any, Literal, NamedTuple, TypeAlias

import torch
from torch import Tensor

from rollick.learn.compute.kernels import vectors
from rollick.learn.compute.kernels.native import INTEGER, LANES, Code, Value
from rollick.learn.compute.kernels.program import Launch
from rollick.learn.compute.kernels.vectors import Vector

Formula: TypeAlias = Callable[..., Any]
"""From a `Vector` of each input to one for each output. It must have no closure."""


class Reduction(NamedTuple):
    """A way to combine numbers, and the number that changes no other in that way."""

    combine: Callable[[Vector, Vector], Vector]
    neutral: float


SUM = Reduction(Vector.__add__, 0)
MAX = Reduction(Vector.maximum, -math.inf)
MIN = Reduction(Vector.minimum, math.inf)


class Axis(NamedTuple):
    """A loop's length, and the bytes by which each tensor moves on in it."""

    size: int
    strides: tuple[int, ...]


class _Access(NamedTuple):
    """How the innermost loop meets a tensor: at one place, at neighbours, or further apart."""

    dtype: torch.dtype
    spacing: Literal["same", "adjacent", "apart"]


def identity(x: Vector) -> Vector:
    return x


def pointwise(formula: Formula, outs: Tensor | Sequence[Tensor], *inputs: Tensor | float) -> Launch:
    """Write the formula of the inputs into `outs`. Inputs broadcast, and may be `outs` too."""
    return _launch(formula, None, [outs] if isinstance(outs, Tensor) else outs, inputs)


def accumulate(
    reduction: Reduction, formula: Formula, out: Tensor, *inputs: Tensor | float
) -> Launch:
    """Combine the formula of the inputs into `out`, which may broadcast or overlap itself."""
    return _launch(formula, reduction, [out], inputs)


def reduce(
    reduction: Reduction, formula: Formula, out: Tensor, *inputs: Tensor | float
) -> list[Launch]:
    """Reduce the formula of the inputs over the axes in which `out` has a size of 1."""
    return [
        pointwise(identity, out, reduction.neutral),
        accumulate(reduction, formula, out, *inputs),
    ]


def axes_of(tensors: Sequence[Tensor], leader: int = 0) -> list[Axis]:
    """Give the fewest loops that cover the tensors, and that read the `leader` in its order."""
    wide = torch.broadcast_tensors(*tensors)
    strides = zip(*([x.itemsize * stride for stride in x.stride()] for x in wide), strict=True)
    axes = [Axis(*pair) for pair in zip(wide[0].shape, strides, strict=True) if pair[0] != 1]
    merged: list[Axis] = []
    for axis in sorted(axes, key=lambda axis: axis.strides[leader] or math.inf, reverse=True):
        if merged and merged[-1].strides == tuple(axis.size * x for x in axis.strides):
            merged[-1] = Axis(merged[-1].size * axis.size, axis.strides)
        else:
            merged.append(axis)
    return merged or [Axis(1, (0,) * len(tensors))]


def _launch(
    formula: Formula,
    reduction: Reduction | None,
    outs: Sequence[Tensor],
    inputs: Sequence[Tensor | float],
) -> Launch:
    assert not formula.__closure__
    numbers = (x if isinstance(x, Tensor) else torch.tensor(float(x)) for x in inputs)
    tensors = [*outs, *numbers]
    outermost, *inner = axes = axes_of(tensors, leader=_largest(tensors) if reduction else 0)
    accesses = []
    for index, (tensor, stride) in enumerate(zip(tensors, axes[-1].strides, strict=True)):
        if stride == tensor.itemsize or (
            axes[-1].size == 1 and index < len(outs) and not reduction
        ):
            accesses.append(_Access(tensor.dtype, "adjacent"))
        else:
            accesses.append(_Access(tensor.dtype, "apart" if stride else "same"))
    key = (formula.__code__, reduction, len(outs), tuple(accesses), len(axes))
    if key not in _kernels:
        _kernels[key] = _Writer(formula, reduction, len(outs), accesses).kernel(len(axes))
    arguments = [tensor.data_ptr() for tensor in tensors]
    for axis in axes:
        arguments += [axis.size, *axis.strides]
    are_apart = outermost.strides[0] > sum((axis.size - 1) * axis.strides[0] for axis in inner)
    work = math.prod(axis.size for axis in axes) // 2 if are_apart else 0
    return Launch(_kernels[key], arguments, outermost.size, work, tensors)


def _largest(tensors: Sequence[Tensor]) -> int:
    """Give the index of the tensor with the most numbers: of an input, if there is a tie."""
    return max([*range(1, len(tensors)), 0], key=lambda index: tensors[index].numel())


_kernels: dict[object, int] = {}


class _Writer:
    """Writes the loops of one kernel. Its tensors are the outputs, and then the inputs."""

    def __init__(
        self, formula: Formula, reduction: Reduction | None, outs: int, accesses: Sequence[_Access]
    ) -> None:
        self._formula, self._reduction, self._outs, self._accesses = (
            formula,
            reduction,
            outs,
            accesses,
        )
        self._code = Code()

    def kernel(self, rank: int) -> int:
        code, count = self._code, len(self._accesses)
        pointers = [code.read_pointer() for _ in range(count)]
        sizes, *strides = zip(*(code.read(1 + count) for _ in range(rank)), strict=True)
        bounds = [(code.start, code.stop), *((INTEGER(0), size) for size in sizes[1:])]
        with ExitStack() as outer_loops:
            for axis in range(rank - 1):
                index = outer_loops.enter_context(code.loop(*bounds[axis]))
                pointers = [
                    code.at(x, index, s[axis]) for x, s in zip(pointers, strides, strict=True)
                ]
            self._row(pointers, [own[-1] for own in strides], *bounds[-1])
        return code.compile()

    def _row(self, pointers: list[Value], strides: list[Value], start: Value, stop: Value) -> None:
        """Write the innermost loop: whole vectors, and then a masked one for the rest."""
        code, reduction = self._code, self._reduction
        operands = list(zip(pointers, strides, self._accesses, strict=True))
        fixed = {
            index: vectors.load_one(code, pointer, access.dtype)
            for index, (pointer, _, access) in enumerate(operands)
            if access.spacing == "same"
        }
        total = (
            code.variable(fixed[0].full(reduction.neutral).floats)
            if reduction and 0 in fixed
            else None
        )

        def at(column: Value, tensor: int, mask: Vector | None) -> tuple[Any, ...]:
            pointer, stride, (dtype, spacing) = operands[tensor]
            if spacing == "adjacent":
                return code.at(pointer, column, dtype.itemsize), mask, dtype
            return code.at(pointer, column, stride), mask, dtype, stride

        def apply(column: Value, mask: Vector | None) -> None:
            inputs = range(self._outs, len(operands))
            results = self._formula(
                *(fixed.get(x) or vectors.load(code, *at(column, x, mask)) for x in inputs)
            )
            if reduction and total:
                term = results.where(mask, reduction.neutral) if mask else results
                code.store(reduction.combine(Vector(code, code.load(total)), term).floats, total)
                return
            if reduction:
                results = reduction.combine(vectors.load(code, *at(column, 0, mask)), results)
            for out, result in enumerate([results] if isinstance(results, Vector) else results):
                vectors.store(result, *at(column, out, mask))

        rest = code.and_(code.sub(stop, start), INTEGER(LANES - 1))
        with code.loop(start, whole := code.sub(stop, rest), LANES) as column:
            apply(column, None)
        with code.if_then(code.icmp_signed(">", rest, INTEGER(0))):
            apply(whole, vectors.first_lanes(code, rest))
        if reduction and total:
            folded = _across_lanes(reduction, Vector(code, code.load(total)))
            vectors.store_one(
                reduction.combine(fixed[0], folded), pointers[0], self._accesses[0].dtype
            )


def _across_lanes(reduction: Reduction, vector: Vector) -> Vector:
    """Combine all lanes, by halves. The result is in each of them."""
    for level in reversed(range(LANES.bit_length() - 1)):
        vector = reduction.combine(
            vector, vector.shuffled([x ^ (1 << level) for x in range(LANES)])
        )
    return vector


def copy(out: Tensor, source: Tensor | float) -> Launch:
    """Copy a tensor, between any types and layouts."""
    if isinstance(source, Tensor) and out.dtype == source.dtype == torch.float32:
        *outer, columns = axes_of([out, source])
        rows = [axis for axis in outer if axis.strides[1] == source.itemsize]
        is_crossed = columns.strides[0] == out.itemsize and columns.strides[1] > source.itemsize
        if rows and is_crossed and len(outer) <= 2:
            outer.remove(rows[0])
            return _transpose(out, source, outer[0] if outer else Axis(1, (0, 0)), rows[0], columns)
    return pointwise(identity, out, source)


def packed(x: Tensor, launches: list[Launch]) -> Tensor:
    """Give x with no gaps and in its axes' order. Any copying for that is added to `launches`."""
    if x.is_contiguous():
        return x
    result = torch.empty(x.shape)
    launches.append(copy(result, x))
    return result


def _transpose(out: Tensor, source: Tensor, matrices: Axis, rows: Axis, columns: Axis) -> Launch:
    """Copy matrices whose rows are adjacent in `source`, and whose columns are so in `out`."""
    arguments = [out.data_ptr(), source.data_ptr(), *matrices.strides]
    arguments += [rows.size, rows.strides[0], columns.size, columns.strides[1]]
    return Launch(_transposing(), arguments, matrices.size, out.numel() // 2, (out, source))


@cache
def _transposing() -> int:
    """Compile a transposition by squares, each of which is turned over within the registers."""
    code, zero, half = Code(), INTEGER(0), LANES // 2
    out, source = code.read_pointer(), code.read_pointer()
    out_stride, source_stride, rows, row_stride, columns, column_stride = code.read(6)
    interleaved = [x + offset for x in range(half) for offset in (0, LANES)]

    def lines(pointer: Value, first: Value, count: Value, stride: Value) -> list[Value]:
        """Give a square's lines. At an edge, the last one stands in for those beyond it."""
        last = code.sub(count, INTEGER(1))
        indices = [code.least(code.add(first, INTEGER(x)), last) for x in range(LANES)]
        return [code.at(pointer, index, stride) for index in indices]

    with (
        code.loop(code.start, code.stop) as matrix,
        code.loop(zero, rows, LANES) as row,
        code.loop(zero, columns, LANES) as column,
    ):
        corner = code.at(code.at(source, matrix, source_stride), row, 4)
        mask = vectors.first_lanes(code, code.sub(rows, row))
        square = [
            vectors.load(code, x, mask) for x in lines(corner, column, columns, column_stride)
        ]
        for _ in range(LANES.bit_length() - 1):
            square = [
                upper.shuffled([lane + shift for lane in interleaved], lower)
                for upper, lower in zip(square[:half], square[half:], strict=True)
                for shift in (0, half)
            ]
        corner = code.at(code.at(out, matrix, out_stride), column, 4)
        mask = vectors.first_lanes(code, code.sub(columns, column))
        # Backwards, so that an edge's true last line is stored after its stand-ins.
        pairs = zip(square, lines(corner, row, rows, row_stride), strict=True)
        for line, pointer in reversed(list(pairs)):
            vectors.store(line, pointer, mask)
    return code.compile()
