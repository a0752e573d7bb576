"""Agents that win or lose together."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

from rollick.core.errors import GameError

_ids = itertools.count(1)


class Member(Protocol):
    group: "Group | None"
    _group_reward: float


class Group:
    """Agents that share a reward, for `trainer_type: poca`. A removed agent leaves its group."""

    def __init__(self, agents: Iterable[Member] = ()) -> None:
        self.id = next(_ids)
        self._members: list[Member] = []
        for agent in agents:
            self.add(agent)

    def __iter__(self) -> Iterator[Any]:
        return iter(list(self._members))

    def add(self, agent: Member) -> None:
        if agent.group not in (None, self):
            raise GameError("An agent can be in one group only. Remove it from the other first.")
        if not agent.group:
            agent.group = self
            self._members.append(agent)

    def remove(self, agent: Member) -> None:
        self._members.remove(agent)
        agent.group = None

    def add_reward(self, reward: float) -> None:
        for agent in self:
            agent._group_reward += _checked(reward)

    def set_reward(self, reward: float) -> None:
        for agent in self:
            agent._group_reward = _checked(reward)

    def end_episode(self) -> None:
        for agent in self:
            agent.end_episode()

    def interrupt_episode(self) -> None:
        for agent in self:
            agent.interrupt_episode()


def _checked(reward: float) -> float:
    if not math.isfinite(reward):
        raise GameError(f"A group got a reward of {reward}.")
    return reward
