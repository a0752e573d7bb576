"""The Gym wrapper for a game with one agent. New code should use `rollick.gym_env`."""

import itertools
import logging
from collections.abc import Sequence
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from gymnasium import spaces

from rollick.core.steps import Array
from rollick.mlagents_envs.base_env import ActionTuple, BaseEnv, DecisionSteps, TerminalSteps
from rollick.mlagents_envs.exception import UnityException

logger = logging.getLogger(__name__)
GymStepResult: TypeAlias = tuple[Any, float, bool, dict[str, Any]]


class UnityGymException(UnityException):
    """The game does not suit this wrapper, or it was stepped past an episode's end."""


class ActionFlattener:
    """Numbers the combinations of several branches, with the last branch changing fastest."""

    def __init__(self, branched_action_space: Sequence[int]) -> None:
        choices = itertools.product(*map(range, branched_action_space))
        self.action_lookup = dict(enumerate(map(list, choices)))
        self.action_space = spaces.Discrete(len(self.action_lookup))

    def lookup_action(self, action: int) -> list[int]:
        return self.action_lookup[int(action)]


class UnityToGymWrapper(gymnasium.Env[Any, Any]):
    """A game with one agent, with the interface of the old Gym or of Gymnasium: see `reset`.

    The observation is the first picture, or else all vectors joined. With `allow_multiple_obs`,
    it is a list of every picture and then the joined vector.
    """

    reward_range = (-np.inf, np.inf)

    def __init__(
        self,
        unity_env: BaseEnv,
        uint8_visual: bool = False,
        flatten_branched: bool = False,
        allow_multiple_obs: bool = False,
        action_space_seed: int | None = None,
        *,
        gymnasium_api: bool = False,
    ) -> None:
        self._env = unity_env
        self.uint8_visual = uint8_visual
        self._gives_all = allow_multiple_obs
        self.metadata = {"render_modes": ["rgb_array"]}
        self.visual_obs: Array | None = None
        self.game_over = self._is_gymnasium = False
        self._is_always_gymnasium = gymnasium_api
        unity_env.reset()
        if len(unity_env.behavior_specs) != 1:
            raise UnityGymException("This wrapper needs a game with one behavior.")
        ((self.name, self.group_spec),) = unity_env.behavior_specs.items()

        continuous, branches = actions = self.group_spec.action_spec
        if not (actions.is_continuous() or actions.is_discrete()):
            raise UnityGymException("This wrapper cannot mix continuous and discrete actions.")
        is_flat = branches and (flatten_branched or len(branches) == 1)
        self._flattener = ActionFlattener(branches) if is_flat else None
        self.action_size = continuous or len(branches)
        self.action_space = spaces.Box(-1, 1, (continuous,), np.float32)
        if branches:
            flat = self._flattener
            self.action_space = flat.action_space if flat else spaces.MultiDiscrete(list(branches))
        self.action_space.seed(action_space_seed)

        boxes = [_box(seen) for seen in self._observations(self._wait(starting=True))]
        if not boxes:
            raise UnityGymException("This wrapper needs a picture or a vector observation.")
        self.observation_space = spaces.Tuple(boxes) if allow_multiple_obs else boxes[0]

    def reset(self, **keywords: Any) -> Any:
        """Start an episode, and choose the interface that it is played with.

        A plain `reset()` returns the observation, and `step` then returns four values, as in the
        old Gym. With `seed` or `options`, even if None, both return what Gymnasium's do. That is
        how Stable-Baselines3 begins. It follows a finished episode with a plain `reset()`, so
        such a call keeps the interface in use. With `gymnasium_api`, there is only Gymnasium's.
        """
        stays_gymnasium = self._is_gymnasium and self.game_over
        self._is_gymnasium = self._is_always_gymnasium or bool(keywords) or stays_gymnasium
        super().reset(**keywords)
        if keywords.get("seed") is not None:
            self.seed(keywords["seed"])
        self._env.reset()
        seen, _, _, info = self._result(self._wait(starting=True))
        return (seen, info) if self._is_gymnasium else seen

    def step(self, action: Any) -> Any:
        if self.game_over:
            raise UnityGymException("The episode is over. Call `reset` first.")
        values = self._flattener.lookup_action(action) if self._flattener else action
        kind = "continuous" if self.group_spec.action_spec.is_continuous() else "discrete"
        self._env.set_actions(self.name, ActionTuple(**{kind: np.reshape(values, (1, -1))}))
        self._env.step()
        seen, reward, done, info = self._result(steps := self._wait(starting=False))
        if not self._is_gymnasium:
            return seen, reward, done, info
        truncated = isinstance(steps, TerminalSteps) and bool(steps.interrupted[0])
        return seen, reward, done and not truncated, truncated, info

    def render(self, mode: str = "rgb_array") -> Any:
        return self.visual_obs

    def seed(self, seed: Any = None) -> None:
        logger.warning("A running game cannot be seeded. Give `UnityEnvironment` the seed.")

    def close(self) -> None:
        self._env.close()

    def _wait(self, starting: bool) -> DecisionSteps | TerminalSteps:
        """Step until the agent reports. At a start, an ending belongs to the episode before."""
        while True:
            decisions, terminals = self._env.get_steps(self.name)
            if max(len(decisions), len(terminals)) > 1:
                raise UnityGymException("This wrapper needs a game with one agent.")
            if steps := decisions if starting else terminals or decisions:
                return steps
            self._env.step()

    def _result(self, steps: DecisionSteps | TerminalSteps) -> GymStepResult:
        seen = self._observations(steps)
        self.game_over = isinstance(steps, TerminalSteps)
        observation = seen if self._gives_all else seen[0]
        return observation, steps.reward[0], self.game_over, {"step": steps}

    def _observations(self, steps: DecisionSteps | TerminalSteps) -> list[Array]:
        pictures, vectors = ([x[0] for x in steps.obs if x[0].ndim == rank] for rank in (3, 1))
        if self.uint8_visual:
            pictures = [(255 * picture).astype(np.uint8) for picture in pictures]
        self.visual_obs = next(iter(pictures), None)
        return pictures + ([np.concatenate(vectors)] if vectors else [])


def _box(seen: Array) -> spaces.Box:
    low, high = (0, 255 if seen.dtype == np.uint8 else 1) if seen.ndim == 3 else (-np.inf, np.inf)
    return spaces.Box(low, high, seen.shape, seen.dtype)
