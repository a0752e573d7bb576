from pathlib import Path

import numpy as np
import pytest
from helpers import quick, run
from probes import DISCRETE, Remember

from rollick.core.errors import GameError, ModelError
from rollick.core.parameters import Sampler
from rollick.core.reports.records import records_of
from rollick.core.specs import ActionSpec
from rollick.core.steps import Actions, Team
from rollick.sdk import (
    Academy,
    Action,
    Actuator,
    Agent,
    GameClosed,
    Group,
    KeyboardActuator,
    Recorder,
)
from rollick.sdk.actuators import Actuators
from rollick.sdk.environment import AcademyEnvironment
from rollick.unity.demo import read_demo


class Counter(Agent):
    continuous, decision_period, max_step = 1, 2, 3

    def initialize(self):
        self.acted, self.begun = [], 0

    def begin_episode(self):
        self.begun += 1

    def observe(self):
        return self.step_count

    def act(self, action):
        self.acted.append(float(action.continuous[0]))
        self.add_reward(1)

    def heuristic(self):
        return Action([0.5])


def trained(*agents):
    environment = AcademyEnvironment(lambda area: list(map(area.add, agents)), 1, seed=0)
    environment.reset()
    return environment


def exchange(environment):
    """Answers with ones. Gives the records."""
    steps = environment.receive()
    asking = {team: step.idle_actions() for team, step in steps.items() if step.decisions}
    environment.send({team: Actions(x + 1, y) for team, (x, y) in asking.items()})
    return [record for step in steps.values() for record in records_of(step)]


def test_the_life_cycle_with_a_period_of_2_and_a_limit_of_3():
    environment = trained(agent := Counter())
    said = [[(r.reward, r.done, r.interrupted) for r in exchange(environment)] for _ in range(4)]
    assert said == [
        [(0, False, False)],
        [(2, False, False)],
        [(1, True, True)],
        [(1, False, False)],
    ]
    assert (agent.acted, agent.completed_episodes) == ([1, 1, 1, 0, 1], 1)


def test_a_heuristic_does_not_carry_its_action_into_the_next_episode():
    academy = Academy()
    agent = academy.add(Counter())
    for _ in range(5):
        academy.step()
    assert agent.acted == [0.5, 0.5, 0.5, 0, 0.5]


def test_ending_twice_gives_one_record_and_a_reset_drops_what_is_pending():
    environment = trained(agent := Counter())
    exchange(environment)
    agent.set_reward(7)
    agent.end_episode()
    agent.end_episode()
    assert [(r.reward, r.done) for r in exchange(environment)] == [(7, True)]
    assert agent.begun == 3
    environment.reset()
    assert [(r.reward, r.done) for r in exchange(environment)] == [(0, False)]


def test_a_removed_agent_ends_leaves_its_group_and_returns_with_a_new_id():
    one, other = Counter(), Counter()
    environment, group = trained(one, other), Group([one, other])
    exchange(environment)
    group.add_reward(2)
    one.academy.remove(one)
    group.add_reward(3)
    other.academy.add(one)
    records = exchange(environment) + exchange(environment)
    assert [(r.id, r.done, bool(r.group), r.group_reward) for r in records] == [
        (0, True, True, 2),
        (1, False, True, 5),
        (2, False, False, 0),
    ]
    with pytest.raises(GameError, match="one group only"):
        Group([other])


def test_decisions_on_demand_teams_and_a_change_of_behavior():
    agent = type("Lazy", (Counter,), {"decision_period": 0, "max_step": 0, "team": 1})()
    environment = trained(agent)
    agent.academy.before_tick.append(lambda tick: tick % 50 or agent.request_decision())
    exchange(environment), exchange(environment)
    assert (agent.academy.ticks, agent.acted) == (51, [1, 1])
    agent.set_model("Other")
    assert environment.receive()[Team("Lazy", 1)].endings
    environment.send({})
    assert list(environment.receive()) == [Team("Other", 1)]


