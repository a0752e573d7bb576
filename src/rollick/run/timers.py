"""Where the time goes, and `timers.json`."""

import json
import sys
import time
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import torch

from rollick.core.version import __version__

GAME, ACTING, LEARNING, WAITING, SAVING = "game", "acting", "learning", "waiting", "saving"
"""Learning runs beside the others, and waiting is the part of it that holds the game up."""
MEASURING = "measuring"


@dataclass
class Timer:
    """Adds up the time that is spent inside `with`."""

    total: float = 0
    count: int = 0
    is_parallel: bool = False
    _started: float = 0

    def __enter__(self) -> None:
        self._started = time.perf_counter()

    def __exit__(self, *failure: object) -> None:
        self.total += time.perf_counter() - self._started
        self.count += 1


class Timers(defaultdict[str, Timer]):
    """A run's timers by their jobs, and its gauges, in the shape of ML-Agents' `timers.json`."""

    def __init__(self) -> None:
        super().__init__(Timer)
        self._start = time.time()
        self._gauges: dict[str, dict[str, float]] = {}

    @property
    def elapsed(self) -> float:
        return time.time() - self._start

    @property
    def _timed(self) -> float:
        return sum(timer.total for timer in self.values() if not timer.is_parallel)

    def parallel(self, name: str) -> Timer:
        """Give the timer of a job in another process, whose time is no part of the whole."""
        self[name].is_parallel = True
        return self[name]

    def shares(self) -> dict[str, float]:
        """Give each job's share of the time since the game's first step."""
        whole = self._timed or 1
        return {name: self[name].total / whole for name in (GAME, ACTING, LEARNING, WAITING)}

    def gauge(self, name: str, value: float) -> None:
        """Note a statistic's latest value, and its range so far."""
        name = name.replace("/", ".").replace(" ", "")
        old = self._gauges.get(name, {"min": value, "max": value, "count": 0})
        extremes = {"min": min(old["min"], value), "max": max(old["max"], value)}
        self._gauges[name] = {"value": value, **extremes, "count": old["count"] + 1}

    def serialize(self) -> bytes:
        children = {
            name: {"total": timer.total, "count": timer.count, "self": timer.total}
            | ({"is_parallel": True} if timer.is_parallel else {})
            for name, timer in self.items()
        }
        metadata = {
            "timer_format_version": "0.1.0",
            "start_time_seconds": str(int(self._start)),
            "end_time_seconds": str(int(time.time())),
            "python_version": sys.version,
            "rollick_version": __version__,
            "pytorch_version": torch.__version__,
            "numpy_version": np.__version__,
        }
        root = {
            "name": "root",
            "gauges": self._gauges,
            "metadata": metadata,
            "total": self.elapsed,
            "count": 1,
            "self": self.elapsed - self._timed,
            "children": children,
        }
        return json.dumps(root, indent=4).encode()
