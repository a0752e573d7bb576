"""A run that is stopped and resumed is the run that was not."""

import shutil
from pathlib import Path

import pytest
import torch
from helpers import charts, learner_for, played, quick, read_json, run
from probes import CONTINUOUS, DISCRETE, HYBRID, Echo, Remember

from rollick.adapters.loading import load_game
from rollick.checkpoints.checkpoint import FORMAT, read_checkpoint
from rollick.checkpoints.replay import load_replay
from rollick.core.errors import ResultsError
from rollick.core.specs import BehaviorSpec
from rollick.learn.data.tree import take
from rollick.run.behavior import BehaviorTrainer
from rollick.run.runner import Runner
from rollick.run.subscribers import checkpoints

FIXTURES = Path(__file__).parents[1] / "fixtures"
STATUS = "results/ppo/run_logs/training_status.json"
CONSTANT = {"hyperparameters": {"learning_rate_schedule": "constant"}, "time_horizon": 16}
MEMORY = {
    "network_settings": {"normalize": True, "memory": {"sequence_length": 4, "memory_size": 8}}
}
SELF_PLAY = {"self_play": {"save_steps": 150, "team_change": 500, "swap_steps": 90, "window": 2}}
REPLAY = {"hyperparameters": {"save_replay_buffer": True, "buffer_size": 500}}
LESSONS = [
    {"name": "a", "value": 5, "completion_criteria": {"behavior": "3DBall", "threshold": 0.5}},
    {"name": "b", "value": {"sampler_type": "gaussian", "sampler_parameters": {"mean": 9}}},
]
CASES = {
    "ppo": ("3DBall", quick("ppo", CONSTANT, MEMORY, reward_signals={"extrinsic": {}, "rnd": {}})),
    "sac": ("3DBall", quick("sac", CONSTANT, REPLAY)),
    "poca": ("DungeonEscape", quick("ppo", CONSTANT, trainer_type="poca")),
    "self-play": ("Tennis", quick("ppo", CONSTANT, SELF_PLAY)),
    "poca in self-play": ("SoccerTwos", quick("ppo", CONSTANT, SELF_PLAY, trainer_type="poca")),
    "jointed": ("Walker", quick("ppo", CONSTANT)),
}


def newest(run_id):
    return {
        path.parent.name: read_checkpoint(path)
        for path in Path("results", run_id).glob("*/checkpoint.pt")
    }


def assert_same(one, other):
    assert one.keys() == other.keys()
    for name in one:
        assert one[name].step == other[name].step
        torch.testing.assert_close(one[name].tensors, other[name].tensors, atol=0, rtol=0)


@pytest.mark.parametrize(
    ("case", "no_overlap"), [*((case, False) for case in CASES), ("ppo", True)]
)
def test_resuming_at_a_checkpoint_gives_the_same_weights(case, no_overlap):
    game, settings = CASES[case]
    sections = (
        {"environment_parameters": {"gravity": {"curriculum": LESSONS}}} if game == "3DBall" else {}
    )

    def train(run_id, max_steps, **flags):
        changed = settings | {"max_steps": max_steps, "checkpoint_interval": 700}
        run(load_game(game, 4, 1), changed, sections, run_id=run_id, no_overlap=no_overlap, **flags)

    train("whole", 1600)
    train("broken", 700)
    shutil.copytree("results/broken", "results/forgetful")
    train("broken", 1600, resume=True)
    assert_same(newest("whole"), newest("broken"))

    Path("results/forgetful/run_logs/moment.pt").write_text("damaged")
    train("forgetful", 1600, resume=True)
    with pytest.raises(AssertionError):
        assert_same(newest("whole"), newest("forgetful"))


