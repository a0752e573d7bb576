"""What the run asks of an algorithm."""

from collections.abc import Iterator
from typing import Any, Protocol

from torch import Tensor

from rollick.config.hyperparameters import Schedule
from rollick.core.statistics import Statistic
from rollick.learn.blocks import Block
from rollick.learn.optimizer import Optimizer
from rollick.learn.table import Table
from rollick.nn.policy import Policy

FINAL_LEARNING_RATE = 1e-10


class Learner(Protocol):
    policy: Policy
    optimizer: Optimizer

    @property
    def replay(self) -> Table[Any] | None:
        """Experience that is to be saved with the checkpoints."""

    @property
    def steps_wanted(self) -> int:
        """How many more steps it takes until an update is due: none, if it is."""

    def take(self, block: Block) -> list[Statistic]: ...

    def update(self, progress: float) -> Iterator[float]:
        """Learn from what was taken, with schedules at this fraction of `max_steps`.

        Yields:
            After each gradient step, the fraction of the update that is done.
        """

    def take_statistics(self) -> list[Statistic]:
        """Those of the updates since the last call."""

    def state(self) -> dict[str, Tensor]:
        """All that a checkpoint holds, by name. Writing to these tensors restores it."""


def scheduled(start: float, end: float, schedule: Schedule, progress: float) -> float:
    return start if schedule == "constant" else end + (start - end) * (1 - min(progress, 1))