def test_areas_parameters_and_statistics():
    areas, heard = [], []
    environment = AcademyEnvironment(lambda area: (areas.append(area), area.add(Counter())), 9, 0)
    assert [area.origin.tolist() for area in areas[2:5]] == [[20, 0, 0], [0, 10, 0], [10, 10, 0]]
    academy = areas[0].academy
    academy.parameters.listen("a", heard.append)
    environment.set_parameters({"a": Sampler("constant", (3,)), "b": Sampler("uniform", (1, 2))})
    assert (heard, academy.parameter("a", 0), academy.parameter("c", 4)) == ([3], 3, 4)
    assert academy.parameter("b", 0) != academy.parameter("b", 0)
    academy.record("Height", 2)
    assert environment.take_statistics() == [("Height", 2, 0)]


def part(name, continuous, branches, forbidden=None):
    actuator = Actuator()
    actuator.name, actuator.continuous, actuator.branches = name, continuous, branches
    actuator.got, actuator.forbidden = [], lambda: forbidden or {}
    actuator.act = actuator.got.append
    return actuator


def test_actuators_are_joined_by_name():
    a, b, empty = part("A", 2, [3]), part("B", 1, [2, 4], {1: [1]}), part("C", 0, [])
    both = Actuators([b, empty, a])
    assert both.spec == ActionSpec(3, (3, 2, 4))
    assert np.flatnonzero(~both.allowed()).tolist() == [6]
    both.act(Action([1, 2, 3], [0, 1, 2]))
    assert (a.got, b.got, empty.got) == ([([1, 2], [0])], [([3], [1, 2])], [])


@pytest.mark.parametrize("forbidden", [{0: [2]}, {1: [0]}, {0: [0, 1]}])
def test_a_wrong_mask_is_refused(forbidden):
    with pytest.raises(GameError, match="`A` forbids"):
        Actuators([part("A", 0, [2], forbidden)]).allowed()


def test_keys_drive_inputs():
    pressed = {"a", "w", "space"}
    move = KeyboardActuator("move", pressed, ("a", "d"), ("s", "w"))
    jump = KeyboardActuator("jump", pressed, "space")
    both = Actuators([move, jump])
    both.act(both.heuristic())
    assert (both.spec, move.value, jump.value) == (ActionSpec(2, (2,)), (-1, 1), True)


def test_a_reward_must_be_finite():
    with pytest.raises(GameError, match="`Counter` got a reward of nan"):
        Academy().add(Counter()).add_reward(np.nan)


def test_a_recording_pairs_each_observation_with_its_action_and_replaces_no_file():
    for stem in ("Counter", "Counter_0"):
        academy = Academy()
        academy.add(Counter()).recorder = Recorder(limit=5)
        with pytest.raises(GameClosed):  # noqa: PT012
            while True:
                academy.step()
        recording = read_demo(Path(f"Demonstrations/{stem}.demo")).recording
        assert recording.done.tolist() == [False, False, True, False, True]
        assert recording.actions.continuous.ravel().tolist() == [0.5, 0.5, 0, 0.5, 0]


def test_switching_the_recorder_off_cuts_the_episode_short():
    with Academy() as academy:
        agent = academy.add(Counter())
        agent.recorder = Recorder("a/../b")
        for tick in range(9):
            agent.recorder.recording = tick == 0
            academy.step()
    assert read_demo(Path("Demonstrations/ab.demo")).recording.interrupted.tolist() == [False, True]


class Rememberer(Agent):
    branches, right = (2,), 0

    def begin_episode(self):
        self.bit = self.academy.rng.integers(2)

    def observe(self):
        return (2 * self.bit - 1) * (self.step_count == 1)

    def act(self, action):
        if self.step_count == 3:
            self.right += action.discrete[0] == self.bit
            self.end_episode()


def test_a_model_with_memory_plays_locally_and_a_misfit_names_the_sensor():
    settings = quick(network_settings={"memory": {"sequence_length": 4, "memory_size": 16}})
    Rememberer.model = run(Remember.environment(DISCRETE), settings).behaviors["Probe"].model
    academy = Academy(seed=0)
    agents = [academy.add(Rememberer()) for _ in range(10)]
    for _ in range(30):
        academy.step()
    assert sum(agent.right for agent in agents) > 90

    academy = Academy()
    academy.add(type("Wide", (Rememberer,), {"observe": lambda self: (1, 2)})())
    with pytest.raises(ModelError, match=r"`VectorSensor_size2` gives \(2,\), and the model takes"):
        academy.step()