def test_a_stop_at_any_step_is_exact_too_with_two_behaviors(monkeypatch):
    settings = quick("ppo", SELF_PLAY, trainer_type="poca", max_steps=900, time_horizon=16)
    run(load_game("StrikersVsGoalie", 4, 1), settings, run_id="whole")
    step = Runner._step

    def stopping(self):
        step(self)
        self._run.stop._request() if self._run.collector.decisions["Goalie"] % 500 == 0 else None

    monkeypatch.setattr(Runner, "_step", stopping)
    runs = 0
    while not run(load_game("StrikersVsGoalie", 4, 1), settings, resume=runs > 0).completed:
        runs += 1
    assert runs > 1
    assert_same(newest("whole"), newest("ppo"))


def test_the_newest_file_is_refreshed_by_the_clock_and_changes_nothing(monkeypatch):
    settings = quick(max_steps=600, keep_checkpoints=2, checkpoint_interval=320)
    run(Echo.environment(), settings, run_id="plain")
    saved_at, save = [], BehaviorTrainer.save
    monkeypatch.setattr(checkpoints, "REFRESH_SECONDS", -1)
    monkeypatch.setattr(
        BehaviorTrainer, "save", lambda *x: (save(*x), saved_at.append(newest("ppo")["Probe"].step))
    )
    run(Echo.environment(), settings)
    assert len(saved_at) > 30
    assert sorted(x.name for x in Path("results/ppo").glob("*/*-*.pt")) == [
        "Probe-320.pt",
        "Probe-608.pt",
    ]
    assert_same(newest("plain"), newest("ppo"))


@pytest.mark.parametrize(
    "damage", [lambda x: x[:-9], lambda x: x[:5000] + bytes(99) + x[5099:], lambda x: b""]
)
def test_a_damaged_checkpoint_falls_back_and_charts_do_not_double_back(damage, caplog):
    settings = quick(max_steps=960, checkpoint_interval=320, summary_freq=160)
    run(Echo.environment(), settings)
    for name in ("checkpoint.pt", "Probe-960.pt"):
        path = Path("results/ppo/Probe", name)
        path.write_bytes(damage(path.read_bytes()))
    run(Echo.environment(), settings | {"max_steps": 800}, resume=True)
    assert "Probe-960.pt is damaged. Falling back to Probe-640.pt" in caplog.text
    assert list(charts("results/ppo/Probe")["Policy/Entropy"]) == [160, 320, 480, 640, 800]


def test_steps_count_past_2_to_the_31():
    run(Echo.environment(), quick(max_steps=160))
    path = Path("results/ppo/Probe/checkpoint.pt")
    torch.save(torch.load(path) | {"step": 2**31 - 160}, path)
    Path("results/ppo/run_logs/moment.pt").unlink()
    results = run(Echo.environment(), quick(max_steps=2**31 + 800), resume=True)
    assert results.behaviors["Probe"].gradient_steps
    assert max(charts("results/ppo/Probe")["Policy/Entropy"]) == 2**31 + 800


STORED = quick(
    "sac",
    REPLAY,
    SELF_PLAY,
    network_settings={"hidden_units": 4, "num_layers": 1, "normalize": True},
    hyperparameters={"batch_size": 8, "buffer_size": 40},
)
TINY = {"hidden_units": 4, "num_layers": 1, "normalize": True}
SIGNALLED = {
    "trainer_type": "auto",
    "network_settings": TINY,
    "reward_signals": {"extrinsic": {}, "rnd": {"network_settings": TINY}},
}


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_run_of_each_format_resumes_whole(number, caplog):
    shutil.copytree(FIXTURES / f"format-{number}", "results/ppo")
    (stored,) = newest("ppo").values()
    listed = [entry["steps"] for entry in read_json(STATUS)["Probe"]["checkpoints"]]
    run(Remember.environment(HYBRID), STORED | {"max_steps": stored.step}, resume=True)
    assert_same({"Probe": stored}, newest("ppo"))
    resumed = newest("ppo")["Probe"].values
    pools = [values["behavior"]["OpponentPool"] for values in (stored.values, resumed)]
    torch.testing.assert_close(*pools, atol=0, rtol=0)
    assert resumed["run"]["SelfPlay"] == stored.values["run"]["SelfPlay"]
    assert [x["steps"] for x in read_json(STATUS)["Probe"]["checkpoints"]] == listed
    assert "starts empty" not in caplog.text


