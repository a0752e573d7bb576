"""PettingZoo 1.15's parallel interface, in which all agents act at once."""

from collections.abc import Mapping
from typing import Any

from rollick.mlagents_envs.envs.unity_pettingzoo_base_env import UnityPettingzooBaseEnv


class UnityParallelEnv(UnityPettingzooBaseEnv):
    def reset(self) -> dict[str, Any]:
        super().reset()
        return self._observations

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        for agent, action in actions.items():
            self._set_action(agent, action)
        self._advance()
        return self._observations, self.rewards, self.dones, self.infos
