"""Whether the default ending comes at the right time. `learning.py --ending` runs this.

A run is left to end by itself, and is then resumed to three times its steps. Gains count from
random play. The shipped model should have 95% of the longer run's gain, and the run should have
taken at most four times the steps of its first model that had as much, or 50,000.
"""

import json
import math
import re
import shutil

import rollick

EPISODES, SEARCH_EPISODES = 1000, 200
MOST_SECONDS = 10
ENOUGH, LONGER, MOST_TIMES, FREE_STEPS = 0.95, 3, 4, 50_000
SEARCH_GROWTH = 1.25


def evaluate(env, areas, model, episodes):
    """With as many areas as in training, since an area's first episode may be unlike the rest."""
    flags = {"env": env, "num_areas": areas, "seed": 1000, "time_limit": f"{MOST_SECONDS}s"}
    (found,) = rollick.evaluate(model, episodes=episodes, quiet=True, **flags).values()
    return found


def numbered_models(run):
    """Give some of a run's models by their steps, each a quarter later than the one before."""
    found = {int(re.split("[-.]", x.name)[-2]): x for x in run.glob("*/*-*[0-9].onnx")}
    chosen = {}
    for step in sorted(found):
        if step >= SEARCH_GROWTH * max(chosen, default=0):
            chosen[step] = found[step]
    return chosen


def measure(folder, game, seed, areas, interval, settings):
    """Train and score one run, unless its figures are there already."""
    run = folder / f"{re.split('[:/]', game)[-1]}.ending.{seed}"
    path = run.with_name(f"{run.name}.result")
    if path.exists():
        return
    flags = {"env": game, "num_areas": areas, "seed": seed, "quiet": True}
    flags |= {"results_dir": folder, "run_id": run.name}
    own = {"trainer_type": "auto", "checkpoint_interval": interval, "keep_checkpoints": 0}
    config = {"default_settings": own | settings}
    (ended,) = rollick.train(config, force=True, **flags).behaviors.values()
    shipped = shutil.copy(ended.model, run / "shipped.onnx")
    longer = {"max_steps": LONGER * ended.steps, "checkpoint_interval": ended.steps}
    (later,) = rollick.train(config, resume=True, set=longer, **flags).behaviors.values()

    fresh = [evaluate(game, areas, x, EPISODES) for x in ("random", shipped, later.model)]
    chance, own, best = (x["score"] for x in fresh)
    enough = chance + ENOUGH * (best - chance)
    reached = (
        step
        for step, model in numbered_models(run).items()
        if evaluate(game, areas, model, SEARCH_EPISODES)["score"] >= enough
    )
    figures = {
        "game": run.name.partition(".")[0],
        "steps": ended.steps,
        "needed": next(reached, later.steps),
        "share": (own - chance) / (best - chance),
        "scores": [chance, own, best],
        "reported": ended.score,
        "margins": [ended.estimate.margin, fresh[1]["interval"][1] - own],
    }
    path.write_text(json.dumps(figures))


def print_table(folder):
    runs = [json.loads(path.read_text()) for path in sorted(folder.glob("*.result"))]
    titles = ["Game", "Ended at", "Needed", "Share of the gain", "In time", "Enough"]
    print(f"| {' | '.join(titles)} |\n" + "|---" * len(titles) + "|")
    for game in dict.fromkeys(x["game"] for x in runs):
        own = [x for x in runs if x["game"] == game]
        in_time = [x["steps"] <= max(FREE_STEPS, MOST_TIMES * x["needed"]) for x in own]
        cells = [
            game,
            ", ".join(f"{x['steps'] // 1000}k" for x in own),
            ", ".join(f"{x['needed'] // 1000}k" for x in own),
            ", ".join(f"{x['share']:.0%}" for x in own),
            f"{sum(in_time)} of {len(own)}",
            f"{sum(x['share'] >= ENOUGH for x in own)} of {len(own)}",
        ]
        print(f"| {' | '.join(cells)} |")
    agree = [abs(x["reported"] - x["scores"][1]) <= math.hypot(*x["margins"]) for x in runs]
    print(f"\nThe run's own score agreed with the fresh one in {sum(agree)} of {len(runs)}.")
