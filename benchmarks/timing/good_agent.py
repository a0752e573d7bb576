"""Minutes to a good agent, on a game that costs 5 ms a frame.

The clock runs from the start of the command until it has written its first model that scores 95 on
fresh episodes. ML-Agents has Unity's configuration for 3DBall, and Rollick has none.
"""

import json
import shutil
import time

import psutil

from benchmarks.timing.rivals import summaries

GAME = ["--scene", "ball", "--frame-ms", 5]
TARGET, INTERVAL, MOST_STEPS = 95, 4000, 300_000
SCORED_FRAMES = 3100


def seconds(peers, trainer, config, seed):
    """The run goes on until it ends or its own reward is past the target. Then it is scored."""
    run_id, began = f"good-{trainer}-{seed}", time.time()
    process = peers.start(trainer, run_id, config, "--seed", seed, *peers.on_standin(run_id, GAME))
    while process.poll() is None and not is_past_target(summaries(peers.log(run_id))):
        time.sleep(0.5)
    assert not process.poll()
    if process.returncode is None:
        for each in (*psutil.Process(process.pid).children(recursive=True), process):
            each.kill()  # ML-Agents' workers would outlive it, and keep the port.
        process.wait()
    return first_good_model(peers, peers.folder / run_id) - began


def is_past_target(lines):
    """One summary may be lucky, and come before any model that is as good."""
    return sum(x >= TARGET or step > MOST_STEPS for _, step, x in lines) >= 2


def first_good_model(peers, run):
    """The time at which it was written."""
    models = sorted((x.stat().st_mtime, x) for x in run.glob("*/*-*.onnx"))
    return next((at for at, model in models if score(peers, model) >= TARGET), float("inf"))


def score(peers, model):
    (folder := peers.folder / "scored").mkdir(exist_ok=True)
    shutil.copy(model, folder / "3DBall.onnx")
    flags = ["--scene", "ball", "--models", folder, "--frames", SCORED_FRAMES]
    return json.loads(peers.ask_standin("player.py", *flags))["mean_return"]["3DBall?team=0"]


def good_agent(peers, seed):
    every = {"checkpoint_interval": INTERVAL, "keep_checkpoints": 1000}
    configs = {
        "rollick": {"default_settings": {"trainer_type": "auto", "summary_freq": 12_000, **every}},
        "mlagents": peers.config("ppo/3DBall", **every),
    }
    minutes = [seconds(peers, *pair, seed) / 60 for pair in configs.items()]
    yield "minutes to a good agent at 5 ms a frame, against ML-Agents", minutes


ROWS = {"good_agent": good_agent}
