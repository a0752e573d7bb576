"""What passes to and from an environment: columns, with a row for each agent that reported."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rollick.core.specs import ActionSpec, BehaviorSpec

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating]
Ints: TypeAlias = NDArray[np.integer]
Flags: TypeAlias = NDArray[np.bool_]


class Team(NamedTuple):
    """The agents of one behavior that have the same team id."""

    behavior: str
    number: int = 0


@dataclass(frozen=True, slots=True)
class Reports:
    """The columns that decisions and endings share, for n agents.

    Attributes:
        slots: (n,) small numbers, each held by one of a behavior's agents for one episode.
        agents: (n,) tell a behavior's agents apart, and stay the same from episode to episode.
        observations: (n, *shape) for each sensor.
        reward: (n,) gathered since the agent's previous report.
        group_reward: (n,) likewise.
        group: (n,) equal for groupmates, who are of one team, and 0 for an agent without a group.
    """

    slots: Ints
    agents: Ints
    observations: tuple[Array, ...]
    reward: Floats
    group_reward: Floats
    group: Ints


@dataclass(frozen=True, slots=True)
class Decisions(Reports):
    """Agents that wait for an action.

    Attributes:
        first: (n,) starts an episode. One that was still open in the slot has been abandoned.
        allowed: (n, choices) the discrete choices that the agent may take.
    """

    first: Flags
    allowed: Flags


@dataclass(frozen=True, slots=True)
class Endings(Reports):
    """Agents whose episode is over. Each has decided at least once.

    Attributes:
        interrupted: (n,) was cut short, as by a time limit, and did not come to its own end.
    """

    interrupted: Flags


@dataclass(frozen=True, slots=True)
class Step:
    """One team's reports. A slot that stands in both parts decided first, and then ended."""

    spec: BehaviorSpec
    decisions: Decisions | None
    endings: Endings | None

    def idle_actions(self) -> "Actions":
        """Give an action of zeros for each of its decisions."""
        count = len(self.decisions.slots) if self.decisions else 0
        return Actions.zeros(count, self.spec.actions)


class Record(NamedTuple):
    """One agent's row of `Decisions` or, if it is `done`, of `Endings`."""

    id: int
    spec: BehaviorSpec
    observations: tuple[Array, ...]
    allowed: Flags
    reward: float
    done: bool = False
    interrupted: bool = False
    group: int = 0
    group_reward: float = 0


class Actions(NamedTuple):
    """The answer to `Decisions`: (n, continuous) in -1..1, and (n, branches) chosen indices."""

    continuous: Floats
    discrete: Ints

    def rows(self, chosen: Ints | slice) -> "Actions":
        return Actions(self.continuous[chosen], self.discrete[chosen])

    @classmethod
    def zeros(cls, count: int, spec: ActionSpec) -> Self:
        continuous = np.zeros((count, spec.continuous), np.float32)
        return cls(continuous, np.zeros((count, len(spec.branches)), np.int64))
