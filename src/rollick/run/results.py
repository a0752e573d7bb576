"""What a run has come to, during it and after it."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Progress:
    """One behavior's state.

    Attributes:
        max_steps: None under `--inference`.
        mean_reward: Over the latest 100 episodes; None before the first has ended.
        model: The ONNX file for Unity; None until one has been written.
        gradient_steps: Those of this run, without any that it resumed from.
        batch_size: The rows in the latest of them: with several learners, the first one's part.
        elo: Only in self-play.
    """

    steps: int
    max_steps: int | None
    mean_reward: float | None
    model: Path | None = None
    gradient_steps: int = 0
    batch_size: int = 0
    elo: float | None = None

    @property
    def score(self) -> float | None:
        """What runs are compared by. Self-play's rewards say nothing."""
        return self.mean_reward if self.elo is None else self.elo

    def announce(self, name: str) -> None:
        if self.model:
            work = f"{self.gradient_steps} gradient steps on batches of {self.batch_size}"
            logger.info("%s made %s. Its model is %s", name, work, self.model)


Report: TypeAlias = Callable[[dict[str, Progress], dict[str, float]], None]
"""Takes each behavior's progress, and the shares of the time."""


@dataclass(frozen=True)
class Results:
    """How a run ended.

    Attributes:
        completed: Every behavior reached its `max_steps`, or its `stop_at_reward`.
        interrupted: By Ctrl-C, or a signal.
    """

    folder: Path
    behaviors: dict[str, Progress]
    completed: bool
    interrupted: bool


def paced(function: Callable[[], None], seconds: float = 0.25) -> Callable[[], None]:
    """Calls it once in so many seconds at most, however often it is called itself."""
    due = 0.0

    def call() -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + seconds
            function()

    return call
