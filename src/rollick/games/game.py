"""The base class of built-in games, whose rules work on arrays that cover all their areas."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np
from PIL.Image import Image

from rollick.core.errors import GameError
from rollick.core.parameters import Parameters
from rollick.core.specs import ActionSpec, SensorSpec
from rollick.core.state import Stateful
from rollick.core.steps import Actions, Array, Flags, Floats, Ints, Team

ABSENT = -1


class Side(NamedTuple):
    """A team and its sensors, in the order of a model's inputs. In each area it may be a group."""

    team: Team
    sensors: tuple[SensorSpec, ...]
    grouped: bool = False


class Outcome(NamedTuple):
    """A step's result. Rewards are (areas, seats), or of that size, and `ended` is (areas,)."""

    reward: Array
    ended: Flags
    group_reward: Array | None = None


class Press(NamedTuple):
    """What a key does: set a column of the action. Continuous columns come before the branches."""

    column: int
    value: int


class Game(Stateful, ABC):
    """A game of many areas. Each has the same agents, or seats, whose episodes end together.

    Agents are numbered area by area, so in a game with one seat they are the areas. All that
    changes during play must be in arrays, numbers or `rng`, which checkpoints then cover.

    Attributes:
        seats: The side that each agent of an area plays for, as an index into `sides`.
        seconds: The game time that passes between two calls of `act`.
        max_steps: The number of those calls after which an episode is cut short.
        keys: What each key does, for a person who plays the first seat.
        side_of: (agents,) each agent's side. The game may change it, to `ABSENT` if one leaves.
        asks: (agents,) whether each agent wants a decision.
    """

    actions: ActionSpec
    sides: tuple[Side, ...]
    seats: tuple[int, ...] = (0,)
    default_areas: ClassVar[int] = 1
    seconds: ClassVar[float] = 0.1
    max_steps: ClassVar[float] = float("inf")
    keys: ClassVar[Mapping[str, Press]] = {}

    def __init__(self, areas: int, seed: int) -> None:
        self.areas = areas
        self.rng = np.random.default_rng(seed)
        self.parameters = Parameters()
        self.side_of = np.tile(self.seats, areas)
        self.asks = np.ones(len(self.side_of), np.bool_)

    @property
    def state_attributes(self) -> list[str]:
        kinds = (np.ndarray, np.random.Generator, int, float, Stateful)
        return [name for name, value in vars(self).items() if isinstance(value, kinds)]

    def parameter(self, name: str, default: float, areas: Ints) -> Floats:
        """A draw of an environment parameter for each of these areas."""
        return self.parameters.draw(name, default, len(areas))

    def around(self, areas: Ints, *reach: float) -> Floats:
        """Random offsets (areas, len(reach)), each uniform within plus and minus its reach."""
        return self.rng.uniform(-1, 1, (len(areas), len(reach))) * reach

    @abstractmethod
    def begin(self, areas: Ints) -> None:
        """Start an episode in these areas."""

    @abstractmethod
    def observe(self, agents: Ints) -> tuple[Array, ...]:
        """Return new arrays (n, *shape) for agents of one side, with one frame of any stack."""

    @abstractmethod
    def act(self, actions: Actions) -> Outcome:
        """Play on for `seconds`, with a row of actions for every agent."""

    def allowed(self, agents: Ints) -> Flags:
        """The action mask (n, choices), which is true where a choice is allowed."""
        return np.ones((len(agents), self.actions.choices), np.bool_)

    def heuristic(self) -> Actions:
        """A simple rule's actions, for every agent."""
        raise GameError("This game has no heuristic. Play it with a model, or with `random`.")

    def draw(self, area: int) -> Image:
        """Draw one area, for people to look at."""
        raise GameError("This game cannot draw itself.")

    def choosing(self, *branches: Array) -> Actions:
        """Build purely discrete actions, from a value for every agent in each branch."""
        discrete = np.stack([np.ravel(branch) for branch in branches], 1).astype(np.int64)
        return Actions(np.empty((len(discrete), 0), np.float32), discrete)

    def steering(self, continuous: Array) -> Actions:
        """Build purely continuous actions, clipped to -1..1."""
        rows = continuous.reshape(len(self.side_of), -1).clip(-1, 1).astype(np.float32)
        return Actions(rows, np.zeros((len(rows), len(self.actions.branches)), np.int64))


def alone(behavior: str, *sensors: SensorSpec, grouped: bool = False) -> tuple[Side, ...]:
    """The `sides` of a game that has a single team."""
    return (Side(Team(behavior), sensors, grouped),)


def vector(size: int) -> SensorSpec:
    """An agent's vector sensor, under the name that Unity gives it."""
    return SensorSpec(f"VectorSensor_size{size}", (size,))


def joined(*columns: Array) -> Array:
    """A vector observation, from columns (n,) and (n, width)."""
    return np.column_stack(columns).astype(np.float32)
