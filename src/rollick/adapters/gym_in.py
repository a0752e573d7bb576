"""A Gymnasium vector environment, as one of Rollick's."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import iterate

from rollick.adapters.recorded import RecordedEnvironment
from rollick.adapters.spaces_in import MASK, SpaceAdapter
from rollick.adapters.spaces_out import batched
from rollick.core.records import Record
from rollick.core.steps import Actions, Team


class GymnasiumEnvironment(RecordedEnvironment):
    """Plays a vector environment, in any of Gymnasium's three autoreset modes."""

    def __init__(self, name: str, vector: VectorEnv[Any, Any, Any], seed: int) -> None:
        super().__init__()
        self._team, self._vector = Team(name), vector
        self._seed: int | None = seed
        self._mode = AutoresetMode(vector.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._adapter = SpaceAdapter(vector.single_observation_space, vector.single_action_space)
        zeros = Actions.zeros(1, self._adapter.spec.actions)
        idle = self._adapter.action(zeros.continuous[0], zeros.discrete[0])
        self._actions, self._asked = [idle] * vector.num_envs, list[int]()

    def reset(self) -> None:
        self.records.forget()
        (observations, infos), self._seed = self._vector.reset(seed=self._seed), None
        count = self._vector.num_envs
        self._ask(range(count), observations, infos, np.zeros(count))

    def send(self, actions: Mapping[Team, Actions]) -> None:
        vector, space = self._vector, self._vector.single_action_space
        for agent, *action in zip(self._asked, *actions.get(self._team, ()), strict=True):
            self._actions[agent] = self._adapter.action(*action)
        batch = batched(space, self._actions)
        observations, rewards, terminated, truncated, infos = vector.step(batch)
        over, going_on = terminated | truncated, list(range(vector.num_envs))
        if over.any():
            last = infos.get("final_obs", list(iterate(vector.observation_space, observations)))
            for agent in np.flatnonzero(over).tolist():
                record = self._record(agent, last[agent], {}, rewards[agent])
                self.records.add(
                    self._team, record._replace(done=True, interrupted=not terminated[agent])
                )
            if self._mode == AutoresetMode.NEXT_STEP:
                going_on = np.flatnonzero(~over).tolist()
            elif self._mode == AutoresetMode.DISABLED:
                observations, fresh = vector.reset(options={"reset_mask": over})
                if MASK in infos:
                    infos[MASK][over] = fresh[MASK][over]
        self._ask(going_on, observations, infos, rewards * ~over)

    def close(self) -> None:
        self._vector.close()

    def _ask(self, agents: Any, observations: Any, infos: Mapping[str, Any], rewards: Any) -> None:
        self._asked = list(agents)
        seen = list(iterate(self._vector.observation_space, observations))
        for agent in self._asked:
            info = {MASK: infos[MASK][agent]} if MASK in infos else {}
            self.records.add(self._team, self._record(agent, seen[agent], info, rewards[agent]))

    def _record(self, agent: int, seen: Any, info: Mapping[str, Any], reward: float) -> Record:
        adapter = self._adapter
        allowed = adapter.allowed(seen, info)
        return Record(agent, adapter.spec, adapter.observations(seen), allowed, reward)
