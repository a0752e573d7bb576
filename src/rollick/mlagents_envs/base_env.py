"""Specs, steps and actions, under the names and in the forms that `mlagents_envs` gives them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, IntFlag
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from rollick.core.steps import Array

AgentId: TypeAlias = int
GroupId: TypeAlias = int
BehaviorName: TypeAlias = str
Row = TypeVar("Row")


class DimensionProperty(IntFlag):
    """What one axis of an observation means to a network."""

    UNSPECIFIED = 0
    NONE = 1
    TRANSLATIONAL_EQUIVARIANCE = 2
    VARIABLE_SIZE = 4


class ObservationType(Enum):
    """Whether an observation is of the world, or says what the goal is."""

    DEFAULT = 0
    GOAL_SIGNAL = 1


class ObservationSpec(NamedTuple):
    """The shape and meaning of one sensor's observations."""

    shape: tuple[int, ...]
    dimension_property: tuple[DimensionProperty, ...]
    observation_type: ObservationType
    name: str


class ActionTuple:
    """The actions of n agents, as (n, continuous) and (n, branches). A missing part is (n, 0)."""

    discrete_dtype = np.int32

    def __init__(
        self, continuous: ArrayLike | None = None, discrete: ArrayLike | None = None
    ) -> None:
        self.continuous: Any = None
        self.discrete: Any = None
        if continuous is not None:
            self.add_continuous(continuous)
        if discrete is not None:
            self.add_discrete(discrete)

    def add_continuous(self, continuous: ArrayLike) -> None:
        self.continuous = np.asarray(continuous, np.float32)
        if self.discrete is None:
            self.discrete = np.zeros((len(self.continuous), 0), np.int32)

    def add_discrete(self, discrete: ArrayLike) -> None:
        self.discrete = np.asarray(discrete).astype(np.int32)
        if self.continuous is None:
            self.continuous = np.zeros((len(self.discrete), 0), np.float32)


class ActionSpec(NamedTuple):
    """How many continuous actions a behavior has, and the size of each discrete branch."""

    continuous_size: int
    discrete_branches: tuple[int, ...]

    @property
    def discrete_size(self) -> int:
        return len(self.discrete_branches)

    def is_discrete(self) -> bool:
        return bool(self.discrete_branches) and not self.continuous_size

    def is_continuous(self) -> bool:
        return bool(self.continuous_size) and not self.discrete_branches

    def empty_action(self, n_agents: int) -> ActionTuple:
        sizes = (self.continuous_size, self.discrete_size)
        return ActionTuple(*(np.zeros((n_agents, size)) for size in sizes))

    def random_action(self, n_agents: int) -> ActionTuple:
        """Draw uniform actions from NumPy's global generator, which scripts can seed."""
        continuous = np.random.uniform(-1, 1, (n_agents, self.continuous_size))
        fractions = np.random.random((n_agents, self.discrete_size))
        return ActionTuple(continuous, fractions * self.discrete_branches)

    @staticmethod
    def create_continuous(continuous_size: int) -> "ActionSpec":
        return ActionSpec(continuous_size, ())

    @staticmethod
    def create_discrete(discrete_branches: tuple[int, ...]) -> "ActionSpec":
        return ActionSpec(0, discrete_branches)

    @staticmethod
    def create_hybrid(continuous_size: int, discrete_branches: tuple[int, ...]) -> "ActionSpec":
        return ActionSpec(continuous_size, discrete_branches)


class BehaviorSpec(NamedTuple):
    """What the agents of one behavior see and do."""

    observation_specs: list[ObservationSpec]
    action_spec: ActionSpec


class BehaviorMapping(dict[BehaviorName, BehaviorSpec]):
    """The spec of each behavior, by its name."""


class DecisionStep(NamedTuple):
    """One agent's request for a decision."""

    obs: list[Array]
    reward: float
    agent_id: AgentId
    action_mask: list[Array] | None
    group_id: GroupId
    group_reward: float


class TerminalStep(NamedTuple):
    """One agent's report that its episode has ended."""

    obs: list[Array]
    reward: float
    interrupted: bool
    agent_id: AgentId
    group_id: GroupId
    group_reward: float


class _Steps(Mapping[AgentId, Row]):
    """A batch of agents' steps, stored as columns. Indexing by an agent's id gives its row."""

    agent_id: Array
    _row: ClassVar[Any]

    @cached_property
    def agent_id_to_index(self) -> dict[AgentId, int]:
        return {agent: index for index, agent in enumerate(self.agent_id.tolist())}

    def __len__(self) -> int:
        return len(self.agent_id)

    def __iter__(self) -> Iterator[AgentId]:
        return iter(self.agent_id)

    def __getitem__(self, agent_id: AgentId) -> Row:
        index = self.agent_id_to_index[agent_id]

        def pick(column: Any) -> Any:
            if isinstance(column, list):
                return [part[index] for part in column]
            return None if column is None else column[index]

        make: Callable[..., Row] = self._row
        return make(*(pick(getattr(self, name)) for name in self._row._fields))

    @classmethod
    def empty(cls, spec: BehaviorSpec) -> Self:
        kinds = {"reward": np.float32, "group_reward": np.float32, "interrupted": np.bool_}
        columns: dict[str, Any] = {x: np.zeros(0, kinds.get(x, np.int32)) for x in cls._row._fields}
        columns["obs"] = [np.zeros((0, *x.shape), np.float32) for x in spec.observation_specs]
        if "action_mask" in columns:
            columns["action_mask"] = None
        return cls(**columns)


@dataclass(eq=False)
class DecisionSteps(_Steps[DecisionStep]):
    """A behavior's agents that ask for a decision, with a row for each.

    `action_mask` has (n, size) for each branch, and is true where a choice is forbidden.
    """

    obs: list[Array]
    reward: Array
    agent_id: Array
    action_mask: list[Array] | None
    group_id: Array
    group_reward: Array
    _row = DecisionStep


@dataclass(eq=False)
class TerminalSteps(_Steps[TerminalStep]):
    """A behavior's agents whose episodes have ended, with a row for each."""

    obs: list[Array]
    reward: Array
    interrupted: Array
    agent_id: Array
    group_id: Array
    group_reward: Array
    _row = TerminalStep


class BaseEnv(ABC):
    """A game that a script steps, reading and answering each behavior by its name."""

    @property
    @abstractmethod
    def behavior_specs(self) -> BehaviorMapping:
        """The specs, by `Name?team=N`. A behavior is added when its first agent reports."""

    @abstractmethod
    def reset(self) -> None: ...

    @abstractmethod
    def step(self) -> None:
        """Send the actions that were set, with zeros for the others, and wait for the game."""

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def get_steps(self, behavior_name: BehaviorName) -> tuple[DecisionSteps, TerminalSteps]: ...

    @abstractmethod
    def set_actions(self, behavior_name: BehaviorName, action: ActionTuple) -> None:
        """Set a behavior's actions, with a row for each agent in its `DecisionSteps`."""

    @abstractmethod
    def set_action_for_agent(
        self, behavior_name: BehaviorName, agent_id: AgentId, action: ActionTuple
    ) -> None: ...
