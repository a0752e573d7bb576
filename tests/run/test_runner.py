"""Runs of several behaviors, of very many agents, and with subscribers of other kinds."""

import itertools

import numpy as np
import pytest
from arenas import Player, Report
from helpers import charts, quick, read_json, run
from probes import CONTINUOUS, Echo
from scripted import Scripted

from rollick.cli.main import main
from rollick.games.game import Outcome
from rollick.run.subscribers import late_behaviors


def pair(late_after=0):
    """A game of two behaviors. The second joins once this many episodes have been played."""
    episodes = itertools.count()

    def game(rng, parameter):
        players = [Player("Early", 1, 2), Player("Late", 1, 2)][
            : 1 + (next(episodes) >= late_after)
        ]
        chosen = yield [Report(player, [0]) for player in players]
        return [Report(player, [0], chosen[player], done=True) for player in players], None

    return Scripted(game)


def unequal(late_steps):
    return {"behaviors": {"Early": quick(max_steps=320), "Late": quick(max_steps=late_steps)}}


def test_a_finished_behavior_counts_no_more_steps_and_the_run_is_completed():
    results = run(pair(), quick(), unequal(1600))
    assert {name: x.steps for name, x in results.behaviors.items()} == {"Early": 320, "Late": 1600}
    assert results.completed
    assert list(charts("results/ppo/Early")["Policy/Entropy"]) == [320]


def test_a_resumed_run_waits_for_a_behavior_that_appears_late():
    run(pair(late_after=200), quick(), unequal(320))
    results = run(pair(late_after=200), quick(), unequal(960), resume=True)
    assert (results.completed, results.behaviors["Late"].steps) == (True, 960)


def test_one_that_never_appears_is_named_and_keeps_its_state(monkeypatch, caplog):
    monkeypatch.setattr(late_behaviors, "_LEAST_PATIENCE", 500)
    run(pair(), quick(), unequal(320))
    assert not run(pair(late_after=10**9), quick(), unequal(960), resume=True).completed
    assert "`Late` has not finished training, but has not appeared" in caplog.text
    status = read_json("results/ppo/run_logs/training_status.json")
    assert status["Late"]["final_checkpoint"]["steps"] == 320


class Endless(Echo):
    max_steps = 10**9

    def act(self, actions):
        reward = self.marks(actions)
        self.begin(np.arange(self.areas))
        return Outcome(reward, np.zeros(self.areas, bool))


@pytest.mark.parametrize("trainer", ["ppo", "poca"])
def test_2000_agents_in_endless_episodes_learn(trainer):
    changes = {"batch_size": 500, "buffer_size": 4000, "num_epoch": 3}
    settings = quick(trainer_type=trainer, max_steps=60_000, hyperparameters=changes)
    settings["reward_signals"] = {"extrinsic": {"gamma": 0.1}}
    progress = run(Endless.environment(CONTINUOUS, areas=2000), settings).behaviors["Probe"]
    assert progress.gradient_steps > 200
    assert charts("results/ppo/Probe")["Policy/Extrinsic Value Estimate"][progress.steps] > 0.85


def test_a_run_that_is_too_short_for_an_update_says_so(caplog):
    run(Echo.environment(), quick(max_steps=100))
    assert "reached `max_steps` before its first update" in caplog.text


def test_a_time_limit_saves_and_stops():
    results = run(Echo.environment(), quick(max_steps=10**9), time_limit="0.01m")
    assert (results.completed, results.behaviors["Probe"].model.exists()) == (False, True)
    assert main(["config", "results/ppo/configuration.yaml"]) == 0
    assert main(["config", "--time-limit", "5"]) == 2
