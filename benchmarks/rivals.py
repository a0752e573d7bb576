"""The built-in 3DBall under other trainers. Stable-Baselines3 must be in this environment."""

import json
import os
import re
import subprocess
import sys

from peers import HERE

from rollick.api import read_settings

UNITY_STEPS = 72_000


def summaries(log):
    """(seconds, step, reward) for each."""
    lines = re.findall(r"Step: (\d+)\. Time Elapsed: ([\d.]+) s\. Mean Reward: (-?\d+\.\d+)", log)
    return [(float(seconds), int(step), float(reward)) for step, seconds, reward in lines]


def rate(log):
    (began, first, _), *_, (ended, last, _) = summaries(log)
    return (last - first) / (ended - began)


def rival(python, script, *arguments):
    path = {"PYTHONPATH": str(HERE.parent / "src")}
    line = list(map(str, [python, HERE / script, *arguments]))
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
    return {
        "decisions/s, against ML-Agents on `rollick serve`": rates,
        "decisions/s, against Stable-Baselines3": [rates[0], theirs["steps"] / theirs["seconds"]],
    }


def race(peers, seed):
    """From the first step until the latest 100 episodes have a mean of 95.

    Each trainer has the best of four or five settings that were tried.
    """
    config = read_settings("3DBall").model_dump(mode="json", include={"behaviors", "env_settings"})
    (behavior,), config["env_settings"]["num_areas"] = config["behaviors"].values(), 32
    sizes = {"batch_size": 512, "buffer_size": 4096, "num_epoch": 4}
    behavior["hyperparameters"] |= sizes | {"learning_rate": 2e-3}
    behavior |= {"stop_at_reward": 95, "max_steps": 640_000}
    assert not peers.start("rollick", f"race-{seed}", config, "--seed", seed).wait()
    timers = json.loads((peers.folder / f"race-{seed}/run_logs/timers.json").read_text())
    ours = sum(timers["children"][x]["total"] for x in ("game", "acting", "waiting"))
    ours = ours if "has reached" in peers.log(f"race-{seed}") else float("inf")
    others = {"Stable-Baselines3": (sys.executable, "rival_sb3.py", "tuned")}
    if peers.options.puffer:
        others["PufferLib"] = (peers.options.puffer / "bin/python", "rival_puffer.py")
    return {
        f"seconds to a reward of 95, against {name}": [ours, _seconds_to_95(*line, seed)]
        for name, line in others.items()
    }


def _seconds_to_95(*line):
    found = rival(*line, limit := 10**6)
    return found["seconds"] if found["steps"] <= limit else float("inf")


ROWS = {x.__name__: x for x in (built_in, race)}
