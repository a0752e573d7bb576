"""Agents that win or lose together."""

import itertools
import math
from collections.abc import Iterable, Iterator

from rollick.core.errors import GameError
from rollick.sdk.agent import Agent

_ids = itertools.count(1)


class Group:
    """Train its agents with `trainer_type: poca`. One that is removed from the game leaves it."""

    def __init__(self, agents: Iterable[Agent] = ()) -> None:
        self.id = next(_ids)
        self._members: list[Agent] = []
        for agent in agents:
            self.add(agent)

    def __iter__(self) -> Iterator[Agent]:
        return iter(list(self._members))

    def add(self, agent: Agent) -> None:
        if agent.group not in (None, self):
            raise GameError("An agent can be in one group only. Remove it from the other first.")
        if not agent.group:
            agent.group = self
            self._members.append(agent)

    def remove(self, agent: Agent) -> None:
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
