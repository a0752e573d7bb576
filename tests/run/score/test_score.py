"""The best model and `stop_at_reward`, which both go by the score."""

from pathlib import Path

import numpy as np
import pytest
from helpers import quick, read_json, run, run_model
from probes import Echo

from rollick.games.game import Outcome

RUN = Path("results/ppo")


def best():
    return read_json(RUN / "run_logs/training_status.json")["Probe"].get("best")


def answers(name):
    outputs = run_model(RUN / name, obs_0=[[-1], [1]], action_masks=np.ones((2, 2)))
    return outputs["deterministic_discrete_actions"].ravel().tolist()


def lessons(threshold):
    criteria = {"behavior": "Probe", "measure": "progress", "threshold": threshold}
    easy = {"name": "easy", "value": 0, "completion_criteria": criteria}
    return {"environment_parameters": {"level": {"curriculum": [easy, {"name": "b", "value": 1}]}}}


class Lottery(Echo):
    """Whatever is done, one episode in four is won at once, and the others are lost much later."""

    def act(self, actions):
        self.time += 1
        won = (self.secret & self.decoy).astype(bool)
        return Outcome(won * 1.0, won | (self.time == 40))


class Levels(Echo):
    """At level 0 every answer pays 1. At level 1 only the right one pays, and less."""

    def act(self, actions):
        reward, ended, _ = super().act(actions)
        is_easy = self.parameter("level", 0, np.arange(self.areas)) < 1
        return Outcome(np.where(is_easy, 1, 0.8 * reward), ended)


class Fickle(Echo):
    """After a while, it pays a little for the wrong answer, and nothing for the right one."""

    played = 0

    def act(self, actions):
        reward, ended, _ = super().act(actions)
        self.played += 1
        return Outcome(reward if self.played < 150 else (1 - reward) / 2, ended)


class Lasting(Echo):
    """Each step pays. Episodes take one step up to step 320, and after that 200."""

    played = 0

    def act(self, actions):
        self.played += 1
        return Outcome(np.ones(self.areas), np.full(self.areas, self.played in (*range(21), 220)))


def test_an_agent_that_has_begun_to_last_is_not_held_to_its_short_episodes():
    run(Lasting.environment(), quick(max_steps=3000, summary_freq=500))
    assert best()["reward"] > 150
    assert best()["steps"] > 1000


@pytest.mark.parametrize("trainer", ["ppo", "poca"])
def test_short_lucky_episodes_neither_stop_a_run_nor_make_a_best_model(trainer):
    settings = quick(trainer_type=trainer, max_steps=45_000, summary_freq=500, stop_at_reward=0.5)
    settings["hyperparameters"] = {"buffer_size": 50_000}
    assert run(Lottery.environment(areas=512), settings).behaviors["Probe"].steps >= 45_000
    assert best()["reward"] == pytest.approx(0.25, abs=0.15)


def test_stop_at_reward():
    results = run(Echo.environment(), quick(stop_at_reward=0.9))
    assert results.completed
    assert results.behaviors["Probe"].steps < 4000
    assert answers("Probe.onnx") == [0, 1]


def test_an_easy_lesson_neither_stops_a_run_nor_leaves_its_best_model():
    settings = quick(max_steps=8000, summary_freq=500, stop_at_reward=0.75)
    results = run(Levels.environment(), settings, lessons(threshold=0.2))
    assert 2000 < results.behaviors["Probe"].steps < 8000
    assert 0.75 <= best()["reward"] < 0.81
    assert answers("Probe.best.onnx") == [0, 1]


def test_a_run_that_ends_just_after_a_new_lesson_has_no_best_model():
    run(Levels.environment(), quick(max_steps=1030, summary_freq=500), lessons(threshold=0.96))
    assert (best(), (RUN / "Probe.best.onnx").exists()) == (None, False)


def test_the_best_model_is_kept_beside_the_latest_and_through_a_resume():
    changes = {"beta": 0.2, "learning_rate_schedule": "constant"}
    settings = quick(summary_freq=320, max_steps=9000, hyperparameters=changes)
    run(Fickle.environment(), settings)
    run(Fickle.environment(), settings | {"max_steps": 9600}, resume=True)
    assert (answers("Probe.best.onnx"), answers("Probe.onnx")) == ([0, 1], [1, 0])
    assert best()["steps"] < 2500


def test_a_model_that_has_not_played_is_not_said_to_have(caplog):
    caplog.set_level("INFO")
    # The only update comes at the end, so its weights have played no episode yet.
    run(Echo.environment(), quick(max_steps=288, summary_freq=288), no_overlap=True)
    assert (RUN / "Probe.best.onnx").read_bytes() == (RUN / "Probe.onnx").read_bytes()
    assert "The play just before it scored 0." in caplog.messages[-1]


def test_long_episodes_with_a_time_penalty_are_scored_whole():
    class Slow(Echo):
        def act(self, actions):
            self.time += 1
            length = np.where(self.secret & self.decoy, 20, 1500)
            return Outcome(np.full(self.areas, -0.001), self.time == length)

    settings = quick(max_steps=80_000, stop_at_reward=-0.9)
    settings["hyperparameters"] = {"buffer_size": 90_000}
    progress = run(Slow.environment(areas=32), settings).behaviors["Probe"]
    assert progress.steps >= 80_000
    assert progress.estimate.low < -1.13 < progress.estimate.high < -0.5


def test_a_resume_waits_for_a_long_episode_to_end_and_keeps_its_best_model():
    class Slow(Echo):
        def act(self, actions):
            self.time += 1
            return Outcome(np.full(self.areas, 0.01), self.time == 600)

    settings = quick(max_steps=20_000, hyperparameters={"buffer_size": 90_000})
    run(Slow.environment(), settings)
    (RUN / "run_logs/moment.pt").unlink()
    progress = run(Slow.environment(), settings | {"max_steps": 28_000}, resume=True)
    assert progress.behaviors["Probe"].score == pytest.approx(6)
    assert not list(RUN.glob("*.best.backup-*"))
