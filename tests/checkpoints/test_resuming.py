"""A resume goes on with the run's own settings, and loses none of its files."""

from pathlib import Path

import pytest
import torch
from helpers import quick, read_json, run, weights
from probes import Echo

import rollick
from rollick.config.load import load
from rollick.core.errors import ResultsError

RUN = Path("results/ppo")
FLAGS = {"no_overlap": True, "quiet": True}
CRITERIA = {"behavior": "Basic", "measure": "progress", "threshold": 0.2}
LESSONS = [{"name": "a", "value": 0, "completion_criteria": CRITERIA}, {"name": "b", "value": 1}]


def config(**changes):
    basic = quick(max_steps=800, checkpoint_interval=100, keep_checkpoints=0) | changes
    return {"behaviors": {"Basic": basic}, "environment_parameters": {"x": {"curriculum": LESSONS}}}


def status(name):
    return read_json(RUN / "run_logs/training_status.json")[name]


def contents(pattern):
    return {path: path.read_bytes() for path in RUN.glob(pattern)}


def stop(behaviors):
    raise InterruptedError


def test_without_its_file_a_run_goes_on_as_if_it_had_never_stopped():
    with pytest.raises(InterruptedError):
        rollick.train(config(), env="Basic", num_areas=4, on_progress=stop, **FLAGS)
    before = contents("configuration*")
    assert rollick.train(resume=True, quiet=True).completed
    assert contents("configuration*") == before
    assert (len(status("Basic")["checkpoints"]) > 5, status("x")) == (True, {"lesson_num": 1})
    (RUN / "configuration.yaml").unlink()
    with pytest.raises(ResultsError, match="Name the file that the run was trained with"):
        rollick.train(resume=True, env="Basic")


def test_the_saved_file_keeps_the_seed_and_repeats_a_resumed_run():
    constant = {"hyperparameters": {"learning_rate_schedule": "constant", "buffer_size": 99}}
    rollick.train(config(**constant, max_steps=400), env="Basic", **FLAGS)
    first = (RUN / "configuration.yaml").read_bytes()
    rollick.train(config(**constant), env="Basic", resume=True, **FLAGS)
    assert (RUN / "configuration.backup-1.yaml").read_bytes() == first
    seeds = {load(path).env_settings.seed for path in RUN.glob("configuration*")}
    assert len(seeds) == 1
    rollick.train(RUN / "configuration.yaml", run_id="again", quiet=True)
    torch.testing.assert_close(weights("again"), weights("ppo"), atol=0, rtol=0)


def test_a_typed_lesson_holds_on_a_resume_and_a_files_does_not():
    never = config(max_steps=100) | {"checkpoint_settings": {"lesson": 0}}
    rollick.train(never, env="Basic", **FLAGS)
    rollick.train(never, env="Basic", resume=True, **FLAGS)
    assert status("x") == {"lesson_num": 1}
    longer = config(max_steps=10**6)
    with pytest.raises(InterruptedError):
        rollick.train(longer, env="Basic", resume=True, lesson=0, on_progress=stop, **FLAGS)
    assert status("x") == {"lesson_num": 0}


def test_going_back_loses_neither_the_chosen_checkpoint_nor_the_later_ones():
    settings = quick(max_steps=1600, checkpoint_interval=320, keep_checkpoints=3, summary_freq=320)
    run(Echo.environment(), settings)
    before = contents("**/*.pt") | contents("**/*.onnx")
    del before[RUN / "run_logs/moment.pt"]
    run(Echo.environment(), settings | {"max_steps": 3200}, resume_from=1000, seed=2)
    assert set(before.values()) <= set(contents("**/*.*").values())
    assert (RUN / "Probe/Probe-960.pt").read_bytes() == before[RUN / "Probe/Probe-960.pt"]
    assert [x["steps"] for x in status("Probe")["checkpoints"]] == [960, 2560, 2880, 3200]


def test_resuming_from_a_chosen_checkpoint(caplog):
    caplog.set_level("INFO")
    run(Echo.environment(), quick(max_steps=960, checkpoint_interval=320))
    assert (
        run(Echo.environment(), quick(max_steps=800), resume_from=700).behaviors["Probe"].steps
        == 800
    )
    assert "Probe-640.pt, at step 640" in caplog.text
    with pytest.raises(ResultsError, match=r"no checkpoint up to step 5\. It has"):
        run(Echo.environment(), quick(), resume_from=5)
