"""What a run has come to, during it and after it."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Progress:
    """One behavior's state.

    Attributes:
        max_steps: None under `--inference`.
        mean_reward: Over the latest 100 episodes; None before the first has ended.
        model: The ONNX file for Unity; None until one has been written.
        gradient_steps: Those of this run, without any that it resumed from.
        batch_size: The rows in the latest of them.
    """

    steps: int
    max_steps: int | None
    mean_reward: float | None
    model: Path | None = None
    gradient_steps: int = 0
    batch_size: int = 0


@dataclass(frozen=True)
class Results:
    """`completed` is false if the run was stopped before every behavior reached `max_steps`."""

    folder: Path
    behaviors: dict[str, Progress]
    completed: bool
