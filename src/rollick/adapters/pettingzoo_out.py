"""Any game, as a PettingZoo environment. A group's reward is added to each member's own."""

from collections.abc import Mapping
from typing import Any

from gymnasium import Space
from pettingzoo import ParallelEnv

from rollick.adapters import spaces_out
from rollick.adapters.session import AgentKey, Session
from rollick.core.steps import Record


class PettingZooEnv(ParallelEnv):  # type: ignore[misc]
    """A game as a PettingZoo `ParallelEnv`. An agent plays one episode between resets.

    An agent that has not asked for a decision keeps its observation, and `decides` in its info is
    false. Agents that the game spawns join `possible_agents` when they appear.
    """

    def __init__(self, session: Session) -> None:
        self.metadata, self.render_mode = {"name": "rollick", "render_modes": []}, None
        self.possible_agents: list[str] = []
        self.observation_spaces: dict[str, Space[Any]] = {}
        self.action_spaces: dict[str, Space[Any]] = {}
        self._session = session
        self._keys: dict[str, AgentKey] = {}
        # If any agent's observation is a Dict, all are.
        self._named = any(len(record.spec.sensors) > 1 for _, record in session.reset())
        self.reset()

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        self._latest: dict[str, Record] = {}
        self._out: set[str] = set()
        observations, *_, infos = self._take(self._session.reset(seed))
        return observations, infos

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        chosen = {self._keys[name]: action for name, action in actions.items()}
        return self._take(self._session.step(chosen))

    def close(self) -> None:
        self._session.close()

    def _take(self, records: list[tuple[AgentKey, Record]]) -> tuple[dict[str, Any], ...]:
        latest = self._latest
        rewards = dict.fromkeys(latest, 0.0)
        asking: set[str] = set()
        for key, record in records:
            if (name := str(key)) not in self._out:
                self._register(name, key, record)
                latest[name] = record
                rewards[name] = rewards.get(name, 0) + record.reward + record.group_reward
                if record.done:
                    self._out.add(name)
                else:
                    asking.add(name)
        self._latest = {name: record for name, record in latest.items() if not record.done}
        self.agents = list(self._latest)
        return (
            {name: spaces_out.observation(record, self._named) for name, record in latest.items()},
            rewards,
            {name: record.done and not record.interrupted for name, record in latest.items()},
            {name: record.interrupted for name, record in latest.items()},
            {
                name: spaces_out.info(record)
                | {"decides": name in asking, "team": self._keys[name].team.number}
                for name, record in latest.items()
            },
        )

    def _register(self, name: str, key: AgentKey, record: Record) -> None:
        if name not in self._keys:
            self.possible_agents.append(name)
            self.observation_spaces[name] = spaces_out.observation_space(record.spec, self._named)
            self.action_spaces[name] = spaces_out.action_space(record.spec.actions)
        self._keys[name] = key
