"""With nothing tuned, each skill is learnt, and is not learnt once what it needs is taken away."""

import math

import numpy as np
import pytest
from helpers import charts, played, run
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
    Wait,
    echo_score,
)

from rollick.core.specs import ActionSpec, SensorSpec
from rollick.games.game import Outcome
from rollick.run.score import noise

LEARNT, GUESSED = 0.9, 0.8
"""The best constant action earns 0.75 if it is continuous, and otherwise 0.5."""


def auto(steps, **more):
    return {"trainer_type": "auto", "max_steps": steps, "summary_freq": 1000, **more}


def score(game, settings, **flags):
    """Train on a game, and give what the exported model then earns in it."""
    run(game, settings, force=True, **flags)
    return played(game)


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


class Camera(Look):
    """The picture is large enough to be averaged down."""

    sensors = (SensorSpec("camera", (1, 60, 60), bytes=True),)

    def show(self, bit):
        return [super().show(bit)[0].repeat(3, 2).repeat(3, 3)]


class Board(Echo):
    """One piece is anywhere on a board, and the bit is its colour."""

    sensors = (SensorSpec("board", (2, 5, 6)),)

    def show(self, bit):
        board, (rows, columns) = (
            np.zeros((self.areas, 2, 5, 6)),
            self.rng.integers(5, size=(2, self.areas)),
        )
        board[np.arange(self.areas), bit, rows, columns] = 1
        return [board]


class Masked(Echo):
    def allowed(self, agents):
        return np.tile([True, True, False], (len(agents), 1))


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
    assert score(Echo.environment(actions), auto(6000)) > LEARNT
    assert score(Echo.environment(actions, blind=True), auto(6000)) < GUESSED


def test_hybrid_actions_with_ppo(with_ppo):
    assert score(Echo.environment(HYBRID), auto(8000)) > LEARNT


def test_a_choice_is_credited_with_a_reward_that_comes_later():
    assert score(Wait.environment(), auto(4000)) > LEARNT


def test_a_choice_that_is_never_allowed_does_not_mislead():
    game = Masked.environment(ActionSpec(0, (3,)))
    assert score(game, auto(4000)) > LEARNT


@pytest.mark.parametrize("probe", [Search, Obey, Board])
def test_sensors(probe, method):
    assert score(probe.environment(method.actions), auto(method.steps + 2000)) > LEARNT


def test_a_camera_is_replayed_coarse_and_its_model_takes_whole_pictures(caplog):
    caplog.set_level("INFO")
    assert score(Camera.environment(HYBRID), auto(6000)) > LEARNT
    assert "replays its past steps" in caplog.text


def test_a_faint_picture_is_learnt_because_it_is_normalised():
    plain = auto(9000, network_settings={"normalize_pictures": False})
    assert score(Dim.environment(), auto(9000)) > LEARNT
    assert score(Dim.environment(), plain) < GUESSED


def test_a_goal_decides_what_a_picture_means(monkeypatch):
    # Without its noise, a policy that has hardly begun to heed the goal would score as well.
    monkeypatch.setattr(noise, "_EPISODES_FOR_CHOICES", math.inf)
    assert score(LookAndObey.environment(), auto(9000)) > LEARNT
    assert score(LookAndObey.environment(), auto(9000, recipe={"goal_variance": 0})) < GUESSED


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


@pytest.mark.parametrize("units", [(1000, 5000, 0.001), (0.001, 20, 1000)])
def test_units_do_not_matter(method, units):
    game = Rescaled.environment(method.actions, *units)
    assert score(game, auto(method.steps)) > LEARNT * units[2]


@pytest.mark.parametrize(("mortal", "low", "high"), [(False, 4.5, 5.5), (True, 1.5, 3)])
def test_a_time_limit_is_no_death_and_a_given_gamma_is_kept(method, mortal, low, high):
    game, steps = Endure.environment(mortal, method.actions), max(4000, method.steps)
    run(game, auto(steps, reward_signals={"extrinsic": {"gamma": 0.8}}))
    *_, value = charts("results/ppo/Probe")["Policy/Extrinsic Value Estimate"].values()
    assert low < value < high


class TimedCorridor(Corridor):
    """Time costs, and the game ends the episode itself: on a timer, or with a step of `deadly`."""

    max_steps = np.inf

    def __init__(self, deadly):
        super().__init__()
        self.deadly, self.age = deadly, np.zeros(self.areas, int)

    def begin(self, areas):
        super().begin(areas)
        self.age[areas] = 0

    def act(self, actions):
        self.age += 1
        found = super().act(actions).ended
        dies = self.rng.random(self.areas) < self.deadly
        return Outcome(found - 0.001 - 0.02 * dies, found | dies | (self.age == 36))


