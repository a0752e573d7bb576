"""Nested tuples of arrays or tensors, such as the columns of a buffer, handled as one."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch

Tree = TypeVar("Tree")


def leaves(tree: Any) -> list[Any]:
    if not isinstance(tree, tuple):
        return [tree]
    found = []
    for branch in tree:
        found += leaves(branch) if isinstance(branch, tuple) else [branch]
    return found


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    if not isinstance(tree, tuple):
        return function(tree)
    branches = [map_leaves(function, branch) for branch in tree]
    return type(tree)(*branches) if hasattr(tree, "_fields") else tuple(branches)


def row_size(tree: Any) -> int:
    """Count the values in one row of every column."""
    return sum(math.prod(column.shape[1:]) for column in leaves(tree))


def row_bytes(tree: Any) -> int:
    return sum(row_size(column) * column.itemsize for column in leaves(tree))


def take(tree: Tree, rows: Any) -> Tree:
    """Give the same rows of every column."""
    taken: Tree = map_leaves(lambda column: column[rows], tree)
    return taken


def put(tree: Any, rows: Any, values: Any) -> None:
    for column, value in zip(leaves(tree), leaves(values), strict=True):
        if column.size:
            column[rows] = value


def stacked(trees: Sequence[Tree]) -> Tree:
    """Join trees of one shape, with the rows of one after those of another."""
    columns = map(np.concatenate, zip(*map(leaves, trees), strict=True))
    whole: Tree = map_leaves(lambda _: next(columns), trees[0])
    return whole


def extended(tree: Tree, length: int) -> Tree:
    """Give copies of the columns, with rows of zeros added. Those take no RAM until written."""

    def extend(column: Any) -> Any:
        longer = np.zeros((length, *column.shape[1:]), column.dtype)
        longer[: len(column)] = column
        return longer

    result: Tree = map_leaves(extend, tree)
    return result


def as_arrays(tree: Any) -> Any:
    return map_leaves(lambda column: column.numpy(force=True), tree)


def as_tensors(tree: Any, device: torch.device) -> Any:
    return map_leaves(lambda column: torch.as_tensor(column, device=device), tree)
