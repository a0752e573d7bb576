"""Match-3 boards (n, rows, columns) of piece types, with row 0 at the bottom."""

from functools import cache

import numpy as np

from rollick.core.specs import SensorSpec
from rollick.core.steps import Array, Flags, Ints

OUTSIDE = -1
"""A cell beyond the board's current size."""


@cache
def moves(rows: int, columns: int) -> Ints:
    """The flat cells (moves, 2) that each move swaps. Swaps to the right come before those up."""
    cells = np.arange(rows * columns).reshape(rows, columns)
    right, up = cells[:, :-1].ravel(), cells[:-1].ravel()
    return np.vstack([np.c_[right, right + 1], np.c_[up, up + columns]])


def sensor_spec(kind: str, depth: int, rows: int, columns: int, as_picture: bool) -> SensorSpec:
    """The sensor of a board's `cells` or `special` types, of which there are `depth`."""
    shape = (depth, rows, columns) if as_picture else (depth * rows * columns,)
    return SensorSpec(f"Match3 Sensor ({kind})", shape)


def one_hot(boards: Ints, depth: int, as_picture: bool) -> Array:
    """One-hot boards (n, depth, rows, columns), or flat in the order of row, column and value."""
    flags = (boards[..., None] == np.arange(depth)).astype(np.float32)
    return np.moveaxis(flags, 3, 1) if as_picture else np.reshape(flags, (len(boards), -1))


def in_lines(boards: Ints) -> Flags:
    """The pieces that lie in a line of three or more. Boards may have any leading axes."""
    found = np.zeros(boards.shape, np.bool_)
    for pieces, marks in ((boards, found), (boards.swapaxes(-1, -2), found.swapaxes(-1, -2))):
        middle = pieces[..., 1:-1]
        triples = (pieces[..., :-2] == middle) & (middle == pieces[..., 2:]) & (middle != OUTSIDE)
        for part in (marks[..., :-2], marks[..., 1:-1], marks[..., 2:]):
            part[triples] = True
    return found


def after_each_move(boards: Ints) -> Ints:
    """The boards (n, moves, rows, columns) that each move would leave."""
    count, rows, columns = boards.shape
    return boards.reshape(count, -1)[:, _swaps(rows, columns)].reshape(count, -1, rows, columns)


def legal_moves(boards: Ints) -> Flags:
    """Whether each move (n, moves) swaps two different pieces, of which one lands in a line."""
    count, pairs = len(boards), moves(*boards.shape[1:])
    pieces = boards.reshape(count, -1)[:, pairs]
    lined = in_lines(after_each_move(boards)).reshape(count, len(pairs), -1)
    lands = lined[:, np.arange(len(pairs))[:, None], pairs].any(2)
    return np.asarray(lands & (pieces != OUTSIDE).all(2) & (pieces[..., 0] != pieces[..., 1]))


@cache
def _swaps(rows: int, columns: int) -> Ints:
    """For each move and cell (moves, cells), the cell that its new piece comes from."""
    pairs = moves(rows, columns)
    sources = np.tile(np.arange(rows * columns), (len(pairs), 1))
    sources[np.arange(len(pairs))[:, None], pairs] = pairs[:, ::-1]
    return sources
