import re
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import charts, quick, read_json, run, run_model, score
from probes import CONTINUOUS, HYBRID, Echo, Remember

import rollick
from rollick.config.load import load
from rollick.core.errors import ResultsError
from rollick.learn.on_policy import OnPolicy

RUN = Path("results/ppo")
FROZEN = quick(hyperparameters={"learning_rate": 0, "learning_rate_schedule": "constant"})


def tensors(run_id="ppo"):
    return torch.load(f"results/{run_id}/Probe/checkpoint.pt")["tensors"]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def numbered():
    return sorted(int(path.stem.split("-")[1]) for path in RUN.glob("Probe/Probe-*.pt"))


def test_the_folder_is_laid_out_as_mlagents_lays_it_out(caplog):
    caplog.set_level("INFO")
    settings = quick(max_steps=1250, summary_freq=500, checkpoint_interval=320, keep_checkpoints=2)
    run(Remember.environment(CONTINUOUS), settings, seed=-1, no_overlap=True)
    assert {
        re.sub(r"tfevents.*|(?<=episodes-).*", "", path.relative_to(RUN).as_posix())
        for path in contents(RUN)
    } == {
        *("configuration.yaml", "Probe.onnx", "Probe.best.onnx"),
        *("Probe/checkpoint.pt", "Probe/Probe.best.pt", "Probe/events.out."),
        *("Probe/evidence.json", "Probe/episodes-"),
        *(f"Probe/Probe-{step}.{kind}" for step in (960, 1296) for kind in ("pt", "onnx")),
        *("run_logs/timers.json", "run_logs/training_status.json", "run_logs/moment.pt"),
    }
    status = read_json(RUN / "run_logs/training_status.json")["Probe"]
    assert [entry["steps"] for entry in status["checkpoints"]] == [960, 1296]
    assert Path(status["final_checkpoint"]["file_path"]) == RUN / "Probe.onnx"
    saved = load(RUN / "configuration.yaml")
    assert (saved.behaviors["Probe"].max_steps, saved.env_settings.seed >= 0) == (1250, True)

    line = (
        r"Probe\. Step: (\d+)\. Time Elapsed: \d+\.\d{3} s\. "
        r"Mean Reward: 0\.\d{3}\. Std of Reward: 0\.\d{3}\. Training\."
    )
    assert re.findall(line, caplog.text) == ["500", "1000", "1296"]
    points = charts(RUN / "Probe")
    assert points["Environment/Episode Length"] == {500: 3, 1000: 3, 1296: 3}
    assert points["Policy/Entropy"][500] == pytest.approx(1.419, abs=0.03)
    # The learner's figures are a batch behind.
    assert points["Policy/Extrinsic Reward"] == pytest.approx(
        points["Environment/Cumulative Reward"], abs=0.2
    )
    assert {"Losses/Policy Loss", "Losses/Value Loss"} < points.keys()
    gauge = read_json(RUN / "run_logs/timers.json")["gauges"][
        "Probe.Environment.EpisodeLength.mean"
    ]
    assert gauge == {"value": 3, "min": 3, "max": 3, "count": 3}


def test_the_model_is_the_trained_policy():
    model = run(Echo.environment(), quick(max_steps=2000)).behaviors["Probe"].model
    outputs = run_model(model, obs_0=[[-1], [1]], action_masks=np.ones((2, 2)))
    assert outputs["deterministic_discrete_actions"].tolist() == [[0], [1]]


@pytest.mark.parametrize("trainer", ["ppo", "sac"])
def test_one_seed_gives_one_result(trainer):
    settings = quick(trainer, network_settings={"memory": {"sequence_length": 2}}, max_steps=600)
    for run_id, seed in {"a": 1, "b": 1, "c": 2}.items():
        run(Remember.environment(HYBRID), settings, run_id=run_id, seed=seed)
    a, b, c = map(tensors, "abc")
    assert all(torch.equal(a[name], b[name]) for name in a)
    assert not all(torch.equal(a[name], c[name]) for name in a)


def test_an_existing_run_is_left_alone():
    run(Echo.environment(), quick(max_steps=100))
    with pytest.raises(ResultsError, match=r"already exists.*--resume.*--force"):
        run(Echo.environment(), quick())


def test_resume_restores_everything_and_wins_over_init_path():
    settings = quick(network_settings={"normalize": True}, max_steps=1600, checkpoint_interval=800)
    run(Echo.environment(), settings)
    before = tensors()
    run(Echo.environment(), settings | {"init_path": "nowhere.pt"}, resume=True)
    torch.testing.assert_close(tensors(), before, atol=0, rtol=0)
    results = run(
        Echo.environment(), settings | {"max_steps": 1760, "keep_checkpoints": 2}, resume=True
    )
    assert results.behaviors["Probe"].mean_reward > 0.9
    assert numbered() == [1600, 1760]


