"""PettingZoo's parallel interface."""

from collections.abc import Mapping
from typing import Any

from pettingzoo import ParallelEnv

from rollick.mlagents_envs.envs.unity_pettingzoo_base_env import UnityPettingzooBaseEnv


class UnityParallelEnv(UnityPettingzooBaseEnv, ParallelEnv):  # type: ignore[misc]
    """A game in which all agents act at once. `agents` are those that have asked for a decision."""

    def reset(self, *arguments: Any, **keywords: Any) -> Any:
        super().reset(*arguments, **keywords)
        return (self._observations, self.infos) if self._is_gymnasium else self._observations

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        for agent, action in actions.items():
            self._set_action(agent, action)
        self._advance()
        self.agents = sorted(self._deciding)
        return self._observations, self.rewards, *self._endings, self.infos
