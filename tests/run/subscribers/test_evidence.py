import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from flawed import Case, Racer, environment, variant
from helpers import quick, run, weights
from probes import HYBRID, Echo, Endure, Look, Remember

from rollick import train
from rollick.core.statistics import Aggregation
from rollick.monitor.diagnosis.evidence import EXPLAINED, LENGTH, REWARD
from rollick.monitor.recorder import following
from rollick.monitor.recorder.budget import Budget
from rollick.monitor.recorder.files import KEPT_STAGES, read_evidence, read_traces, trace_files
from rollick.monitor.recorder.training import TrainingRecorder
from rollick.run.score import yardsticks
from rollick.run.subscribers.evidence import EvidenceLog

PROBE = Path("results/ppo/Probe")


@pytest.fixture
def at_every_batch(monkeypatch):
    monkeypatch.setattr(Budget, "is_due", True)


@pytest.mark.parametrize("trainer", ["ppo", "sac"])
def test_keeping_evidence_changes_nothing_that_is_learnt(trainer, at_every_batch, monkeypatch):
    settings = quick(trainer, max_steps=400 if trainer == "sac" else 1600, time_horizon=2)
    run(Remember.environment(HYBRID), settings)
    assert len(read_evidence(PROBE).evidence.curve(EXPLAINED))
    assert 1 < len(trace_files(PROBE)) <= KEPT_STAGES
    monkeypatch.setattr(EvidenceLog, "subscribe", lambda *_: None)
    run(Remember.environment(HYBRID), settings, run_id="without")
    torch.testing.assert_close(weights("ppo"), weights("without"), atol=0, rtol=0)


def test_an_episode_that_came_in_pieces_is_kept_whole_with_the_games_statistics():
    class Counted(variant(Racer, crash=0, road=10, progress=0.1, step_cost=0)):
        behavior = "Probe"

        def act(self, action):
            self.academy.record("Laps", 3)
            self.offset = 0
            super().act(action)

    run(environment(Case(Counted, None)), quick(max_steps=800, time_horizon=3))
    evidence = read_evidence(PROBE).evidence
    assert set(evidence.curve("Laps").values) == {3}
    facts = (
        evidence.episodes.lengths,
        evidence.episodes.highest_rewards,
        evidence.episodes.returns,
    )
    assert np.allclose(np.transpose(facts), [10, 0.1, 2])
    for trace in read_traces(max(trace_files(PROBE).items())[1]):
        assert trace.rewards == pytest.approx([0.1] * 9 + [1.1])
        assert trace.observed[0].values[2] == pytest.approx(np.arange(10) / 10)
        assert (trace.ending, len(trace.values), len(trace.continuous[0])) == ("ended", 10, 10)


@pytest.mark.parametrize("horizon", [2, 64])
def test_the_steps_after_the_last_reward_are_counted_across_pieces(horizon):
    class PaidOnce(Racer):
        behavior, max_step = "Probe", 9

        def act(self, action):
            self.add_reward(self.step_count == 3)

    run(environment(Case(PaidOnce, None)), quick(max_steps=300, time_horizon=horizon))
    assert set(read_evidence(PROBE).evidence.episodes.idle_steps) == {5}


def test_a_camera_is_kept_as_frames_and_a_time_limit_as_such():
    run(Look.environment(), quick(max_steps=64, network_settings={"vis_encode_type": "match3"}))
    (frames,) = read_traces(max(trace_files(PROBE).items())[1])[0].frames
    assert (frames.width, frames.height, frames.count) == (20, 20, 1)
    run(Endure.environment(mortal=False), quick(max_steps=128), force=True)
    assert read_evidence(PROBE).evidence.episodes.interrupted.all()
    assert {x.ending for path in trace_files(PROBE).values() for x in read_traces(path)} == {
        "timed out"
    }


