"""Each command, timed as a whole process, on a small input and on one ten times as large.

Left out are `play`, which waits for a person, and `push` and `pull`, which wait for the network.
"""

import itertools
import re
import shutil
import subprocess
import sys
import time
import urllib.request
from functools import cache

import numpy as np
import yaml

from rollick.evaluation.play.ratings import cycles, elo_ratings

SIZES = (10, 1)
TRAINING_STEPS = 40_000
ROLLER_BALL = ("--env", "RollerBall")


def line(*words):
    return [sys.executable, "-m", "rollick", *map(str, words)]


def seconds(peers, *words):
    began = time.perf_counter()
    done = subprocess.run(
        line(*words), cwd=peers.folder, capture_output=True, text=True, check=False
    )
    assert not done.returncode, done.stdout + done.stderr
    return time.perf_counter() - began


@cache
def trained(peers, game, steps, *changes):
    """Train a game with its own configuration. Give the run's folder, and the seconds it took."""
    run_id = re.sub(r"\W", "-", "-".join([game, str(steps), *changes]))
    changed = [x for change in (f"max_steps={steps}", *changes) for x in ("--set", change)]
    taken = seconds(peers, "train", game, "--run-id", run_id, "--seed", 1, *changed)
    return peers.folder / "results" / run_id, taken


def roller_ball(peers, size):
    return trained(peers, "RollerBall", TRAINING_STEPS * size)[0]


@cache
def copies(peers, count):
    """A results folder with so many runs."""
    folder = peers.folder / f"copies-{count}"
    for index in range(count):
        shutil.copytree(roller_ball(peers, 1), folder / f"run{index}")
    return folder


def behaviors(peers, count):
    settings = {"hyperparameters": {"batch_size": 64}, "network_settings": {"hidden_units": 64}}
    written = {"behaviors": {f"Agent{index}": dict(settings) for index in range(count)}}
    (path := peers.folder / f"behaviors-{count}.yaml").write_text(yaml.safe_dump(written))
    return path


def models(peers, game, steps, count):
    """So many of a run's checkpoints, as models."""
    run, _ = trained(peers, game, steps, f"checkpoint_interval={steps // 40}", "keep_checkpoints=0")
    found = sorted(run.glob("*/*-*[0-9].onnx"), key=lambda path: path.stat().st_mtime)
    return found[-30 :: 30 // count]


def wide(peers, size):
    """A model of about 30,000 weights, or of ten times as many."""
    return trained(
        peers,
        "Basic",
        500,
        f"network_settings.hidden_units={round(170 * size**0.5)}",
        "network_settings.num_layers=2",
    )[0]


def recordings(peers, count):
    folder = peers.folder / f"recordings-{count}"
    folder.mkdir(exist_ok=True)
    for index in range(count):
        shutil.copyfile(peers.shared / "unity/demos/ExpertPushBlock.demo", folder / f"{index}.demo")
    return folder


def in_game(peers, size):
    return [roller_ball(peers, size), *ROLLER_BALL]


COMMANDS = {
    "doctor, 16 and 160 agents": lambda _, n: ["doctor", "--env", "Tennis", "--num-areas", 8 * n],
    "init, 16 and 160 agents": lambda _, n: [
        *("init", f"{time.time_ns()}.yaml", "--env", "PushBlock", "--num-areas", 16 * n)
    ],
    "config, 20 and 200 behaviors": lambda peers, n: ["config", behaviors(peers, 20 * n)],
    "sweep, 1 and 10 trials": lambda _, n: [
        *("sweep", "RollerBall", "--trials", n, "--set", "max_steps=20000"),
        *("--run-id", time.time_ns()),
    ],
    "diagnose, 40k and 400k steps": lambda peers, n: ["diagnose", roller_ball(peers, n)],
    "runs, 20 and 200 runs": lambda peers, n: ["runs", copies(peers, 20 * n)],
    "report, 2 and 20 runs": lambda peers, n: ["report", *copies(peers, 2 * n).iterdir()],
    "eval, 5,000 and 50,000 episodes": lambda peers, n: [
        *("eval", *in_game(peers, 10), "--episodes", 5000 * n)
    ],
    "rank by return, 3 and 30 models": lambda peers, n: [
        *("rank", *models(peers, "RollerBall", 200_000, 3 * n), *ROLLER_BALL)
    ],
    "rank by wins, 5 and 15 models, or 10 and 105 pairs": lambda peers, n: [
        *("rank", *models(peers, "Tennis", 100_000, 15 if n > 1 else 5)),
        *("--env", "Tennis", "--episodes", 100),
    ],
    "export, 30k and 300k weights": lambda peers, n: ["export", wide(peers, n), "--out", "m.onnx"],
    "export --levels, of 40k and 400k steps": lambda peers, n: [
        *("export", *in_game(peers, n), "--levels", "easy=0.3,medium=0.65")
    ],
    "export --smooth, of 5k and 50k steps": lambda peers, n: [
        *("export", trained(peers, "3DBall", 5000 * n)[0], "--env", "3DBall", "--smooth")
    ],
    "distill, 30k and 300k steps": lambda peers, n: [
        *("distill", *in_game(peers, 10), "--hidden-units", 16, "--out", "small.onnx"),
        *("--steps", 30_000 * n),
    ],
    "inspect, 30k and 300k weights": lambda peers, n: ["inspect", wide(peers, n)],
    "watch, 2 and 20 seconds": lambda peers, n: [
        *("watch", "RollerBall", "--out", "watched.gif", "--seconds", 2 * n)
    ],
    "demo, 2 and 20 MB": lambda peers, n: ["demo", recordings(peers, n)],
}
WITHOUT_INPUT = (["games"], ["schema"], ["completion", "bash"])


def dashboard(peers, count):
    """The seconds until it has listed the runs."""
    folder, began = copies(peers, count), time.perf_counter()
    words = line("dashboard", folder, "--no-browser")
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        address = next(x for said in process.stdout for x in re.findall(r"http://[\w.:]+", said))
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(f"{address}/api/runs").read()
        process.kill()
    return time.perf_counter() - began


def served(peers, steps):
    """The seconds in which a trainer gets so many steps from it."""
    build = peers.script("Served", "-m", "rollick", "serve", "3DBall")
    flags = ["--env", build, "--base-port", peers.options.port, "--set", f"max_steps={steps}"]
    return seconds(peers, "train", "3DBall", "--force", "--run-id", "served", *flags)


def rating(count):
    """The seconds for `rank`'s table of ratings and cycles, if every pair has played."""
    rng, pairs = np.random.default_rng(0), itertools.combinations(range(count), 2)
    points = {pair: (rng.random(100) < rng.random()).astype(float).tolist() for pair in pairs}
    began = time.perf_counter()
    elo_ratings(points, count)
    assert cycles(points)
    return time.perf_counter() - began


def commands(peers, seed):
    timed = {
        "train, 40k and 400k steps": lambda n: trained(peers, "RollerBall", TRAINING_STEPS * n)[1],
        **{k: lambda n, x=x: seconds(peers, *x(peers, n)) for k, x in COMMANDS.items()},
        "dashboard, 20 and 200 runs": lambda n: dashboard(peers, 20 * n),
        "serve, 5k and 50k steps": lambda n: served(peers, 5000 * n),
        "rank's table, 30 and 100 models": lambda n: rating(100 if n > 1 else 30),
        **{x[0]: lambda _, x=x: seconds(peers, *x) for x in WITHOUT_INPUT},
    }
    for title, timing in timed.items():
        if re.search(peers.options.only, title):
            yield f"seconds for {title}", list(map(timing, SIZES))


ROWS = {"commands": commands}
