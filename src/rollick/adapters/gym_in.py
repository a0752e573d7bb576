"""A Gymnasium vector environment, as a Rollick `Environment`."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv
from gymnasium.vector.utils import iterate

from rollick.adapters.spaces_in import MASK, Space, SpaceAdapter, is_unbounded
from rollick.adapters.spaces_out import batched
from rollick.core.environment import InThisProcess
from rollick.core.parameters import Parameters
from rollick.core.reports.records import Records
from rollick.core.steps import Actions, Record, Step, Team

_MASK_METHOD = "action_masks"
"""The method with which a game for Stable-Baselines3's MaskablePPO gives its mask."""


class GymnasiumEnvironment(InThisProcess):
    """Plays a vector environment, in any of Gymnasium's three autoreset modes."""

    def __init__(self, name: str, vector: VectorEnv[Any, Any, Any], seed: int) -> None:
        self.parameters = Parameters()  # The game has no way to read them.
        self._records = Records()
        self._team, self._vector = Team(name), vector
        self._seed: int | None = seed
        self._mode = AutoresetMode(vector.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._adapter = SpaceAdapter(vector.single_observation_space, _action_space(vector))
        self._has_mask_method = isinstance(
            vector.unwrapped, SyncVectorEnv | AsyncVectorEnv
        ) and all(vector.unwrapped.call("has_wrapper_attr", _MASK_METHOD))
        zeros = Actions.zeros(1, self._adapter.spec.actions)
        idle = self._adapter.action(zeros.continuous[0], zeros.discrete[0])
        self._actions = [idle] * vector.num_envs
        self._asked: list[int] = []

    def reset(self) -> None:
        self._records.forget()
        observations, infos = self._vector.reset(seed=self._seed)
        self._seed = None
        count = self._vector.num_envs
        self._ask(range(count), observations, _masks_in(infos, count), np.zeros(count))

    def receive(self) -> dict[Team, Step]:
        return self._records.take()

    def send(self, actions: Mapping[Team, Actions]) -> None:
        vector, space = self._vector, self._vector.single_action_space
        for agent, *action in zip(self._asked, *actions.get(self._team, ()), strict=True):
            self._actions[agent] = self._adapter.action(*action)
        batch = batched(space, self._actions)
        observations, rewards, terminated, truncated, infos = vector.step(batch)
        over = terminated | truncated
        going_on = list(range(vector.num_envs))
        masks = _masks_in(infos, len(over))
        if over.any():
            last = infos.get("final_obs", list(iterate(vector.observation_space, observations)))
            for agent in np.flatnonzero(over).tolist():
                record = self._record(agent, last[agent], None, rewards[agent])
                self._records.add(
                    self._team, record._replace(done=True, interrupted=not terminated[agent])
                )
            if self._mode == AutoresetMode.NEXT_STEP:
                going_on = np.flatnonzero(~over).tolist()
            elif self._mode == AutoresetMode.DISABLED:
                observations, fresh = vector.reset(options={"reset_mask": over})
                for agent in np.flatnonzero(over).tolist():
                    masks[agent] = _row(fresh, MASK, agent)
        self._ask(going_on, observations, masks, rewards * ~over)

    def close(self) -> None:
        self._vector.close()

    def _ask(self, agents: Any, observations: Any, masks: Sequence[Any], rewards: Any) -> None:
        self._asked = list(agents)
        seen = list(iterate(self._vector.observation_space, observations))
        if self._has_mask_method and self._asked:
            masks = self._vector.unwrapped.call(_MASK_METHOD)  # type: ignore[attr-defined]
        for agent in self._asked:
            record = self._record(agent, seen[agent], masks[agent], rewards[agent])
            self._records.add(self._team, record)

    def _record(self, agent: int, seen: Any, mask: Any, reward: float) -> Record:
        adapter = self._adapter
        allowed = adapter.allowed(seen, {MASK: mask})
        return Record(agent, adapter.spec, adapter.observations(seen), allowed, reward)


def _masks_in(infos: Mapping[str, Any], count: int) -> list[Any]:
    return [_row(infos, MASK, agent) for agent in range(count)]


def _row(infos: Mapping[str, Any], key: str, agent: int) -> Any:
    """Give one game's value from a vector's infos, where `_key` flags the games that gave one."""
    given = infos.get(f"_{key}")
    if key not in infos or (given is not None and not given[agent]):
        return None
    if not isinstance(values := infos[key], Mapping):
        return values[agent]
    flags = {f"_{part}" for part in values}
    return {part: _row(values, part, agent) for part in values if part not in flags}


def _action_space(vector: VectorEnv[Any, Any, Any]) -> Space:
    """Give one game's actions. `ClipAction` shows them unbounded, so look for its bounds inside."""
    space, game = vector.single_action_space, getattr(vector.unwrapped, "envs", [None])[0]
    while is_unbounded(space) and isinstance(game, gymnasium.Wrapper):
        if isinstance(game, gymnasium.wrappers.ClipAction):
            return game.env.action_space
        game = game.env
    return space
