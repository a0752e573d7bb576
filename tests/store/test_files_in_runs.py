"""Whole runs, while another program has their files open."""

import subprocess
import sys

from helpers import charts, quick

import rollick
from rollick.store import files
from rollick.store.checkpoint import read_checkpoint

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


def test_a_run_reaches_its_last_step_while_a_scanner_keeps_opening_its_files():
    """Only Windows lets an open file get in the way, so that is where this can fail."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", SCANNER], **pipes) as scanner:
        results = train(4000)
        assert int(scanner.communicate()[0]) >= 8
    files.settle()
    run, progress = results.folder, results.behaviors["Basic"]
    assert results.completed
    assert read_checkpoint(run / "Basic/checkpoint.pt").step == progress.steps >= 4000
    assert progress.model.read_bytes() == (run / f"Basic/Basic-{progress.steps}.onnx").read_bytes()
    assert set(charts(run / "Basic")["Policy/Entropy"]) >= set(range(200, 4001, 200))
    assert len(list(run.glob("Basic/Basic-*.pt"))) == 2
    assert [*run.rglob("*.newer-*"), *run.rglob("*.partial")] == []