class LaterCorridor(Corridor):
    """For its first 30,000 steps, the far end is two steps away."""

    def act(self, actions):
        self.acted = getattr(self, "acted", 0) + self.areas
        self.time = np.where(actions.discrete[:, 0] == self.time % 2, self.time + 1, 0)
        found = self.time >= (2 if self.acted < 30000 else self.length)
        return Outcome(found, found)


@pytest.mark.parametrize(
    ("game", "steps"),
    [
        (Corridor.environment, 40000),
        pytest.param(lambda: TimedCorridor.environment(0), 60000, marks=pytest.mark.long),
        (lambda: TimedCorridor.environment(0.005), 60000),
        pytest.param(LaterCorridor.environment, 80000, marks=pytest.mark.long),
    ],
    ids=["plain", "timer", "death", "after an easy start"],
)
def test_it_explores_where_no_reward_comes(game, steps):
    settings = auto(steps, network_settings={"hidden_units": 32})
    assert score(game(), settings) > GUESSED
    if game == Corridor.environment:
        assert score(game(), settings | {"recipe": {"exploration_strength": 0}}) < 0.1


class Changing(Echo):
    """At its step `at` it begins to show the bit elsewhere, and to pay 1 where it paid `before`."""

    sensors = (SensorSpec("bits", (2,)),)

    def __init__(self, actions, at, before):
        super().__init__(actions)
        self.left, self.before = at, before

    def show(self, bit):
        return [(2 * bit[:, None] - 1) * [self.left > 0, self.left <= 0]]

    def marks(self, actions):
        self.left -= self.areas
        return super().marks(actions) * (self.before if self.left + self.areas > 0 else 1)


class Glitching(Echo):
    def __init__(self, actions, frame):
        super().__init__(actions)
        self.left = frame

    def marks(self, actions):
        self.left -= 1
        return super().marks(actions) + 1e6 * (self.left == 0)


@pytest.mark.parametrize("frame", [1, 40])
def test_a_frame_of_huge_rewards_does_not_stop_it_learning(method, frame):
    run(Glitching.environment(method.actions, frame), auto(method.steps + 5000))
    assert played(Echo.environment(method.actions)) > LEARNT


def test_it_learns_once_a_game_pays_far_less_than_it_did(method):
    actions = method.actions
    lessons = [
        {
            "name": "a",
            "value": 0,
            "completion_criteria": {"behavior": "Probe", "measure": "progress", "threshold": 0.2},
        },
        {"name": "b", "value": 1},
    ]
    sections = {"environment_parameters": {"level": {"curriculum": lessons}}}
    run(Changing.environment(actions, 3000, 1000), auto(16000), sections)
    assert played(Changing.environment(actions, 0, 1)) > LEARNT


def test_the_scale_of_rewards_is_not_taken_over_from_another_run(method):
    actions, steps = method
    run(Changing.environment(actions, 10**9, 1000), auto(3000), run_id="old")
    assert score(Changing.environment(actions, 0, 1), auto(steps), initialize_from="old") > LEARNT


class Sized(Echo):
    """It also sees three numbers that never change, and do not matter."""

    sensors = (SensorSpec("bit and size", (4,)),)

    def __init__(self, actions, size):
        super().__init__(actions)
        self.size = size

    def show(self, bit):
        return [np.c_[2 * bit - 1, np.full((self.areas, 3), self.size)]]


def test_an_input_that_never_changed_has_no_effect_when_it_does(method):
    actions, steps = method
    run(Sized.environment(actions, 10), auto(steps))
    scores = [played(Sized.environment(actions, size)) for size in (10, 10.1, 500)]
    assert scores[0] == scores[1] == scores[2] > LEARNT


class FarSearch(Search):
    """Its entities are in pixels, far from the origin."""

    def show(self, bit):
        (entities,) = super().show(bit)
        return [(5000 + 100 * entities) * entities.any(2, keepdims=True)]


def test_entities_are_learnt_in_any_units_because_they_are_normalised():
    plain = auto(4000, network_settings={"normalize_entities": False})
    assert score(FarSearch.environment(), auto(4000)) > LEARNT
    assert score(FarSearch.environment(), plain) < GUESSED


@pytest.mark.parametrize("agents", [1, 2000])
def test_one_agent_or_thousands(method, agents):
    actions, steps = method.actions, method.steps * (1 if agents == 1 else 2)
    run(Echo.environment(actions, areas=agents), auto(steps + 2 * agents))
    assert echo_score("results/ppo/Probe.onnx", actions) > LEARNT
