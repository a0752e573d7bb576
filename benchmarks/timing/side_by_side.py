"""Rollick, mlagents 1.1.0 and a trainer that does nothing, in turn on the same scenes and YAML."""

import json
import re
from functools import partial

from benchmarks.support.peers import TRAINERS

# By the name of the YAML: the scene, and the score whose steps are counted.
WORK = {
    "ball": ("ball", 90),
    "rays": ("rays", 0.96),
    "ragged": ("ragged", 0.89),
    "camera": ("camera", 0.95),
    "ball_sac": ("ball", 95),
    "soccer": ("soccer", None),
    "imitation": ("rays", None),
}


def updates(trainer, run):
    """Gradient steps, as each trainer counts its own."""
    if trainer == "rollick":
        found = re.findall(
            r"made (\d+) gradient steps on batches of (\d+)", run.with_suffix(".log").read_text()
        )
        return f"{sum(int(steps) for steps, _ in found)} gradient steps of {found[0][1]} rows"

    def count(name, timer):
        own = timer["count"] if re.fullmatch(r"Torch\w+Optimizer\.update", name) else 0
        return own + sum(count(*child) for child in timer.get("children", {}).items())

    return f"{count('', json.loads((run / 'run_logs/timers.json').read_text()))} gradient steps"


def model_score(peers, run, scene):
    peers.ask_standin("check_model.py", "--strict", *run.glob("*.onnx"))
    played = json.loads(
        peers.ask_standin("player.py", "--scene", scene, "--models", run, "--frames", 1100)
    )
    return {name: round(score, 3) for name, score in played["mean_return"].items()}


def measure(name, peers, seed):
    (scene, target), reports = WORK[name], []
    game = ["--scene", scene] + (["--target", target] if target else [])
    for trainer in reversed(TRAINERS):
        run_id = f"{name}-{trainer}-{seed}"
        run, report = peers.train(trainer, run_id, peers.config(name), game, "--seed", seed)
        reports.append(report)
        notes = [updates(trainer, run), f"violations {report['violations']}"]
        if target and trainer == "rollick":
            notes.append(f"the exported model scores {model_score(peers, run, scene)}")
        print(f"  {name}, seed {seed}, {trainer}: {'; '.join(notes)}", flush=True)
    figures = {"decisions/s": "decisions_per_second", "longest pause, ms": "longest_wait_ms"}
    figures |= {f"steps to {target}": "decisions_to_target"} if target else {}
    rows = {
        f"{title}, against ML-Agents": [report.get(key, float("inf")) for report in reports]
        for title, key in figures.items()
    }
    if scene != "soccer":  # The null trainer knows only the stand-in's own scenes.
        null = json.loads(peers.ask_standin("null_trainer.py", 3, "--scene", scene))
        for title, key in (("decisions/s", "decisions_per_second"), ("wait, ms", "median_wait_ms")):
            rows[f"{title}, against the null trainer"] = [reports[0][key], null[key]]
    return rows.items()


ROWS = {name: partial(measure, name) for name in WORK}
