"""Nested tuples of arrays or tensors, such as the columns of a table, handled as one."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch

Tree = TypeVar("Tree")


def leaves(tree: Any) -> list[Any]:
    if not isinstance(tree, tuple):
        return [tree]
    return [leaf for branch in tree for leaf in leaves(branch)]


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    if not isinstance(tree, tuple):
        return function(tree)
    branches = [map_leaves(function, branch) for branch in tree]
    return type(tree)(*branches) if hasattr(tree, "_fields") else tuple(branches)


def take(tree: Tree, rows: Any) -> Tree:
    """The same rows of every column."""
    taken: Tree = map_leaves(lambda column: column[rows], tree)
    return taken


def as_tensors(tree: Any, device: torch.device) -> Any:
    return map_leaves(lambda column: torch.as_tensor(column, device=device), tree)
