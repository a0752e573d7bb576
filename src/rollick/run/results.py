"""What a run has come to, during it and after it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from rollick.core.episodes.score import Score

IN_LIVE_VIEW = "in_live_view"
"""This attribute marks a log line that says only what a terminal's live view shows too."""


@dataclass(frozen=True)
class Progress:
    """How far one behavior's training has come, and how good its model is.

    Attributes:
        steps: The decisions that it has been trained on, over all resumes.
        max_steps: None if it has no limit.
        mean_reward: ML-Agents' own mean, of the latest 100 episodes to end. Go by `score` instead.
        model: `<Behavior>.onnx`, which under `auto` is the best; None until one has been written.
        gradient_steps: Those of this run, without any that it resumed from.
        batch_size: The rows in the latest of them: with several learners, the first one's part.
        trend: During a run, its score at even steps from the start until now.
        lessons: During a run, the name of the lesson that each parameter with a curriculum is at.
        best_model: `<Behavior>.best.onnx`; None until a model has a score.
        estimate: The best model's score, with its `value`, `interval`, `episodes` and `unit`.
            `score` is its value, and so is `elo` where it is a rating.
    """

    steps: int
    max_steps: int | None
    mean_reward: float | None
    model: Path | None = None
    gradient_steps: int = 0
    batch_size: int = 0
    trend: tuple[float, ...] = ()
    lessons: tuple[str, ...] = ()
    best_model: Path | None = None
    estimate: Score | None = None

    @property
    def score(self) -> float | None:
        """The value of the best model's score, by which runs are compared."""
        return self.estimate.value if self.estimate else None

    @property
    def elo(self) -> float | None:
        """The score, where that is a rating."""
        return self.score if self.estimate and self.estimate.unit == "rating" else None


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
