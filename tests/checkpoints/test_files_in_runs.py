"""Whole runs, while another program has their files open."""

import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from helpers import charts, quick
from platforms import IS_WINDOWS, IS_WINE, locked

import rollick
from rollick.checkpoints import files
from rollick.checkpoints.checkpoint import read_checkpoint
from rollick.cli.main import main

SCANNER = """
import contextlib, pathlib, random, sys, threading, time

def scan():
    while True:
        paths = [path for path in pathlib.Path("results").rglob("*.*") if path.suffix != ".lock"]
        with contextlib.suppress(OSError, IndexError), random.choice(paths).open("rb"):
            opened.append(None)
            time.sleep(random.uniform(0, 1.5))
        time.sleep(0.01)

opened = []
for _ in range(8):
    threading.Thread(target=scan, daemon=True).start()
sys.stdin.read()
print(len(opened))
"""


def train(steps, **flags):
    behavior = quick(max_steps=steps, checkpoint_interval=200, summary_freq=200, keep_checkpoints=2)
    flags = {"env": "Basic", "num_areas": 16, "no_overlap": True, "seed": 1} | flags
    return rollick.train({"default_settings": behavior}, **flags)


def test_a_run_reaches_its_last_step_while_a_scanner_keeps_opening_its_files(monkeypatch):
    """Only Windows lets an open file get in the way, so that is where this can fail."""
    # By chance the scanner can outlast the run's last wait. The next test covers that case.
    monkeypatch.setattr(files, "_PATIENT_SECONDS", 120)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", SCANNER], **pipes) as scanner:
        results = train(4000)
        assert int(scanner.communicate()[0]) >= 8
    run, progress = results.folder, results.behaviors["Basic"]
    assert results.completed
    assert read_checkpoint(run / "Basic/checkpoint.pt").step == progress.steps >= 4000
    assert progress.model.read_bytes() == (run / f"Basic/Basic-{progress.steps}.onnx").read_bytes()
    assert set(charts(run / "Basic")["Policy/Entropy"]) >= set(range(200, 4001, 200))
    assert len(list(run.glob("Basic/Basic-*.pt"))) == 2
    assert [*run.rglob("*.newer-*"), *run.rglob("*.partial")] == []


@pytest.mark.parametrize("exclusively", [False, True])
def test_a_run_that_ends_with_its_files_locked_is_resumed(exclusively, monkeypatch, capsys):
    monkeypatch.setattr(files, "_PATIENT_SECONDS", 0)
    train(400)
    model, checkpoint = Path("results/ppo/Basic.onnx"), Path("results/ppo/Basic/checkpoint.pt")
    with ExitStack() as locks:

        def lock_once(behaviors, paths=[model, checkpoint]):  # noqa: B006
            while paths:
                locks.enter_context(locked(paths.pop(), exclusively))

        progress = train(1200, resume=True, on_progress=lock_once).behaviors["Basic"]
    warned = capsys.readouterr().err
    assert progress.model != model
    assert f"Its newest version is {progress.model.absolute()}" in warned
    assert warned.count("is in use by another program") == 1
    assert warned.count("is still in use") == 2
    numbered = checkpoint.with_name(f"Basic-{progress.steps}.onnx")
    assert progress.model.read_bytes() == numbered.read_bytes() != model.read_bytes()

    assert train(1400, resume=True).behaviors["Basic"].model == model
    assert f", at step {progress.steps}." in capsys.readouterr().out
    assert list(Path().rglob("*.newer-*")) == []


def test_force_replaces_a_run_whose_files_are_open(monkeypatch, capsys):
    monkeypatch.setattr(files, "_PATIENT_SECONDS", 0)
    run = train(800).folder
    with ExitStack() as locks:
        for path in run.rglob("*.*"):
            locks.enter_context(locked(path))
        steps = train(300, force=True).behaviors["Basic"].steps
    assert list(charts(run / "Basic")["Policy/Entropy"]) == [200, steps]
    train(400, resume=True)
    assert f", at step {steps}." in capsys.readouterr().out


def test_a_deep_folder_with_spaces_and_other_scripts_holds_a_run():
    where = {"results_dir": "/".join(["Mes jeux vidéo ゲーム " + "x" * 60] * 4), "run_id": "é 1"}
    train(200, **where)
    results = train(400, resume=True, **where)
    assert read_checkpoint(results.folder / "Basic/checkpoint.pt").step >= 400
    assert str(results.folder).startswith("\\\\?\\") == IS_WINDOWS
    if not IS_WINE:  # Wine cannot resolve a path of over 260 characters.
        assert main(["report", str(results.folder)]) == 0


@pytest.mark.parametrize("command", ["train", "sweep"])
@pytest.mark.parametrize(
    "name", ["a<b", "12:30", "why?", "end.", "a /b", "NUL", "x/com1.txt", "é" * 128]
)
def test_a_name_that_windows_cannot_store_is_refused_at_once(command, name, capsys):
    assert main([command, "Basic", "--run-id", name]) == 2
    assert "cannot be stored on every system" in capsys.readouterr().err
    assert list(Path().iterdir()) == []


if not IS_WINDOWS:

    def test_a_run_that_already_has_such_a_name_resumes_and_opens(monkeypatch):
        Path("results/why?").mkdir(parents=True)
        train(200, run_id="why?")
        assert train(400, run_id="why?", resume=True).completed
        monkeypatch.chdir("results")
        assert main(["report", "why?"]) == main(["export", "why?"]) == 0


def test_eval_plays_the_model_that_a_lock_kept_from_its_place(monkeypatch, capsys):
    monkeypatch.setattr(files, "_PATIENT_SECONDS", 0)
    model = train(16, run_id="locked").behaviors["Basic"].model
    stale = shutil.copy(model, "stale.onnx")
    with locked(model):
        newer = train(1500, run_id="locked", resume=True).behaviors["Basic"].model

    def score(name):
        return rollick.evaluate(name, env="Basic", episodes=20, seed=1)["Basic"]["score"]

    assert score(model.parent) == score(model) == score(newer) != score(stale)
    assert capsys.readouterr().err.count(f"so {newer.name} is read") == 1