@pytest.mark.parametrize("agents", [1, 200])
def test_a_summed_statistic_is_per_step_and_a_most_recent_one_is_no_mean(agents):
    class Counted(Racer):
        behavior, max_step, steps = "Probe", 0, 0

        def act(self, action):
            self.steps += 1
            self.academy.record("Steps", 1, Aggregation.SUM)
            self.academy.record("Round", self.steps // 7, Aggregation.MOST_RECENT)

    run(environment(Case(Counted, None, areas=agents)), quick(max_steps=3000 + 100 * agents))
    evidence = read_evidence(PROBE).evidence
    assert evidence.curve("Steps (per step)").values[:-1] == pytest.approx(1, abs=0.1)
    rounds = evidence.curve("Round (latest)").values
    assert rounds[-1] > rounds[0]
    assert not (rounds % 1).any()


def test_an_episode_that_never_ends_is_kept_by_its_latest_steps(monkeypatch):
    class Endless(Racer):
        behavior, max_step = "Probe", 0

        def act(self, action):
            self.distance += 1
            self.add_reward(1)

    monkeypatch.setattr(following, "_MAX_STEPS", 50)
    run(environment(Case(Endless, None, areas=1)), quick(max_steps=400, time_horizon=10))
    (trace,) = read_traces(max(trace_files(PROBE).items())[1])
    assert (trace.ending, len(trace.rewards), trace.earlier_steps) == ("goes on", 50, 350)
    assert (trace.earlier_reward, trace.run_step) == (350, 400)
    assert trace.observed[0].values[2] * Racer.road == pytest.approx(np.arange(350, 400))


def test_a_resume_without_evidence_goes_on_from_the_charts():
    run(Echo.environment(), quick(max_steps=600, summary_freq=100))
    (PROBE / "evidence.json").unlink()
    run(Echo.environment(), quick(max_steps=1200, summary_freq=100), resume=True)
    steps = read_evidence(PROBE).evidence.curve(REWARD).steps
    assert (steps[0], steps[-1]) == (250, 1200)


def test_a_resume_goes_on_from_the_evidence_up_to_its_checkpoint():
    settings = quick(max_steps=1024, checkpoint_interval=512)
    run(Echo.environment(), settings)
    before = read_evidence(PROBE).evidence
    run(Echo.environment(), settings | {"max_steps": 768}, resume_from=512)
    after = read_evidence(PROBE).evidence
    assert (after.steps, after.state, after.setup.from_scratch) == (768, "finished", True)
    assert after.curve(REWARD).values[0] == before.curve(REWARD).values[0]
    assert 500 <= after.curve(LENGTH).counts.sum() == after.episode_count <= 768
    assert max(trace_files(PROBE)) == 768


def test_force_removes_the_evidence_of_the_earlier_run():
    run(Echo.environment(), quick(max_steps=64))
    shutil.copytree(PROBE, PROBE.with_name("Gone"))
    run(Echo.environment(), quick(max_steps=32), force=True)
    assert sorted(x.name for x in Path("results/ppo").glob("*/e*.json")) == [
        "episodes-32.json",
        "evidence.json",
    ]


def test_a_failure_in_keeping_evidence_does_not_end_the_run(monkeypatch, caplog):
    monkeypatch.setattr(TrainingRecorder, "add_batch", lambda *_: 1 / 0)
    assert run(Echo.environment(), quick(max_steps=600)).completed
    assert caplog.text.count("no more evidence is kept") == 1


def test_a_finished_run_still_knows_which_episodes_were_open(monkeypatch):
    """Without that, its last episodes would seem to be the short ones."""
    monkeypatch.setattr(yardsticks, "_LEAST_STEPS", 0)
    train(env="3DBall", set={"max_steps": 1500}, seed=1, run_id="ball", quiet=True)
    evidence = read_evidence(Path("results/ball/3DBall")).evidence
    assert evidence.yardsticks
    assert 0 < evidence.open_since <= evidence.steps
