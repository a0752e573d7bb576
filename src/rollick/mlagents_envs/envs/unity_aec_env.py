"""PettingZoo's turn-based interface."""

import itertools
from collections.abc import Iterator
from typing import Any

from pettingzoo import AECEnv

from rollick.mlagents_envs.envs.unity_pettingzoo_base_env import UnityPettingzooBaseEnv


class UnityAECEnv(UnityPettingzooBaseEnv, AECEnv):  # type: ignore[misc]
    """A game whose agents act in the order of their reports. It steps once all have acted."""

    _turn = 0

    @property
    def agent_selection(self) -> str:
        return list(self._observations)[self._turn]

    def agent_iter(self, max_iter: int = 2**63 - 1) -> Iterator[str]:
        return (self.agent_selection for _ in itertools.repeat(None, max_iter))

    def reset(self, *arguments: Any, **keywords: Any) -> None:
        self._turn = 0
        super().reset(*arguments, **keywords)

    def step(self, action: Any) -> None:
        self._set_action(self.agent_selection, action)
        self._turn = (self._turn + 1) % len(self.agents)
        if not self._turn:
            self._advance()

    def observe(self, agent_id: str) -> tuple[Any, ...]:
        columns = (self._observations, self.rewards, *self._endings, self.infos)
        return tuple(column[agent_id] for column in columns)

    def last(self, observe: bool = True) -> tuple[Any, ...]:
        seen, *outcome = self.observe(self.agent_selection)
        return seen if observe else None, *outcome
