"""The built-in 3DBall under other trainers. Stable-Baselines3 must be in this environment."""

import itertools
import json
import os
import re
import subprocess
import sys
import time

from benchmarks.support.peers import REPOSITORY, SUPPORT

UNITY_STEPS = 72_000


def summaries(log):
    """(seconds, step, reward) for each."""
    lines = re.findall(r"Step: (\d+)\. Time Elapsed: ([\d.]+) s\. Mean Reward: (-?\d+\.\d+)", log)
    return [(float(seconds), int(step), float(reward)) for step, seconds, reward in lines]


def rate(log):
    (began, first, _), *_, (ended, last, _) = summaries(log)
    return (last - first) / (ended - began)


def rival(python, script, *arguments):
    path = {"PYTHONPATH": str(REPOSITORY / "src")}
    line = list(map(str, [python, SUPPORT / script, *arguments]))
    said = subprocess.run(line, stdout=subprocess.PIPE, check=True, env=os.environ | path).stdout
    return json.loads(said.splitlines()[-1])


def built_in(peers, seed):
    """With Unity's configuration."""
    served, rates = peers.script("Served", "-m", "rollick", "serve", "3DBall"), []
    for trainer, game, times in (("rollick", "3DBall", 5), ("mlagents", served, 1)):
        config = peers.config("ppo/3DBall", max_steps=times * UNITY_STEPS)
        run_id = f"built-in-{trainer}-{seed}"
        assert not peers.start(trainer, run_id, config, "--env", game, "--seed", seed).wait()
        rates.append(rate(peers.log(run_id)))
    theirs = rival(sys.executable, "rival_sb3.py", "unity", seed, UNITY_STEPS // 2)
    yield "decisions/s, against ML-Agents on `rollick serve`", rates
    yield "decisions/s, against Stable-Baselines3", [rates[0], theirs["steps"] / theirs["seconds"]]


def race(peers, seed):
    """From the start of the process until the game ends it, at a mean of 95 over 100 episodes.

    Every trainer may use every core. Each PPO has the best of the four or five settings tried.
    """
    sizes = {"batch_size": 512, "buffer_size": 4096, "num_epoch": 4, "learning_rate": 2e-3}
    tuned = {"hyperparameters": sizes | {"beta": 0.001}, "max_steps": 640_000}
    tuned["network_settings"] = {"normalize": True, "hidden_units": 64}
    ours = {}
    # Left to itself, `auto` may end its run before the game has seen that mean.
    untuned = {"trainer_type": "auto", "max_steps": tuned["max_steps"]}
    for name, behavior in {"PPO": tuned, "auto": untuned}.items():
        flags = [
            "--env",
            f"{SUPPORT / 'rival_game.py'}:RacedBall",
            "--num-areas",
            32,
            "--seed",
            seed,
        ]
        run_id, began = f"race-{name}-{seed}", time.perf_counter()
        peers.start("rollick", run_id, {"default_settings": behavior}, *flags).wait()
        has_won = '"reached": true' in peers.log(run_id)
        ours[name] = time.perf_counter() - began if has_won else float("inf")
    others = {"Stable-Baselines3": (sys.executable, "rival_sb3.py", "tuned")}
    if peers.options.puffer:
        others["PufferLib"] = (peers.options.puffer / "bin/python", "rival_puffer.py")
    theirs = {name: _seconds_to_95(*line, seed) for name, line in others.items()}
    for own, other in itertools.product(ours, theirs):
        yield f"{own}'s seconds to a reward of 95, against {other}", [ours[own], theirs[other]]


def _seconds_to_95(*line):
    began = time.perf_counter()
    has_won = rival(*line, 10**6)["reached"]
    return time.perf_counter() - began if has_won else float("inf")


ROWS = {x.__name__: x for x in (built_in, race)}
