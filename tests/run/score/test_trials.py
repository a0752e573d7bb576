"""Under `auto`, the file to ship is the best model that the run has measured."""

import re
from pathlib import Path

import numpy as np
import pytest
from helpers import read_json, run, run_model
from probes import CONTINUOUS, Echo

import rollick
from rollick.checkpoints.checkpoint import read_checkpoint
from rollick.core.steps import Team
from rollick.games.game import Outcome, Side
from rollick.monitor.dashboard.runs import open_run
from rollick.monitor.dashboard.views import overview
from rollick.run.collect.actor import PolicyActor
from rollick.run.collect.local import LocalCollector
from rollick.run.score import ending

AUTO = {"trainer_type": "auto", "network_settings": {"hidden_units": 16}, "effort": 1}
RUN = Path("results/ppo")


def answers(name="Probe.onnx"):
    outputs = run_model(RUN / name, obs_0=[[-1], [1]], action_masks=np.ones((2, 2)))
    return outputs["deterministic_discrete_actions"].ravel().tolist()


class Fickle(Echo):
    """After `turn` steps, it pays a little for the wrong answer, and fines the right one."""

    played, turn = 0, 12_000

    def act(self, actions):
        reward, ended, _ = super().act(actions)
        self.played += self.areas
        return Outcome(reward if self.played < self.turn else 0.5 - 2 * reward, ended)


@pytest.mark.parametrize(
    ("areas", "turn"),
    [
        pytest.param(1, 3500, marks=pytest.mark.long),
        (16, 8000),
        pytest.param(2000, 80_000, marks=pytest.mark.long),
    ],
)
def test_a_collapse_is_not_shipped_and_measuring_takes_a_tenth_at_most(areas, turn, monkeypatch):
    def act(actor, decisions, plain=PolicyActor.act):
        counts[actor] = counts.get(actor, 0) + len(decisions.slots)
        return plain(actor, decisions)

    counts, environment = {}, Fickle.environment(areas=areas)
    monkeypatch.setattr(PolicyActor, "act", act)
    environment.game.turn = turn
    progress = run(environment, AUTO | {"max_steps": 3 * turn}).behaviors["Probe"]
    assert answers() == [0, 1] != answers(f"Probe/Probe-{progress.steps}.onnx")
    assert (RUN / "Probe.onnx").read_bytes() == progress.best_model.read_bytes()
    assert progress.score > 0.55  # The final model earns 0.5 at best.
    in_trials, in_matches = list(counts.values())[1], environment.game.played - progress.steps
    assert 0 < in_trials < in_trials + in_matches <= 0.1 * environment.game.played


def test_every_place_shows_the_same_score(caplog):
    caplog.set_level("INFO")
    progress = run(Echo.environment(CONTINUOUS), AUTO | {"max_steps": 4000}).behaviors["Probe"]
    assert f"ship {progress.model}" in caplog.messages[-1]
    assert f"Its score is {progress.estimate}" in caplog.messages[-1]
    (row,) = overview([open_run(RUN)])[0]["behaviors"]
    status = read_json(RUN / "run_logs/training_status.json")["Probe"]
    assert row["score"]["value"] == status["best"]["reward"] == progress.score
    assert f"to {progress.score:.3g}." in row["figures"]


def test_the_best_model_outlasts_a_resume_and_is_what_export_writes():
    run(Fickle.environment(), AUTO | {"max_steps": 24_000})
    run(Fickle.environment(), AUTO | {"max_steps": 30_000}, resume=True)
    assert answers() == [0, 1]
    rollick.export(RUN, out=RUN / "again.onnx")
    assert (RUN / "again.onnx").read_bytes() == (RUN / "Probe.onnx").read_bytes()

    start = {"init_path": str(RUN / "Probe/Probe.best.pt"), "max_steps": 800}
    assert run(Echo.environment(), AUTO | start, run_id="new").behaviors["Probe"].score > 0.8


