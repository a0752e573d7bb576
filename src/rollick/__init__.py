"""Rollick trains game agents. Start with `rollick.train`."""

import importlib
from typing import TYPE_CHECKING, Any

from rollick.core.errors import RollickError
from rollick.core.version import __version__

if TYPE_CHECKING:
    from rollick.api import evaluate, train
    from rollick.play.doors import gym_env, gym_vector_env, pettingzoo_env

__all__ = [
    "RollickError",
    "__version__",
    "evaluate",
    "gym_env",
    "gym_vector_env",
    "pettingzoo_env",
    "train",
]


def __getattr__(name: str) -> Any:
    """A game that imports Rollick does not pay for the trainer."""
    if name not in __all__:
        raise AttributeError(f"module 'rollick' has no attribute {name!r}")
    home = "rollick.play.doors" if name.endswith("_env") else "rollick.api"
    return getattr(importlib.import_module(home), name)
