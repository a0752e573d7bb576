"""Rollick trains game agents. Start with `rollick.train`."""

import importlib
from typing import TYPE_CHECKING, Any

from rollick.core.errors import RollickError
from rollick.core.version import __version__

if TYPE_CHECKING:
    from rollick.api import evaluate, train
    from rollick.cluster.connection import Cluster
    from rollick.play.wrappers import gym_env, gym_vector_env, pettingzoo_env
    from rollick.search.repeats import repeat
    from rollick.search.study import sweep

__all__ = [
    "Cluster",
    "RollickError",
    "__version__",
    "evaluate",
    "gym_env",
    "gym_vector_env",
    "pettingzoo_env",
    "repeat",
    "sweep",
    "train",
]

_HOMES = {
    "api": ("evaluate", "train"),
    "cluster.connection": ("Cluster",),
    "play.wrappers": ("gym_env", "gym_vector_env", "pettingzoo_env"),
    "search.repeats": ("repeat",),
    "search.study": ("sweep",),
}


def __getattr__(name: str) -> Any:
    """A game that imports Rollick does not pay for the trainer."""
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"rollick.{home}"), name)
    raise AttributeError(f"module 'rollick' has no attribute {name!r}")
