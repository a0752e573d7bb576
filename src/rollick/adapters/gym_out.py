"""Any game, as a Gymnasium environment. A group's reward is added to the agent's own."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space, iterate

from rollick.adapters import spaces_out
from rollick.adapters.session import AgentKey, Session
from rollick.core.errors import GameError
from rollick.core.steps import Record


class GymVectorEnv(VectorEnv[Any, Any, Any]):
    """A game as a Gymnasium `VectorEnv`, with a sub-environment for each agent at its start.

    It autoresets in the same step. A step lasts until every agent needs a decision, and one that
    needs it sooner repeats its action.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        first = dict(session.reset())
        if len({agent.team.behavior for agent in first}) > 1:
            session.close()
            raise GameError("This game has several behaviors. Use `rollick.pettingzoo_env`.")
        spec = next(iter(first.values())).spec
        self._agents = sorted(first)
        self.num_envs = len(first)
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP}
        self.single_observation_space = spaces_out.observation_space(spec)
        self.single_action_space = spaces_out.action_space(spec.actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        observations, *_, infos = self._until_all_ask(self._session.reset(seed))
        return observations, infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        chosen = zip(self._agents, iterate(self.action_space, actions), strict=True)
        return self._until_all_ask(self._session.step(dict(chosen)))

    def close_extras(self, **options: Any) -> None:
        self._session.close()

    def _until_all_ask(
        self, records: list[tuple[AgentKey, Record]]
    ) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        rewards = np.zeros(self.num_envs)
        indices = {agent: index for index, agent in enumerate(self._agents)}
        asking: dict[int, Record] = {}
        ended: dict[int, Record] = {}
        while True:
            for agent, record in records:
                if (index := indices.get(agent)) is None:
                    raise GameError("This game's agents come and go. Use `rollick.pettingzoo_env`.")
                if index not in ended:
                    rewards[index] += record.reward + record.group_reward
                if record.done:
                    ended.setdefault(index, record)
                    asking.pop(index, None)
                else:
                    asking[index] = record
            if len(asking) == self.num_envs:
                break
            records = self._session.step({})

        terminated, truncated = np.zeros((2, self.num_envs), np.bool_)
        infos: dict[str, Any] = {}
        for index, record in asking.items():
            self._add_info(infos, spaces_out.info(record), index)
        for index, record in ended.items():
            terminated[index], truncated[index] = not record.interrupted, record.interrupted
            final = {"final_obs": spaces_out.observation(record), "final_info": {}}
            self._add_info(infos, final, index)
        space = self.single_observation_space
        seen = [spaces_out.observation(asking[index]) for index in range(self.num_envs)]
        batch = spaces_out.batched(space, seen)
        return batch, rewards, terminated, truncated, infos


class GymEnv(gymnasium.Env[Any, Any]):
    """A game with one agent, as a Gymnasium `Env`."""

    def __init__(self, session: Session) -> None:
        self._vector = vector = GymVectorEnv(session)
        if vector.num_envs > 1:
            vector.close()
            raise GameError(
                f"This game has {vector.num_envs} agents. Use `rollick.gym_vector_env`, or "
                "`rollick.pettingzoo_env`."
            )
        self.observation_space = vector.single_observation_space
        self.action_space = vector.single_action_space
        self._next_start: tuple[Any, dict[str, Any]] | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Reset the game, unless an episode has just ended: it has then begun the next itself."""
        super().reset(seed=seed)
        start, self._next_start = self._next_start, None
        return start if start and seed is None else self._only(*self._vector.reset(seed=seed))

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        batch = spaces_out.batched(self.action_space, [action])
        observations, (reward,), (terminated,), (truncated,), infos = self._vector.step(batch)
        seen, info = self._only(observations, infos)
        self._next_start = None
        if terminated or truncated:
            self._next_start = seen, info
            seen = infos["final_obs"][0]
        return seen, float(reward), bool(terminated), bool(truncated), dict(info)

    def close(self) -> None:
        self._vector.close()

    def _only(self, observations: Any, infos: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
        (seen,) = iterate(self._vector.observation_space, observations)
        return seen, {key: infos[key][0] for key in infos.keys() & {"action_mask"}}
