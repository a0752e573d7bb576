"""Rollick's games, for other libraries."""

import uuid
import warnings
from pathlib import Path

import numpy as np
import pytest
from fake_unity import write_build
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test
from pettingzoo.utils import parallel_to_aec
from platforms import write_program

import rollick
from rollick.core.errors import GameError
from rollick.mlagents_envs import exception
from rollick.mlagents_envs.base_env import ActionTuple
from rollick.mlagents_envs.environment import UnityEnvironment
from rollick.mlagents_envs.envs.unity_aec_env import UnityAECEnv
from rollick.mlagents_envs.envs.unity_gym_env import UnityGymException, UnityToGymWrapper
from rollick.mlagents_envs.envs.unity_parallel_env import UnityParallelEnv
from rollick.mlagents_envs.side_channel import IncomingMessage, OutgoingMessage
from rollick.mlagents_envs.side_channel.engine_configuration_channel import (
    EngineConfigurationChannel,
)
from rollick.mlagents_envs.side_channel.environment_parameters_channel import (
    EnvironmentParametersChannel,
)
from rollick.mlagents_envs.side_channel.raw_bytes_channel import RawBytesChannel
from rollick.mlagents_envs.side_channel.stats_side_channel import StatsSideChannel
from rollick.unity.server import free_port

CHANNEL = uuid.UUID(int=7)
TALKER = """
import uuid
from rollick.sdk import Agent

class Talker(Agent):
    continuous = 1

    def initialize(self):
        channels, own = self.academy.channels, uuid.UUID(int=7)
        channels.listen(own, lambda message: channels.send(own, message.upper()))

    def observe(self):
        self.academy.record("Seen", 2)
        return self.academy.parameter("a", 0), self.academy.parameter("b", 0)
"""


@pytest.mark.parametrize("name", ["Basic", "3DBall", "GridWorld", "Bouncer", "SmallWallJump"])
def test_gymnasiums_own_check(name):
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*(not within|not equivalent).*")
        check_env(rollick.gym_env(name), skip_render_check=True)


def test_an_env_gives_the_last_observation_and_tells_a_time_limit_from_an_end():
    env = rollick.gym_env("Basic")
    env.reset(seed=0)
    *_, (seen, reward, terminated, truncated, _) = (env.step(2) for _ in range(7))
    assert (seen.argmax(), reward, terminated, truncated) == (17, pytest.approx(0.99), True, False)
    assert env.reset()[0].argmax() == 10
    with pytest.raises(GameError, match="outside the branches"):
        env.step(3)
    env = rollick.gym_env("GridWorld")
    env.reset(seed=0)
    assert [env.step(0)[2:4] for _ in range(100)][-2:] == [(False, False), (False, True)]
    with pytest.raises(GameError, match="has 4 agents"):
        rollick.gym_env("SoccerTwos")


def test_a_unity_build_as_a_vector_env():
    env = rollick.gym_vector_env(write_build(Path("Game")), base_port=free_port())
    seen, infos = env.reset()
    assert infos["action_mask"].tolist() == [[1, 1, 0]] * 8
    _, rewards, terminated, _, infos = env.step((seen[:, 0] > 0).astype(int))
    env.close()
    assert rewards.all()
    assert terminated.all()
    np.testing.assert_equal(np.stack(infos["final_obs"]), seen)


@pytest.mark.parametrize(
    "name", ["SoccerTwos", "StrikersVsGoalie", "DungeonEscape", "FoodCollector"]
)
def test_pettingzoos_own_checks(name):
    parallel_api_test(rollick.pettingzoo_env(name, seed=1), num_cycles=300)
    parallel_seed_test(lambda: rollick.pettingzoo_env(name, seed=1), num_cycles=20)
    api_test(parallel_to_aec(rollick.pettingzoo_env(name, seed=1)), num_cycles=100)


def served(game, **options):
    """`rollick serve` as a build, under `mlagents_envs`."""
    serve = f"main(['serve', {game!r}, *sys.argv[1:]])"
    write_program(Path("Game"), f"import sys; from rollick.cli.main import main; {serve}")
    options = {"base_port": free_port(), "no_graphics": True, "log_folder": "logs"} | options
    return UnityEnvironment("Game", additional_args=["--own", "1"], **options)


