"""The base of the two PettingZoo wrappers. New code should use `rollick.pettingzoo_env`."""

from contextlib import suppress
from typing import Any

import numpy as np
from gymnasium import spaces

from rollick.adapters.spaces_out import action_space, as_actions
from rollick.core.specs import ActionSpec
from rollick.mlagents_envs.base_env import ActionTuple, BehaviorSpec, DecisionStep, TerminalStep
from rollick.mlagents_envs.environment import UnityEnvironment
from rollick.mlagents_envs.exception import UnityEnvironmentException

_ID = "?agent_id="
_NOT_GIVEN = object()


class UnityPettingzooBaseEnv:
    """What the wrappers share: agents by name, with their spaces and their latest reports.

    They have PettingZoo 1.15's interface, with one flag for an episode's end. With `gymnasium_api`,
    or once `reset` is given a seed or options, they have today's, with two.

    An agent whose episode has ended is reported as done, even if it has already asked again.
    An action for a done agent is ignored, so its next episode starts with an action of zeros.
    """

    def __init__(
        self,
        env: UnityEnvironment,
        seed: int | None = None,
        metadata: dict[str, Any] | None = None,
        *,
        gymnasium_api: bool = False,
    ) -> None:
        self._env, self._seed, self._is_gymnasium = env, seed, gymnasium_api
        self.metadata, self.render_mode = metadata or {}, None
        self.side_channel = {type(x).__name__: x for x in env.side_channels.by_id.values()}
        self.observation_spaces: dict[str, spaces.Space[Any]] = {}
        self.action_spaces: dict[str, spaces.Space[Any]] = {}
        self.reset()

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def seed(self, seed: int | None = None) -> None:
        self._seed = seed
        for space in self.action_spaces.values():
            space.seed(seed)

    def reset(self, seed: Any = _NOT_GIVEN, options: Any = _NOT_GIVEN) -> Any:
        """Start every agent's episode. `seed` seeds the action spaces, and not the running game."""
        if seed is not _NOT_GIVEN or options is not _NOT_GIVEN:
            self._is_gymnasium = True
        if seed not in (_NOT_GIVEN, None):
            self.seed(seed)
        self._env.reset()
        self._read()

    def render(self, mode: str = "human") -> None:
        """Do nothing, since the game draws its own window."""

    def state(self) -> None:
        """Return None, since a Unity game reports no global state."""

    def close(self) -> None:
        with suppress(UnityEnvironmentException):  # PettingZoo allows a second `close`.
            self._env.close()

    def _advance(self) -> None:
        self._env.step()
        self._read()

    def _set_action(self, agent: str, action: Any) -> None:
        if not self.dones[agent]:
            behavior, _, number = agent.rpartition(_ID)
            spec = ActionSpec(*self._env.behavior_specs[behavior].action_spec)
            chosen = as_actions([agent], {agent: action}, spec)
            self._env.set_action_for_agent(behavior, int(number), ActionTuple(*chosen))

    def _read(self) -> None:
        steps: dict[str, DecisionStep | TerminalStep] = {}
        self._deciding: list[str] = []
        for behavior, spec in self._env.behavior_specs.items():
            for some in self._env.get_steps(behavior):
                for number in some:
                    steps[name := f"{behavior}{_ID}{number}"] = some[number]
                    self._register(name, spec)
                    if isinstance(steps[name], DecisionStep):
                        self._deciding.append(name)
        self.agents = sorted(steps)
        self.possible_agents = sorted(self.action_spaces)
        self.rewards = {name: step.reward for name, step in steps.items()}
        self.dones = {name: isinstance(step, TerminalStep) for name, step in steps.items()}
        self.infos = {name: _info(name, step) for name, step in steps.items()}
        self.truncations = {x: bool(info.get("interrupted")) for x, info in self.infos.items()}
        self.terminations = {x: self.dones[x] and not self.truncations[x] for x in steps}
        self._endings = (
            (self.terminations, self.truncations) if self._is_gymnasium else (self.dones,)
        )
        self._observations = {name: _observation(step) for name, step in steps.items()}

    def _register(self, name: str, spec: BehaviorSpec) -> None:
        if name not in self.action_spaces:
            boxes = [
                spaces.Box(-np.inf, np.inf, x.shape, np.float32) for x in spec.observation_specs
            ]
            self.observation_spaces[name] = spaces.Tuple(boxes) if len(boxes) > 1 else boxes[0]
            self.action_spaces[name] = action_space(ActionSpec(*spec.action_spec))
            self.action_spaces[name].seed(self._seed)


def _observation(step: DecisionStep | TerminalStep) -> Any:
    if isinstance(step, DecisionStep) and step.action_mask:
        return {"observation": step.obs, "action_mask": step.action_mask}
    return step.obs if len(step.obs) > 1 else step.obs[0]


def _info(name: str, step: DecisionStep | TerminalStep) -> dict[str, Any]:
    wanted = step._asdict().keys() & {"group_id", "group_reward", "interrupted"}
    return {"behavior_name": name.rpartition(_ID)[0]} | {key: getattr(step, key) for key in wanted}
