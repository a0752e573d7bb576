"""`UnityToGymWrapper`, around a game that follows a script."""

from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest

from rollick.mlagents_envs.base_env import (
    ActionSpec,
    BehaviorMapping,
    BehaviorSpec,
    DecisionSteps,
    ObservationSpec,
    TerminalSteps,
)
from rollick.mlagents_envs.envs.unity_gym_env import UnityGymException, UnityToGymWrapper

SPEC = BehaviorSpec([ObservationSpec((1,), (), 0, "x")], ActionSpec.create_discrete((2,)))


def frame(asks=None, ends=None, interrupted=False):
    """The agent asks for a decision with one observation, and ends with another."""
    one = np.ones(1, np.int32)
    decisions, terminals = DecisionSteps.empty(SPEC), TerminalSteps.empty(SPEC)
    if asks is not None:
        decisions = DecisionSteps([np.float32([[asks]])], 0 * one, one, None, one, one)
    if ends is not None:
        cut = np.array([interrupted])
        terminals = TerminalSteps([np.float32([[ends]])], 5 * one, cut, one, one, one)
    return decisions, terminals


def wrap(*frames):
    """Each reset goes back to the first frame."""
    game = SimpleNamespace(behavior_specs=BehaviorMapping({"A": SPEC}), at=0)
    game.reset = lambda: setattr(game, "at", 0)
    game.step = lambda: setattr(game, "at", game.at + 1)
    game.get_steps, game.set_actions = lambda _: frames[game.at], lambda *_: None
    return UnityToGymWrapper(game)


@pytest.mark.parametrize("start", [[frame(asks=1, ends=9)], [frame(ends=9), frame(), frame(1)]])
def test_a_reset_starts_an_episode_whatever_comes_with_it(start):
    env = wrap(*start, frame(), frame(2), frame(asks=7, ends=3))
    assert env.reset() == [1]
    assert [env.step(0)[:3] for _ in range(2)] == [([2], 0, False), ([3], 5, True)]
    with pytest.raises(UnityGymException, match="Call `reset`"):
        env.step(0)


@pytest.mark.parametrize("interrupted", [False, True])
def test_gymnasiums_own_wrappers_drive_it(interrupted):
    env = wrap(frame(1), frame(ends=2, interrupted=interrupted))
    env = gymnasium.wrappers.RecordEpisodeStatistics(env)
    assert env.reset()[0] == [1]
    *outcome, info = env.step(0)
    assert outcome == [[2], 5, not interrupted, interrupted]
    assert info["episode"]["r"] == 5


def test_the_calls_of_stable_baselines_and_then_those_of_an_old_script():
    env = wrap(frame(1), frame(ends=2))
    assert [len(x) for x in (env.reset(seed=None), env.step(0), env.reset())] == [2, 5, 2]
    for _ in range(2):
        assert env.reset().shape == (1,)
        assert len(env.step(0)) == 4
