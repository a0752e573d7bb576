"""Rollick trains game agents. Start with `rollick.train`."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from rollick.core.errors import RollickError
from rollick.core.version import __version__

if TYPE_CHECKING:
    from rollick.cluster.connection import Cluster
    from rollick.evaluation.distillation import distill
    from rollick.evaluation.evaluate import evaluate
    from rollick.evaluation.exporting import export
    from rollick.evaluation.inspection import inspect
    from rollick.evaluation.ranking import rank
    from rollick.evaluation.wrappers import gym_env, gym_vector_env, pettingzoo_env
    from rollick.monitor.dashboard.runs import diagnose
    from rollick.search.repeats import repeat
    from rollick.search.study import sweep
    from rollick.training import train

# ONNX Runtime reports its use to Microsoft, unless this is set before it is imported. Every process
# that runs any of Rollick's code comes through here first.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = [
    "Cluster",
    "RollickError",
    "__version__",
    "diagnose",
    "distill",
    "evaluate",
    "export",
    "gym_env",
    "gym_vector_env",
    "inspect",
    "pettingzoo_env",
    "rank",
    "repeat",
    "sweep",
    "train",
]

_HOMES = {
    "training": ("train",),
    "monitor.dashboard.runs": ("diagnose",),
    "evaluation.evaluate": ("evaluate",),
    "cluster.connection": ("Cluster",),
    "evaluation.wrappers": ("gym_env", "gym_vector_env", "pettingzoo_env"),
    "search.repeats": ("repeat",),
    "search.study": ("sweep",),
    "evaluation.distillation": ("distill",),
    "evaluation.exporting": ("export",),
    "evaluation.inspection": ("inspect",),
    "evaluation.ranking": ("rank",),
}


def __getattr__(name: str) -> Any:
    """Import a public name on first use, so that a game does not wait for PyTorch to load."""
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"rollick.{home}"), name)
    raise AttributeError(f"module 'rollick' has no attribute {name!r}")
