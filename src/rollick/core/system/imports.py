"""Importing a large module, such as PyTorch, without slow passes of the garbage collector."""

import gc
import importlib
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def imported(module: str) -> Iterator[None]:
    """Import a module, and keep the garbage collector off its objects inside this block.

    A pass over PyTorch's objects takes 0.1 s, which would slow the start and freeze the game.
    """
    thresholds = gc.get_threshold()
    gc.set_threshold(0)
    try:
        importlib.import_module(module)
        gc.freeze()
        gc.set_threshold(*thresholds)
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()
