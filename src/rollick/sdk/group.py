"""Agents that win or lose together."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

from rollick.core.errors import GameError

_ids = itertools.count(1)


class Member(Protocol):
    """What a group needs of an agent."""

    group: "Group | None"
    _group_reward: float


class Group:
    """Agents that share a reward, for `auto` or `poca`. A removed agent leaves its group."""

    def __init__(self, agents: Iterable[Member] = ()) -> None:
        self.id = next(_ids)
        self._members: list[Member] = []
        for agent in agents:
            self.add(agent)

    def __iter__(self) -> Iterator[Any]:
        return iter(list(self._members))

    def add(self, agent: Member) -> None:
        """Add an agent, which may be in no other group."""
        if agent.group not in (None, self):
            raise GameError("An agent can be in one group only. Remove it from the other first.")
        if not agent.group:
            agent.group = self
            self._members.append(agent)

    def remove(self, agent: Member) -> None:
        """Take an agent out of the group, and leave it in the game."""
        self._members.remove(agent)
        agent.group = None

    def add_reward(self, reward: float) -> None:
        """Add to the group's reward, which every member gets."""
        for agent in self:
            agent._group_reward += _checked(reward)

    def set_reward(self, reward: float) -> None:
        """Replace the group's reward since each member's last decision."""
        for agent in self:
            agent._group_reward = _checked(reward)

    def end_episode(self) -> None:
        """End every member's episode."""
        for agent in self:
            agent.end_episode()

    def interrupt_episode(self) -> None:
        """Cut every member's episode short, as a time limit does."""
        for agent in self:
            agent.interrupt_episode()


def _checked(reward: float) -> float:
    if not math.isfinite(reward):
        raise GameError(f"A group got a reward of {reward}.")
    return reward
