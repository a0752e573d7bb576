"""What the run asks of an algorithm."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch

from rollick.config.hyperparameters import Schedule
from rollick.core.recording import Recording
from rollick.core.statistics import Statistic
from rollick.learn.compute.optimizer import Optimizer
from rollick.learn.compute.replicas import SINGLE, Replicas
from rollick.learn.data.batches import TrajectoryBatch
from rollick.learn.data.buffers import SequenceBuffer
from rollick.nn.policy import Policy

FINAL_LEARNING_RATE = 1e-10


class LearnerContext(NamedTuple):
    """What a learner is built with.

    Attributes:
        recordings: Gives those under a `demo_path`.
        lags: Some of the steps that it gets are played while it updates, with older weights.
        replicas: The learners that it shares its batches with.
    """

    rng: np.random.Generator
    device: torch.device
    recordings: Callable[[str], Sequence[Recording]]
    lags: bool = False
    replicas: Replicas = SINGLE


class Learner(Protocol):
    policy: Policy
    optimizers: list[Optimizer]
    """The policy's own comes first. Between them they hold every network, and its statistics."""
    horizon: int
    """The most steps in one of the trajectories that it takes."""

    @property
    def kept(self) -> tuple[str, ...]:
        """The attributes that change as it runs, apart from its networks and its replay."""

    lag: float
    """While it works on some steps, the game may play this fraction as many with older weights."""

    @property
    def replay(self) -> SequenceBuffer[Any] | None:
        """Experience that is to be saved with the checkpoints."""

    @property
    def steps_wanted(self) -> int:
        """How many more steps it takes until an update is due: none, if it is."""

    @property
    def steps_unused(self) -> float:
        """How many steps the next update stands for."""

    def take(self, batch: TrajectoryBatch) -> list[Statistic]: ...

    def update(self, step: int) -> Iterator[float]:
        """Learn from what was taken, with the schedules as they stand at this step.

        Yields:
            After each gradient step, the fraction of the update that is done.
        """


def scheduled(start: float, end: float, schedule: Schedule, progress: float) -> float:
    return start if schedule == "constant" else end + (start - end) * (1 - min(progress, 1))