def test_a_script_steps_a_served_game():
    env = served("GridWorld", num_areas=3)
    env.step()
    ((name, spec),) = env.behavior_specs.items()
    assert (name, [x.shape for x in spec.observation_specs]) == (
        "GridWorld?team=0",
        [(3, 64, 84), (2,)],
    )
    assert list(env._env_specs) == [name]
    decisions, terminals = env.get_steps(name)
    assert (list(decisions), len(terminals), decisions[1].action_mask[0].shape) == (
        [0, 1, 2],
        0,
        (5,),
    )
    assert decisions.obs[0][0, :, 0, 0] == pytest.approx(np.array([137, 139, 143]) / 255)
    with pytest.raises(exception.UnityActionException, match=r"\(3, 0\), and not \(2, 0\)"):
        env.set_actions(name, spec.action_spec.random_action(2))
    with pytest.raises(IndexError):
        env.set_action_for_agent(name, 9, ActionTuple(discrete=[[1]]))
    for _ in range(100):
        env.step()
    assert env.get_steps(name)[1].interrupted.tolist() == [True] * 3
    with pytest.raises(UnityGymException, match="one agent"):
        UnityToGymWrapper(env)

    parallel = UnityParallelEnv(env, seed=1)
    assert list(parallel.reset()) == [f"{name}?agent_id={number}" for number in range(3)]
    assert (
        list(parallel.step(dict.fromkeys(parallel.agents, 0))[1].values())
        == [np.float32(-0.01)] * 3
    )
    in_turns, dones = UnityAECEnv(env), 0
    for _ in in_turns.agent_iter(303):
        dones += in_turns.last()[2]
        in_turns.step(0)
    assert dones == 3
    assert (env.academy_capabilities.hybridActions, in_turns.render()) == (True, None)
    in_turns.close()
    parallel.close()
    with pytest.raises(exception.UnityEnvironmentException, match="closed"):
        env.step()


def test_the_old_gym_wrapper():
    env = UnityToGymWrapper(served("Basic"))
    assert (env.reset().argmax(), env.action_space.n) == (10, 3)
    assert [env.step(1)[2] for _ in range(3)] == [False, False, True]
    with pytest.raises(UnityGymException, match="Call `reset`"):
        env.step(1)
    env.close()


def test_side_channels_reach_a_python_game_and_come_back():
    Path("talker.py").write_text(TALKER)
    raw, parameters, stats = (
        RawBytesChannel(CHANNEL),
        EnvironmentParametersChannel(),
        StatsSideChannel(),
    )
    engine = EngineConfigurationChannel()
    env = served("talker.py:Talker", side_channels=[raw, parameters, stats, engine])
    engine.set_configuration_parameters(time_scale=2)
    parameters.set_float_parameter("a", 3)
    parameters.set_multirangeuniform_sampler_parameters("b", [(5, 6), (7, 8)], seed=1)
    raw.send_raw_data(b"hello")
    env.reset()
    ((a, b),) = env.get_steps("Talker?team=0")[0].obs[0]
    env.close()
    assert (a, 5 < b < 8) == (3, True)
    assert raw.get_and_clear_received_messages() == [b"HELLO"]
    assert stats.get_and_reset_stats() == {"Seen": [(2, 0)]}


def test_a_message_round_trips_and_gives_defaults_past_its_end():
    values = {"bool": True, "int32": -4, "float32": 0.5, "float32_list": [1, 2], "string": "abc"}
    written = OutgoingMessage()
    for kind, value in values.items():
        getattr(written, f"write_{kind}")(value)
    read = IncomingMessage(written.buffer)
    assert {kind: getattr(read, f"read_{kind}")() for kind in values} == values
    assert (read.read_int32(7), read.read_string("x")) == (7, "x")


def test_a_timeout_has_its_own_exception():
    with pytest.raises(exception.UnityTimeOutException):
        UnityEnvironment(base_port=free_port(), timeout_wait=0.1)
