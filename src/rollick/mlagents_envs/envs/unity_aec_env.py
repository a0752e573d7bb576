"""PettingZoo 1.15's turn-based interface. The game steps once every agent has acted."""

import itertools
from collections.abc import Iterator
from typing import Any

from rollick.mlagents_envs.envs.unity_pettingzoo_base_env import UnityPettingzooBaseEnv


class UnityAECEnv(UnityPettingzooBaseEnv):
    _turn = 0

    @property
    def agent_selection(self) -> str:
        return self.agents[self._turn]

    def agent_iter(self, max_iter: int = 2**63 - 1) -> Iterator[str]:
        return (self.agent_selection for _ in itertools.repeat(None, max_iter))

    def reset(self) -> None:
        self._turn = 0
        super().reset()

    def step(self, action: Any) -> None:
        self._set_action(self.agent_selection, action)
        self._turn = (self._turn + 1) % len(self.agents)
        if not self._turn:
            self._advance()

    def observe(self, agent_id: str) -> tuple[Any, float, bool, dict[str, Any]]:
        seen = self._observations[agent_id]
        return seen, self.rewards[agent_id], self.dones[agent_id], self.infos[agent_id]

    def last(self, observe: bool = True) -> tuple[Any, float, bool, dict[str, Any]]:
        seen, reward, done, info = self.observe(self.agent_selection)
        return seen if observe else None, reward, done, info
