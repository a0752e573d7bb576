"""Matrix products, by tiles whose sums stay in registers (Goto and van de Geijn, 2008).

The left matrix is read one number at a time, through tables of offsets. So it can have any layout,
and can be a picture's overlapping patches, which makes a convolution a product too (Dukhan, 2019).
"""

import math
from functools import cache

import numpy as np
import torch
from torch import Tensor

from rollick.learn.compute.kernels import vectors
from rollick.learn.compute.kernels.loops import copy, packed
from rollick.learn.compute.kernels.native import INTEGER, LANES, Code
from rollick.learn.compute.kernels.program import Launch
from rollick.learn.compute.kernels.vectors import Vector

_TILE_ROWS, _TILE_VECTORS = 6, LANES // 4
"""A tile's sums take three quarters of the registers: 32 with AVX-512, and else 16."""
_BLOCK_DEPTH, _BLOCK_COLUMNS = 256, 256
"""So much of the right matrix stays in a core's own cache while all rows pass it."""


def product(
    out: Tensor, left: Tensor, right: Tensor, addend: Tensor | None = None, row_axes: int = 1
) -> list[Launch]:
    """Write `addend + left @ right` into `out`, for each of a batch of b matrices.

    Args:
        out: (b, rows, columns).
        left: (b, ...). Its next `row_axes` axes make up the rows, and the others the depth.
        right: (b, depth, columns).
        addend: It broadcasts to `out`.
    """
    launches: list[Launch] = []
    wide = (torch.zeros(out.shape[2]) if addend is None else addend).expand(out.shape)
    wide, right = (x if _has_adjacent_columns(x) else packed(x, launches) for x in (wide, right))
    result = out if _has_adjacent_columns(out) else torch.empty(out.shape)
    rows, depth = _offsets(left, 1, 1 + row_axes), _offsets(left, 1 + row_axes, left.ndim)
    for columns in _column_blocks(out.shape[2]):
        for start in range(0, len(depth), _BLOCK_DEPTH):
            inner = slice(start, start + _BLOCK_DEPTH)
            block, before = result[..., columns], (result if start else wide)[..., columns]
            factor = right[:, inner, columns]
            launches.append(_launch(block, before, factor, left, rows, depth[inner]))
    return launches if result is out else [*launches, copy(out, result)]


def _has_adjacent_columns(matrices: Tensor) -> bool:
    return matrices.stride(2) == 1 or matrices.shape[2] == 1


def _offsets(x: Tensor, first: int, stop: int) -> np.ndarray:
    """Give the offset, in bytes, of each index of some of a tensor's axes."""
    offsets = np.zeros(1, np.int64)
    for size, stride in zip(x.shape[first:stop], x.stride()[first:stop], strict=True):
        offsets = np.add.outer(offsets, x.itemsize * stride * np.arange(size)).ravel()
    return offsets


def _column_blocks(columns: int) -> list[slice]:
    """Cut columns into blocks of whole tiles, and a last one that is less than a tile."""
    whole = columns - columns % (_TILE_VECTORS * LANES)
    blocks = [slice(x, min(x + _BLOCK_COLUMNS, whole)) for x in range(0, whole, _BLOCK_COLUMNS)]
    return [*blocks, slice(whole, columns)] if whole < columns else blocks


def _launch(
    out: Tensor, addend: Tensor, right: Tensor, left: Tensor, rows: np.ndarray, depth: np.ndarray
) -> Launch:
    batch, _, columns = out.shape
    width = min(_TILE_VECTORS, math.ceil(columns / LANES))
    height = _TILE_ROWS if width > 1 else 8  # Fewer than 8 sums would wait for each other.
    tiles = math.ceil(len(rows) / height)
    arguments = [tiles, len(rows), columns, len(depth), rows.ctypes.data, depth.ctypes.data]
    for x in (out, addend, right, left):
        arguments += [x.data_ptr(), x.itemsize * x.stride(0), x.itemsize * x.stride(1)]
    work = batch * len(rows) * len(depth) * math.ceil(columns / LANES) // 2
    kernel = _kernel(height, width, is_ragged=bool(columns % LANES))
    return Launch(kernel, arguments, batch * tiles, work, (out, addend, right, left, rows, depth))


@cache
def _kernel(height: int, width: int, is_ragged: bool) -> int:
    """Compile the product for tiles of `height` rows by `width` vectors."""
    code, zero = Code(), INTEGER(0)
    tiles, rows, columns, depth = code.read(4)
    row_offsets, depth_offsets = code.read_pointer(), code.read_pointer()
    tensors = [(code.read_pointer(), *code.read(2)) for _ in range(4)]
    (*_, out_stride), (*_, addend_stride), (*_, right_stride), _ = tensors
    masks: list[Vector | None] = [None] * width
    if is_ragged:
        masks[-1] = vectors.first_lanes(code, code.and_(columns, INTEGER(LANES - 1)))

    def tile_row(pointer: object, column: object) -> list[tuple[object, Vector | None]]:
        first = code.at(pointer, column, 4)
        return [(code.at(first, INTEGER(x), 4 * LANES), mask) for x, mask in enumerate(masks)]

    with code.loop(code.start, code.stop) as index:
        matrix, top = code.udiv(index, tiles), code.mul(code.urem(index, tiles), INTEGER(height))
        out, addend, right, left = (code.at(x, matrix, stride) for x, stride, _ in tensors)
        # In the last tile, the last row stands in for those beyond it.
        last = code.sub(rows, INTEGER(1))
        own_rows = [code.least(code.add(top, INTEGER(x)), last) for x in range(height)]
        lefts = [code.at(left, code.entry(row_offsets, row)) for row in own_rows]
        with code.loop(zero, columns, width * LANES) as column:
            addends = [tile_row(code.at(addend, row, addend_stride), column) for row in own_rows]
            sums = [[code.variable(vectors.load(code, *x).floats) for x in row] for row in addends]
            with code.loop(zero, depth) as inner:
                places = tile_row(code.at(right, inner, right_stride), column)
                rights = [vectors.load(code, *place) for place in places]
                offset = code.entry(depth_offsets, inner)
                for pointer, row_sums in zip(lefts, sums, strict=True):
                    number = vectors.load_one(code, code.at(pointer, offset))
                    for total, vector in zip(row_sums, rights, strict=True):
                        before = Vector(code, code.load(total))
                        code.store(before.addcmul(number, vector).floats, total)
            for row, row_sums in zip(own_rows, sums, strict=True):
                places = tile_row(code.at(out, row, out_stride), column)
                for total, place in zip(row_sums, places, strict=True):
                    vectors.store(Vector(code, code.load(total)), *place)
    return code.compile()
