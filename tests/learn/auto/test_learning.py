"""With nothing tuned, each skill is learnt, and is not learnt once what it needs is taken away."""

import numpy as np
import pytest
from helpers import charts, run, score
from probes import (
    CONTINUOUS,
    DISCRETE,
    HYBRID,
    Echo,
    Endure,
    Look,
    Obey,
    Remember,
    Search,
    echo_score,
)

from rollick.core.specs import ActionSpec, SensorSpec
from rollick.games.game import Outcome

LEARNT, GUESSED = 0.9, 0.8
both_methods = pytest.mark.parametrize("actions", [DISCRETE, CONTINUOUS], ids=["on", "off"])


def auto(steps, **more):
    return {"trainer_type": "auto", "max_steps": steps, "summary_freq": 1000, **more}


class Rescaled(Echo):
    def __init__(self, actions, factor, shift, reward_factor):
        super().__init__(actions)
        self.factor, self.shift, self.reward_factor = factor, shift, reward_factor

    def show(self, bit):
        return [self.shift + self.factor * bit[:, None]]

    def marks(self, actions):
        return self.reward_factor * super().marks(actions)


class Dim(Look):
    """The patch is a little brighter than its grey ground."""

    def show(self, bit):
        return [150 + super().show(bit)[0] // 5]


class Corridor(Echo):
    """Only the far end pays, and a wrong step sends the agent back to the start."""

    sensors, max_steps, length = (SensorSpec("place", (18,)),), 36, 18

    def show(self, bit):
        return [np.eye(self.length)[self.time % self.length]]

    def act(self, actions):
        self.time = np.where(actions.discrete[:, 0] == self.time % 2, self.time + 1, 0)
        return Outcome(self.time == self.length, self.time == self.length)


class LookAndObey(Look):
    """The goal says whether to name the bright side of the picture, or the dark one."""

    sensors = (*Look.sensors, SensorSpec("goal", (2,), goal=True))

    def show(self, bit):
        goal = self.rng.integers(2, size=self.areas)
        return [*super().show(bit ^ goal), np.eye(2)[goal]]


@pytest.mark.parametrize("actions", [CONTINUOUS, DISCRETE, HYBRID], ids=["c", "d", "both"])
def test_actions(actions):
    steps = 1500 if actions == CONTINUOUS else 8000
    assert score(Echo.environment(actions), auto(steps)) > LEARNT
    assert score(Echo.environment(actions, blind=True), auto(steps)) < GUESSED


@pytest.mark.parametrize("probe", [Search, Obey])
def test_sensors(probe):
    assert score(probe.environment(), auto(9000)) > LEARNT


def test_a_faint_picture_is_learnt_because_it_is_normalised():
    plain = auto(9000, network_settings={"normalize_pictures": False})
    assert score(Dim.environment(), auto(9000)) > LEARNT
    assert score(Dim.environment(), plain) < GUESSED


def test_a_goal_decides_what_a_picture_means(monkeypatch):
    assert score(LookAndObey.environment(), auto(9000)) > LEARNT
    monkeypatch.setattr("rollick.learn.auto.GOAL_VARIANCE", 2 / 130)
    assert score(LookAndObey.environment(), auto(9000)) < GUESSED


def test_many_continuous_actions(caplog):
    caplog.set_level("INFO")
    assert score(Echo.environment(ActionSpec(16)), auto(12000)) > GUESSED
    assert "layer norm" in caplog.text


def test_a_camera_agent_plays_as_it_did_under_another_trainer():
    run(Dim.environment(), auto(9000), run_id="old")
    assert score(Dim.environment(), {"max_steps": 300}, initialize_from="old") > LEARNT


def test_memory():
    memory = {"memory": {"sequence_length": 4, "memory_size": 32}, "hidden_units": 32}
    assert score(Remember.environment(), auto(16000, network_settings=memory)) > LEARNT


@both_methods
@pytest.mark.parametrize("units", [(1000, 5000, 0.001), (0.001, 20, 1000)])
def test_units_do_not_matter(actions, units):
    steps = 1500 if actions == CONTINUOUS else 8000
    assert score(Rescaled.environment(actions, *units), auto(steps)) > LEARNT * units[2]


@both_methods
@pytest.mark.parametrize(("mortal", "low", "high"), [(False, 4.5, 5.5), (True, 1.5, 3)])
def test_a_time_limit_is_no_death_and_a_given_gamma_is_kept(actions, mortal, low, high):
    game = Endure.environment(mortal, actions)
    steps = 4000 if actions == CONTINUOUS else 7000
    run(game, auto(steps, reward_signals={"extrinsic": {"gamma": 0.8}}))
    *_, value = charts("results/ppo/Probe")["Policy/Extrinsic Value Estimate"].values()
    assert low < value < high


def test_it_explores_where_no_reward_comes(monkeypatch):
    settings = auto(40000, network_settings={"hidden_units": 32})
    assert score(Corridor.environment(), settings) > LEARNT
    monkeypatch.setattr("rollick.learn.rewards.exploration.STRENGTH", 0)
    assert score(Corridor.environment(), settings) < 0.1


@both_methods
@pytest.mark.parametrize("agents", [1, 2000])
def test_one_agent_or_thousands(actions, agents):
    steps = {1: 7000, 2000: 16000}[agents] // (4 if actions == CONTINUOUS else 1)
    run(Echo.environment(actions, areas=agents), auto(steps + 2 * agents))
    assert echo_score("results/ppo/Probe.onnx", actions) > LEARNT
