"""What the run asks of an algorithm, and all that a trainer plugin needs to import."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

from rollick.config.sections.behavior import BehaviorSettings
from rollick.config.sections.hyperparameters import Hyperparameters, Schedule
from rollick.config.sections.values import Fraction, Positive, Rate
from rollick.core.errors import ConfigError
from rollick.core.specs import BehaviorSpec
from rollick.core.state import Stateful
from rollick.core.statistics import Statistic
from rollick.core.steps import Floats
from rollick.learn.compute.optimizer import Loss, Optimizer, mean
from rollick.learn.context import LearnerContext
from rollick.learn.data.batches import TrajectoryBatch, no_rows
from rollick.learn.data.buffers import SequenceBuffer
from rollick.learn.data.tree import as_tensors, take
from rollick.nn.policy import Policy, PolicyDesign, Weights

__all__ = [
    "BehaviorSettings",
    "BehaviorSpec",
    "ConfigError",
    "Fraction",
    "Hyperparameters",
    "Learner",
    "LearnerContext",
    "Loss",
    "Optimizer",
    "Pacing",
    "Policy",
    "PolicyDesign",
    "Positive",
    "Rate",
    "SequenceBuffer",
    "Statistic",
    "TrajectoryBatch",
    "as_tensors",
    "mean",
    "no_rows",
    "scheduled",
    "take",
]

FINAL_LEARNING_RATE = 1e-10


class Pacing(NamedTuple):
    """How a learner wants to be given its steps.

    Attributes:
        horizon: The most steps in one of its trajectories.
        lag: While it works on some steps, the game may play this many times as many.
        in_groups: Whether a batch must hold all groupmates of each of its agents.
    """

    horizon: int
    lag: float
    in_groups: bool = False


class Learner(Stateful, ABC):
    """An algorithm, for one behavior. It builds its own networks, and offers one as the policy.

    Checkpoints hold the policy, and every network of its `optimizers`. For an exact resume,
    `state_attributes` must name all else that changes as it learns, apart from `replay`.

    Attributes:
        settings: For a plugin, the class that checks its `hyperparameters`.
        optimizers: The policy's own comes first.
        replay: A buffer that is to be saved beside the checkpoints. A thread may be writing it at
            any time, so change its rows only by its own methods.
        steps_unused: How many steps its next update stands for.
    """

    settings: ClassVar[type[Hyperparameters]]
    optimizers: Sequence[Optimizer] = ()
    replay: SequenceBuffer[Any] | None = None
    steps_unused: float = 0

    def __init__(self, spec: BehaviorSpec, settings: BehaviorSettings, context: LearnerContext):
        self.policy, self.context = Policy(self.policy_design(spec, settings)), context

    @classmethod
    def policy_design(cls, spec: BehaviorSpec, settings: BehaviorSettings) -> PolicyDesign:
        """Describe the policy, so that the game's side and `export` can build it too."""
        return PolicyDesign(spec, settings.network_settings)

    @classmethod
    def choose_pacing(cls, settings: BehaviorSettings) -> Pacing:
        return Pacing(settings.time_horizon, lag=1)

    @property
    @abstractmethod
    def steps_wanted(self) -> int:
        """How many more steps it needs until an update is due: none, if one is."""

    @abstractmethod
    def add_batch(self, batch: TrajectoryBatch) -> list[Statistic]:
        """Take in a batch, and give any statistics to chart."""

    @abstractmethod
    def update(self, step: int) -> Iterator[float]:
        """Learn from the batches that were added, with the schedules as they stand at this step.

        Yields:
            After each gradient step, the fraction of the update that is done.
        """

    def acting_weights(self) -> Weights:
        """Give the weights that the game is to play with: the policy's, unless it has an actor."""
        return self.policy.weights()

    def warm_up_critic(self, is_clone: bool) -> None:
        """Hold the policy still for a while, if it can: that is trained, and the critic is new.

        Args:
            is_clone: The policy has learnt only to imitate, and never had a critic.
        """

    def predict_returns(self, batch: TrajectoryBatch) -> Floats | None:
        """Give the critic's estimate (rows,) of the game's own return, if it has one.

        This is for people to look at, and so must change nothing. Memory starts at zero.
        """
        return None


def scheduled(start: float, end: float, schedule: Schedule, progress: float) -> float:
    return start if schedule == "constant" else end + (start - end) * (1 - min(progress, 1))