@pytest.mark.parametrize(
    ("changes", "misfit", "loss"),
    [
        ({"hidden_units": 9}, "hidden_units  was 32, is 9", "the network is narrower"),
        ({"num_layers": 1}, "num_layers  was 2, is 1", "the network has fewer layers"),
        ({"memory": {"sequence_length": 4}}, "memory_size  was 0, is 128", "`memory` was switched"),
    ],
)
def test_a_misfit_fails_a_resume_and_is_reported_on_initialising(changes, misfit, loss, caplog):
    run(Echo.environment(HYBRID), quick(max_steps=100))
    before, settings = contents(RUN), quick(network_settings=changes, max_steps=200)
    with pytest.raises(ResultsError, match=misfit):
        run(Echo.environment(HYBRID), settings, resume=True)
    run(Echo.environment(HYBRID), settings, run_id="new", initialize_from="ppo")
    assert loss in caplog.text
    assert contents(RUN) == before


@pytest.mark.parametrize(
    ("init_path", "flags"),
    [
        (None, {"initialize_from": "ppo"}),
        ("Probe-2000.pt", {"initialize_from": "ppo"}),
        ("results/ppo/Probe/checkpoint.pt", {}),
    ],
)
def test_initialising_takes_the_weights_and_not_the_step(init_path, flags):
    run(Echo.environment(), quick(max_steps=2000))
    settings = FROZEN | {"max_steps": 160, "init_path": init_path}
    progress = run(Echo.environment(), settings, run_id="new", **flags).behaviors["Probe"]
    assert progress.steps == 160
    assert progress.mean_reward > 0.9


def test_force_clears_the_runs_own_files_and_no_others():
    run(Echo.environment(), quick(max_steps=640, checkpoint_interval=320))
    mine = [RUN / "notes.txt", RUN / "Probe/best.pt", RUN / "Probe/Probe-7.onnx"]
    for path in mine:
        path.write_text("mine")
    assert score(Echo.environment(), FROZEN | {"max_steps": 160}) < 0.7
    assert numbered() == [160]
    assert list(charts(RUN / "Probe")["Policy/Entropy"]) == [160]
    assert all(path.read_text() == "mine" for path in mine)


def test_force_does_not_remove_what_the_run_starts_from_or_plays_against():
    run(Echo.environment(), quick(max_steps=100))
    (RUN / "champion.onnx").write_bytes((RUN / "Probe.onnx").read_bytes())
    before = contents(RUN)
    with pytest.raises(ResultsError, match=r"--force would remove .* start from"):
        run(Echo.environment(), quick(), force=True, initialize_from="ppo")
    for uses in (
        {"init_path": "results/ppo/Probe/checkpoint.pt"},
        {"self_play": {"opponents": ["random", "results/ppo"]}},
        {"self_play": {"opponents": "Probe=results/../results/ppo/Probe.onnx"}},
        {"evaluation": {"opponents": "results/ppo/Probe/Probe.best.pt"}},
    ):
        config = {"behaviors": {"Late": quick(**uses)}, "default_settings": quick(max_steps=100)}
        with pytest.raises(ResultsError, match="--force would remove"):
            rollick.train(config, env="Basic", run_id="ppo", force=True, no_overlap=True)
    assert contents(RUN) == before
    config["behaviors"]["Late"] = quick(self_play={"opponents": "results/ppo/champion.onnx"})
    rollick.train(config, env="Basic", run_id="ppo", force=True, no_overlap=True, time_limit="0.1s")
    assert (RUN / "champion.onnx").exists()
    assert not (RUN / "Probe.onnx").exists()


def test_a_critic_that_cannot_be_charted_does_not_end_the_run(monkeypatch, caplog):
    monkeypatch.setattr(OnPolicy, "predict_returns", lambda self, batch: 1 / 0)
    assert run(Echo.environment(), quick(max_steps=1000), no_overlap=True).completed
    assert caplog.text.count("critic have gaps: ZeroDivisionError") == 1


class Stopping(Echo):
    def act(self, actions):
        self.acted = getattr(self, "acted", 0) + 1
        if self.acted == 100:
            raise KeyboardInterrupt
        return super().act(actions)


@pytest.mark.parametrize("flags", [{}, {"resume": True}, {"force": True}])
def test_inference_plays_the_model_past_max_steps_and_writes_nothing(flags, caplog):
    run(Echo.environment(), quick(max_steps=2000))
    before = contents("results")
    caplog.set_level("INFO")
    results = run(Stopping.environment(), quick(max_steps=10), inference=True, **flags)
    assert results.behaviors["Probe"].mean_reward > 0.9
    assert "Not Training" in caplog.text
    assert contents("results") == before


def test_inference_without_a_model_says_so(caplog):
    run(Stopping.environment(), quick(), inference=True)
    assert "starts with random weights" in caplog.text


@pytest.mark.parametrize("name", ["../x", "a/b", "CON", "..", "run_logs", "공 놀이", "a:b?"])
def test_any_behavior_name_stays_inside_the_run(name):
    game = type("Named", (Echo,), {"name": name})
    run(game.environment(), quick(max_steps=16))
    assert run(game.environment(), quick(max_steps=32), resume=True).behaviors[name].steps == 32
    assert all(len(path.relative_to(RUN).parts) <= 2 for path in contents(""))
