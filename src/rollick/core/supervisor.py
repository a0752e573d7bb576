"""Restarting the copies of a game that crash or hang, around any environment."""

import logging
import time
from collections import defaultdict, deque
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from rollick.core.environment import Environment
from rollick.core.errors import GameError
from rollick.core.steps import Step, Team

logger = logging.getLogger(__name__)


class Failure(NamedTuple):
    """Why one copy of a game has stopped playing. It `may_restart` if that could help."""

    description: str
    advice: str = ""
    log: Path | None = None
    kind: type[GameError] = GameError
    may_restart: bool = False

    def error(self, clause: str = "") -> GameError:
        """Build the error for the user, which ends with the last lines of the copy's log."""
        message = f"{self.description}{clause}. {self.advice}".strip()
        if self.log and self.log.is_file():
            with self.log.open(encoding="utf-8", errors="replace") as log:
                message += f"\nThe end of {self.log}:\n{''.join(deque(log, 30))}"
        return self.kind(message)


class Restartable(Environment, Protocol):
    """An environment with numbered copies of a game, each of which can fail and be replaced."""

    def failures(self) -> Mapping[int, Failure]:
        """Return the copies that have crashed or hang, by their number."""

    def restart(self, copy: int) -> None:
        """Replace one copy with a new one. Its open episodes are abandoned."""


class Supervisor:
    """An environment that restarts each failed copy of another, or raises once a limit is reached.

    Each copy gets `lifetime` restarts in all, and `per_period` in any period. -1 lifts a limit.
    """

    def __init__(
        self, environment: Restartable, lifetime: int, per_period: int, period_seconds: float
    ) -> None:
        self._environment, self._lifetime = environment, lifetime
        self._per_period, self._period_seconds = per_period, period_seconds
        self._restart_times: dict[int, list[float]] = defaultdict(list)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._environment, name)

    def receive(self) -> dict[Team, Step]:
        steps = self._environment.receive()
        for copy, failure in self._environment.failures().items():
            if not failure.may_restart:
                raise failure.error()
            now, times = time.monotonic(), self._restart_times[copy]
            recent = sum(now - then < self._period_seconds for then in times)
            if len(times) == self._lifetime or recent == self._per_period:
                flags = "--max-lifetime-restarts and --restarts-rate-limit-n"
                raise failure.error(f", and {flags} allow no more restarts")
            logger.warning("%s. Restarting it.", failure.description)
            times.append(now)
            self._environment.restart(copy)
        return steps
