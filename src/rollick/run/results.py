"""What a run has come to, during it and after it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

IN_LIVE_VIEW = "in_live_view"
"""This attribute marks a log line that says only what a terminal's live view shows too."""


@dataclass(frozen=True)
class Progress:
    """One behavior's state.

    Attributes:
        steps: The decisions that it has been trained on, over all resumes.
        max_steps: None if it has no limit.
        mean_reward: Over the latest 100 episodes; None before the first has ended.
        model: The ONNX file for Unity; None until one has been written.
        gradient_steps: Those of this run, without any that it resumed from.
        batch_size: The rows in the latest of them: with several learners, the first one's part.
        elo: Only in self-play.
        trend: During a run, its reward or its ELO at even steps from the start until now.
        lessons: During a run, the name of the lesson that each parameter with a curriculum is at.
    """

    steps: int
    max_steps: int | None
    mean_reward: float | None
    model: Path | None = None
    gradient_steps: int = 0
    batch_size: int = 0
    elo: float | None = None
    trend: tuple[float, ...] = ()
    lessons: tuple[str, ...] = ()

    @property
    def score(self) -> float | None:
        """What runs are compared by. Self-play's rewards say nothing."""
        return self.mean_reward if self.elo is None else self.elo


Report: TypeAlias = Callable[[dict[str, Progress], dict[str, float]], None]
"""Takes each behavior's progress, and the shares of the time."""


@dataclass(frozen=True)
class Results:
    """How a run ended.

    Attributes:
        folder: Where its models, checkpoints and charts are.
        behaviors: The last `Progress` of each, by name.
        completed: Every behavior reached its `max_steps` or `stop_at_reward`, or stopped improving.
        interrupted: It was stopped by Ctrl-C, or by a signal.
    """

    folder: Path
    behaviors: dict[str, Progress]
    completed: bool
    interrupted: bool
