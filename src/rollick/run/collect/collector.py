"""The second seam: a collector takes weights, plays the game, and gives batches."""

import math
import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rollick.core.actor import Actor
from rollick.core.parameters import Sampler
from rollick.core.specs import BehaviorSpec
from rollick.core.state import Stateful
from rollick.core.statistics import Statistic
from rollick.core.steps import Team
from rollick.learn.data.batches import TrajectoryBatch
from rollick.learn.learner import Pacing
from rollick.nn.policy import PolicyDesign, Weights
from rollick.run.timers import Timers


class ActorSpec(NamedTuple):
    """All that it takes to play a behavior, and to cut its steps as its learner wants them."""

    design: PolicyDesign
    pacing: Pacing
    seed: Sequence[int]
    max_open_steps: int = sys.maxsize


class Collector(Stateful, ABC):
    """A source of batches: a game here, games on other machines, or recordings.

    Attributes:
        decisions: How many each behavior's agents have made.
        opponent_decisions: The part of `decisions` that was made by opponents.
        games_here: How many copies of the game keep this machine's cores busy.
        resumable: The game's description, if `state_dict` holds all of the game's state too.
    """

    def __init__(self, games_here: int, resumable: str | None = None) -> None:
        self.timers, self.games_here, self.resumable = Timers(), games_here, resumable
        self.decisions, self.opponent_decisions = Counter[str](), Counter[str]()

    @abstractmethod
    def step(self) -> dict[Team, BehaviorSpec]:
        """Answer every copy of the game that is ready. They play on while the caller works.

        Returns:
            Teams that it has not seen before, which wait for the next call. Their behaviors must
            have been added by then.

        Raises:
            GameClosed: No copy is left.
        """

    @abstractmethod
    def add_behavior(self, name: str, actor: ActorSpec, weights: Weights) -> None: ...

    @abstractmethod
    def steps_ready(self, name: str) -> int: ...

    @abstractmethod
    def take_batch(self, name: str) -> TrajectoryBatch:
        """Take out the steps that are ready."""

    def oldest_open_episode(self, name: str) -> float:
        """Give the behavior's `decisions` when the oldest episode that is yet to end began."""
        return math.inf

    def take_statistics(self) -> list[Statistic]:
        return []

    def reset(self) -> None:
        """Start every episode afresh."""

    def set_parameters(self, parameters: Mapping[str, Sampler]) -> None:
        """Send environment parameters to every copy of the game."""

    def set_weights(self, name: str, weights: Weights) -> None:
        """Have a behavior's learning teams play with these weights from the next step on."""

    def set_opponent(self, team: Team, opponent: Weights | Actor | None) -> None:
        """With None, the team learns. A change between learning and opposing needs a `reset`."""
