"""One agent, with the old Gym's `reset` and `step`. New code wants `rollick.gym_env`."""

import itertools
import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from rollick.core.steps import Array
from rollick.mlagents_envs.base_env import ActionTuple, BaseEnv, DecisionSteps, TerminalSteps
from rollick.mlagents_envs.exception import UnityException

logger = logging.getLogger(__name__)


class UnityGymException(UnityException):
    """The game does not suit this wrapper, or it was stepped past an episode's end."""


class ActionFlattener:
    """Several branches as one, in which the last changes fastest."""

    def __init__(self, branched_action_space: Sequence[int]) -> None:
        choices = itertools.product(*map(range, branched_action_space))
        self.action_lookup = dict(enumerate(map(list, choices)))
        self.action_space = spaces.Discrete(len(self.action_lookup))

    def lookup_action(self, action: int) -> list[int]:
        return self.action_lookup[int(action)]


class UnityToGymWrapper:
    """It observes the first picture or else all vectors joined; with `allow_multiple_obs`, both."""

    reward_range = (-np.inf, np.inf)

    def __init__(
        self,
        unity_env: BaseEnv,
        uint8_visual: bool = False,
        flatten_branched: bool = False,
        allow_multiple_obs: bool = False,
        action_space_seed: int | None = None,
    ) -> None:
        self._env, self.uint8_visual, self._gives_all = unity_env, uint8_visual, allow_multiple_obs
        self.metadata, self.visual_obs, self.game_over = (
            {"render_modes": ["rgb_array"]},
            None,
            False,
        )
        unity_env.reset()
        if len(unity_env.behavior_specs) != 1:
            raise UnityGymException("This wrapper needs a game with one behavior.")
        ((self.name, self.group_spec),) = unity_env.behavior_specs.items()

        continuous, branches = actions = self.group_spec.action_spec
        if not (actions.is_continuous() or actions.is_discrete()):
            raise UnityGymException("This wrapper cannot mix continuous and discrete actions.")
        self._flattener = (
            ActionFlattener(branches)
            if branches and (flatten_branched or not branches[1:])
            else None
        )
        self.action_space: spaces.Space[Any] = spaces.Box(-1, 1, (continuous,), np.float32)
        if branches:
            flat = self._flattener
            self.action_space = flat.action_space if flat else spaces.MultiDiscrete(list(branches))
        self.action_space.seed(action_space_seed)

        boxes = [_box(seen) for seen in self._observations(self._steps())]
        self.observation_space = spaces.Tuple(boxes) if allow_multiple_obs else boxes[0]

    def reset(self) -> Any:
        self._env.reset()
        return self._result()[0]

    def step(self, action: Any) -> tuple[Any, float, bool, dict[str, Any]]:
        if self.game_over:
            raise UnityGymException("The episode is over. Call `reset` first.")
        row = np.reshape(
            self._flattener.lookup_action(action) if self._flattener else action, (1, -1)
        )
        kind = "continuous" if self.group_spec.action_spec.is_continuous() else "discrete"
        self._env.set_actions(self.name, ActionTuple(**{kind: row}))
        self._env.step()
        return self._result()

    def render(self, mode: str = "rgb_array") -> Array | None:
        return self.visual_obs

    def seed(self, seed: Any = None) -> None:
        logger.warning("A running game cannot be seeded. Give `UnityEnvironment` the seed.")

    def close(self) -> None:
        self._env.close()

    def _steps(self) -> DecisionSteps | TerminalSteps:
        decisions, terminals = self._env.get_steps(self.name)
        if max(len(decisions), len(terminals)) > 1:
            raise UnityGymException("This wrapper needs a game with one agent.")
        return terminals or decisions

    def _result(self) -> tuple[Any, float, bool, dict[str, Any]]:
        steps = self._steps()
        seen, self.game_over = self._observations(steps), isinstance(steps, TerminalSteps)
        return (
            seen if self._gives_all else seen[0],
            steps.reward[0],
            self.game_over,
            {"step": steps},
        )

    def _observations(self, steps: DecisionSteps | TerminalSteps) -> list[Array]:
        pictures, vectors = ([x[0] for x in steps.obs if x[0].ndim == rank] for rank in (3, 1))
        if self.uint8_visual:
            pictures = [(255 * picture).astype(np.uint8) for picture in pictures]
        self.visual_obs = next(iter(pictures), None)
        return pictures + ([np.concatenate(vectors)] if vectors else [])


def _box(seen: Array) -> spaces.Box:
    low, high = (0, 255 if seen.dtype == np.uint8 else 1) if seen.ndim == 3 else (-np.inf, np.inf)
    return spaces.Box(low, high, seen.shape, seen.dtype)
