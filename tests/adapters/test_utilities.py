"""The small modules of `rollick.mlagents_envs`."""

import struct
import sys
from pathlib import Path
from threading import Thread

import pytest

from rollick.mlagents_envs import env_utils, logging_util, timers
from rollick.mlagents_envs.exception import UnityEnvironmentException
from rollick.mlagents_envs.side_channel.engine_configuration_channel import (
    EngineConfig,
    EngineConfigurationChannel,
)
from rollick.mlagents_envs.side_channel.environment_parameters_channel import (
    EnvironmentParametersChannel,
)


def test_timers_nest_count_failures_and_keep_to_their_thread():
    @timers.timed
    def measure(value):
        timers.set_gauge("g", value)
        return 1 / value

    timers.reset_timers()
    with pytest.raises(ZeroDivisionError), timers.hierarchical_timer("outer"):
        list(map(measure, [2, float("nan"), 7, 0]))
    (thread := Thread(target=measure, args=[1])).start()
    thread.join()
    tree = timers.get_timer_tree()
    ((name, outer),) = tree["children"].items()
    inner = outer["children"][measure.__qualname__]
    assert (name, outer["count"], inner["count"]) == ("outer", 1, 4)
    assert outer["self"] == pytest.approx(outer["total"] - inner["total"])
    assert tree["gauges"] == {"g": {"value": 0, "min": 0, "max": 7, "count": 3}}

    other = timers.get_timer_stack_for_thread(thread)
    timers.get_timer_root().merge(other.root, "worker")
    timers.merge_gauges(other.gauges)
    tree = timers.get_timer_tree()
    assert tree["children"]["worker"]["children"][measure.__qualname__]["is_parallel"]
    assert tree["gauges"] == {"g": {"value": 1, "min": 0, "max": 7, "count": 4}}


def test_loggers_share_a_level_and_print_once(capsys):
    early = logging_util.get_logger("early")
    logging_util.set_log_level(logging_util.INFO)
    for logger in (early, logging_util.get_logger("late"), logging_util.get_logger("late")):
        logger.debug("hidden")
        logger.info(logger.name)
    logging_util.set_log_level(logging_util.NOTSET)
    for name in ("early", "late", "rollick.unity"):
        logging_util.get_logger(name).handlers.clear()
    assert capsys.readouterr().out == "[INFO] early\n[INFO] late\n[INFO] late\n"


def test_a_build_is_found_and_launched(monkeypatch):
    assert env_utils.launch_executable(sys.executable, ["-c", "exit(3)"]).wait() == 3
    with pytest.raises(UnityEnvironmentException, match="no build"):
        env_utils.launch_executable("Game", [])
    monkeypatch.setattr(env_utils, "get_platform", lambda: "win32")
    Path("Game.exe").touch()
    assert env_utils.validate_environment_path("Game") == str(Path("Game.exe").absolute())


def test_the_channels_enums_are_the_numbers_that_they_send():
    engine, parameters = EngineConfigurationChannel(), EnvironmentParametersChannel()
    engine.set_configuration(EngineConfig.default_config())
    assert [message[0] for message in engine.message_queue] == list(engine.ConfigurationType)
    parameters.set_gaussian_sampler_parameters("", 0, 1, seed=9)
    kinds = (parameters.EnvironmentDataTypes.SAMPLER, 9, parameters.SamplerTypes.GAUSSIAN)
    assert struct.unpack_from("<iii", parameters.message_queue[0], 4) == kinds