@pytest.mark.parametrize(("method", "actions"), [("off", CONTINUOUS), ("on", HYBRID)])
def test_an_auto_run_of_format_2_gets_an_actor_with_all_that_adam_knew(method, actions):
    shutil.copytree(FIXTURES / f"format-2-{method}-policy", "results/ppo")
    stored = torch.load("results/ppo/Probe/checkpoint.pt")
    settings = {"trainer_type": "auto", "max_steps": stored["step"]}
    run(Echo.environment(actions), settings, resume=True)
    resumed = torch.load("results/ppo/Probe/checkpoint.pt")
    assert (stored["format"], resumed["format"]) == (2, FORMAT)
    for name, tensor in stored["tensors"].items():
        if not name.startswith("q_target."):
            assert torch.equal(resumed["tensors"][name.replace(".policy.", ".actor.")], tensor)
    layer = "backbone.trunk.0.weight"
    for copy in ["actor", "prior"] if method == "off" else ["actor"]:
        assert torch.equal(
            resumed["tensors"][f"{copy}.{layer}"], stored["tensors"][f"policy.{layer}"]
        )


@pytest.mark.parametrize(("method", "actions"), [("off", CONTINUOUS), ("on", HYBRID)])
def test_an_earlier_auto_run_learns_on_with_its_own_method(method, actions, caplog):
    shutil.copytree(FIXTURES / f"format-2-{method}-policy", "results/ppo")
    run(Echo.environment(actions), {"trainer_type": "auto", "max_steps": 24000}, resume=True)
    assert ("twin critic" in newest("ppo")["Probe"].roles.values()) == (method == "off")
    assert played(Echo.environment(actions)) > 0.9
    assert "starts empty" not in caplog.text


def test_an_earlier_replay_keeps_each_step_with_its_action_and_reward():
    path = FIXTURES / "format-2-off-policy/Probe/replay.pt"
    replay = learner_for(BehaviorSpec(Echo.sensors, CONTINUOUS), {"trainer_type": "auto"}).replay
    load_replay(path, replay)
    (bits,), _, action, rewards, goes_on = take(replay.columns, replay.starts())
    misses = abs(action.continuous - bits / 2)[:, 0]
    assert len(rewards) > 100
    assert rewards == pytest.approx(1 - misses.clip(max=1) ** 2, abs=1e-5)
    assert not goes_on.any()


def test_an_auto_run_of_format_3_keeps_its_reward_signal_and_its_groups():
    shutil.copytree(FIXTURES / "format-3-groups", "results/ppo")
    stored = torch.load("results/ppo/Probe/checkpoint.pt")
    run(Echo.environment(), SIGNALLED | {"max_steps": stored["step"]}, resume=True)
    resumed = torch.load("results/ppo/Probe/checkpoint.pt")
    assert (stored["format"], resumed["roles"]["critic"]) == (3, "group critic")
    assert len(resumed["tensors"]) == len(stored["tensors"])
    for name, tensor in stored["tensors"].items():
        moved = name.replace("rnd.predictor.norm", "rnd.norm")
        moved = moved.replace("rnd.predictor.backbone.", "rnd.predictor.")
        assert torch.equal(resumed["tensors"][moved], tensor)


def test_a_newer_format_and_a_file_that_would_run_code_are_refused():
    class Trap:
        def __reduce__(self):
            return Path("sprung").touch, ()

    run(Echo.environment(DISCRETE), quick(max_steps=16))
    path, settings = Path("results/ppo/Probe/checkpoint.pt"), quick(init_path="trap.pt")
    torch.save(torch.load(path) | {"format": FORMAT + 1}, path)
    with pytest.raises(ResultsError, match=f"is in format {FORMAT + 1}.*Upgrade Rollick"):
        run(Echo.environment(), quick(), resume=True)
    torch.save({"format": 1, "step": Trap()}, "trap.pt")
    with pytest.raises(ResultsError, match="more than tensors and numbers"):
        run(Echo.environment(), settings, run_id="other")
    assert not Path("sprung").exists()
