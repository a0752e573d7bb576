"""Rollick, mlagents 1.1.0 and a trainer that does nothing, in turn on the same scenes and YAML."""

import json
import re
import statistics

import yaml
from peers import HERE, TRAINERS, Peers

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


def read_config(peers, name):
    own = HERE / f"configs/{name}.yaml"
    text = (own if own.exists() else peers.standin / f"configs/{name}.yaml").read_text()
    return yaml.safe_load(text.replace("$SHARED", str(peers.shared)))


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


def measure(peers, name, options):
    (scene, target), config = WORK[name], read_config(peers, name)
    game = ["--scene", scene] + (["--target", target] if target else [])
    reports = {trainer: [] for trainer in ("null", *options.trainers)}
    for seed in options.seeds:
        if scene != "soccer":  # The null trainer knows only the stand-in's own scenes.
            reports["null"].append(
                json.loads(peers.ask_standin("null_trainer.py", 4, "--scene", scene))
            )
        for trainer in options.trainers:
            flags = ["--seed", seed, "--base-port", options.port]
            run, report = peers.train(trainer, f"{name}-{trainer}-{seed}", config, game, *flags)
            reports[trainer].append(report)
            notes = [updates(trainer, run), f"violations {report['violations']}"]
            if target:
                notes.append(f"{target} after {report.get('decisions_to_target')} decisions")
            if target and trainer == "rollick":
                notes.append(f"the exported model scores {model_score(peers, run, scene)}")
            print(f"  {name}, seed {seed}, {trainer}: {'; '.join(notes)}", flush=True)
    return {trainer: found for trainer, found in reports.items() if found}


def main():
    parser = Peers.parser(__doc__)
    parser.add_argument("work", nargs="*", default=list(WORK), help=", ".join(WORK))
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--trainers", nargs="+", choices=TRAINERS, default=TRAINERS)
    options = parser.parse_args()
    peers = Peers(options)
    for name in options.work:
        reports = measure(peers, name, options)
        for figure in ("decisions_per_second", "longest_wait_ms", "decisions_to_target"):
            medians = {
                trainer: statistics.median(report.get(figure, float("inf")) for report in found)
                for trainer, found in reports.items()
            }
            ratio = (
                f": {medians['rollick'] / medians['mlagents']:.2f}x"
                if len(options.trainers) == 2
                else ""
            )
            listed = ", ".join(f"{trainer} {median:.0f}" for trainer, median in medians.items())
            print(f"{name}, {figure}: {listed}{ratio}", flush=True)


if __name__ == "__main__":
    main()