def test_a_game_that_pays_less_after_a_resume_does_not_keep_the_old_model_for_ever():
    class Poor(Echo):
        def act(self, actions):
            reward, ended, _ = super().act(actions)
            return Outcome((1 - reward) / 10, ended)

    run(Echo.environment(), AUTO | {"max_steps": 8000})
    (RUN / "run_logs/moment.pt").unlink()
    run(Poor.environment(), AUTO | {"max_steps": 40_000}, resume=True)
    assert (answers(), answers("Probe.best.backup-1.onnx")) == ([1, 0], [0, 1])


def test_the_kept_checkpoints_reach_from_early_to_late():
    run(
        Echo.environment(), AUTO | {"max_steps": 20_000, "checkpoint_interval": 1000, "effort": 0.1}
    )
    steps = sorted(read_checkpoint(path).step for path in RUN.glob("Probe/Probe-*.pt"))
    assert len(steps) == 5
    assert steps[0] < 4000 < steps[2] < 16_000 < 20_000 <= steps[4]


def test_the_live_view_has_a_score_before_any_episode_has_ended():
    class Long(Echo):
        def act(self, actions):
            return Outcome(np.full(self.areas, 0.5), np.zeros(self.areas, bool))

    score = run(Long.environment(), AUTO | {"max_steps": 400}).behaviors["Probe"].estimate
    assert (score.value, score.unit) == (500, "rate")


def test_without_max_steps_it_ends_once_it_has_levelled_off(monkeypatch, caplog):
    caplog.set_level("INFO")
    monkeypatch.setattr(ending, "LEAST_STEPS", 3000)
    results = run(Echo.environment(), AUTO)
    first = results.behaviors["Probe"]
    assert (results.completed, first.max_steps, answers()) == (True, None, [0, 1])
    assert first.score > 0.95
    assert first.steps < 40_000
    assert "Probe has levelled off" in caplog.text
    assert run(Echo.environment(), AUTO, resume=True).behaviors["Probe"].steps >= 2 * first.steps


def test_a_behavior_that_has_levelled_off_learns_the_next_lesson(monkeypatch, caplog):
    class Two(Echo):
        seats = (0, 1)

        def __init__(self):
            super().__init__()
            self.sides = tuple(Side(Team(name), self.sensors) for name in ("Probe", "Judge"))

        def observe(self, agents):
            return super().observe(agents // 2)

        def act(self, actions):
            wanted = self.secret ^ self.parameter("flip", 0, self.secret).astype(int)
            right = actions.discrete.reshape(-1, 2) == wanted[:, None]
            return Outcome(1.0 * right, np.ones(self.areas, bool))

    caplog.set_level("INFO")
    monkeypatch.setattr(ending, "LEAST_STEPS", 3000)
    criteria = {"behavior": "Judge", "measure": "progress", "threshold": 0.9}
    lessons = [
        {"name": "a", "value": 0, "completion_criteria": criteria},
        {"name": "b", "value": 1},
    ]
    sections = {
        "behaviors": {"Judge": {"max_steps": 25_000, "effort": 0.1}},
        "environment_parameters": {"flip": {"curriculum": lessons}},
    }
    assert run(Two.environment(), AUTO, sections).completed
    assert answers() == [1, 0]
    assert re.search("moves on to lesson 1.*Probe has levelled off", caplog.text, re.DOTALL)


def test_stop_at_reward_goes_by_the_model_that_is_shipped(monkeypatch):
    def start_trial(*arguments, plain=LocalCollector.start_trial):
        trials.append(arguments[-1])
        plain(*arguments)

    trials = []
    monkeypatch.setattr(LocalCollector, "start_trial", start_trial)
    results = run(Echo.environment(), AUTO | {"max_steps": 50_000, "stop_at_reward": 0.9})
    assert results.behaviors["Probe"].steps < 20_000
    assert any(trials)
    outputs = run_model(RUN / "Probe.onnx", obs_0=[[1]] * 2000, action_masks=np.ones((2000, 2)))
    assert outputs["discrete_actions"].mean() > 0.9
