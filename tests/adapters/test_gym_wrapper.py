"""The wrappers of `mlagents_envs`, around a game that follows a script."""

from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from pettingzoo import AECEnv, ParallelEnv

from rollick.mlagents_envs.base_env import (
    ActionSpec,
    BehaviorMapping,
    BehaviorSpec,
    DecisionSteps,
    ObservationSpec,
    TerminalSteps,
)
from rollick.mlagents_envs.envs.unity_aec_env import UnityAECEnv
from rollick.mlagents_envs.envs.unity_gym_env import UnityGymException, UnityToGymWrapper
from rollick.mlagents_envs.envs.unity_parallel_env import UnityParallelEnv
from rollick.mlagents_envs.side_channel.side_channel_manager import SideChannelManager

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


def wrap(*frames, wrapper=UnityToGymWrapper, **options):
    """Each reset goes back to the first frame."""
    game = SimpleNamespace(behavior_specs=BehaviorMapping({"A": SPEC}), at=0)
    game.reset = lambda: setattr(game, "at", 0)
    game.step = lambda: setattr(game, "at", game.at + 1)
    game.get_steps, game.set_actions = lambda _: frames[game.at], lambda *_: None
    game.side_channels, game.set_action_for_agent = SideChannelManager([]), lambda *_: None
    return wrapper(game, **options)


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


def test_a_script_for_gymnasiums_api_may_reset_plainly_at_any_time():
    env = wrap(frame(1), frame(2), gymnasium_api=True)
    for _ in range(2):
        seen, info = env.reset()
        assert (seen, list(info)) == ([1], ["step"])
        assert env.step(0)[:4] == ([2], 0, False, False)


AGENT = "A?agent_id=1"
WAYS_TO_ASK = [({"gymnasium_api": True}, {}), ({}, {"seed": 1}), ({}, {"options": None})]


@pytest.mark.parametrize("interrupted", [False, True])
@pytest.mark.parametrize(("options", "keywords"), WAYS_TO_ASK)
def test_pettingzoos_wrappers_with_gymnasiums_api(options, keywords, interrupted):
    frames = (frame(1), frame(ends=2, interrupted=interrupted))
    env = wrap(*frames, wrapper=UnityParallelEnv, **options)
    seen, infos = env.reset(**keywords)
    assert (seen[AGENT], infos[AGENT]["behavior_name"]) == ([1], "A")
    *outcome, _ = env.step({AGENT: 0})
    assert [x[AGENT] for x in outcome] == [[2], 5, not interrupted, interrupted]
    assert isinstance(env, ParallelEnv)
    assert env.agents == []

    env = wrap(*frames, wrapper=UnityAECEnv, **options)
    env.reset(**keywords)
    env.step(0)
    assert env.last()[:-1] == ([2], 5, not interrupted, interrupted)
    assert isinstance(env, AECEnv)


def test_an_agent_that_ends_and_asks_again_stays_among_the_agents():
    env = wrap(frame(1), frame(asks=3, ends=2, interrupted=True), wrapper=UnityParallelEnv)
    _, _, dones, _ = env.step({AGENT: 0})
    assert (dones, env.agents) == ({AGENT: True}, [AGENT])


def test_agents_are_listed_by_name_and_take_turns_as_they_report():
    ids = np.int32([2, 10, 1])
    start = (DecisionSteps([np.zeros((3, 1))], ids, ids, None, ids, ids), TerminalSteps.empty(SPEC))
    env = wrap(start, start, wrapper=UnityParallelEnv)
    by_name = [f"A?agent_id={number}" for number in (1, 10, 2)]
    assert env.agents == env.possible_agents == by_name
    env.step({})
    assert env.agents == by_name
    env, turns = wrap(start, start, wrapper=UnityAECEnv), []
    for agent in env.agent_iter(3):
        turns.append(agent)
        env.step(0)
    assert turns == [f"A?agent_id={number}" for number in ids]
