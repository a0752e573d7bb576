"""What does each built-in game score, when trained with its own configuration?

A run gets one core, and is stopped at its time limit. Finished rows are kept in `--folder`, so the
command can be given again to go on.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from rollick.games.catalog import GAMES

ROLLICK = [sys.executable, "-m", "rollick"]
ONE_CORE = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
LONG = (
    *("Basic", "3DBall", "3DBallHard", "GridWorld", "RollerBall", "PushBlock", "Hallway"),
    *("SmallWallJump", "FoodCollector", "Bouncer", "Reacher"),
)
"""These get 15 minutes, and the others 5."""
LENGTHY = ("Food", "Match3", "Reacher", "Crawler", "Worm", "Collab", "Visual")
"""Their episodes take long, so 20 are played and not 100."""


def score(name, *models):
    """The first team's mean and its margin: for a group, the group's."""
    episodes = 20 if any(part in name for part in LENGTHY) else 100
    areas = episodes // 5 if "Food" in name else episodes
    flags = ["--episodes", episodes, "--num-areas", areas, "--seed", 1, "--max-length", 5000]
    line = [*ROLLICK, "eval", *models, "--env", name, "--json", *map(str, flags)]
    scores = json.loads(
        subprocess.run(line, stdout=subprocess.PIPE, check=True, env=ONE_CORE).stdout
    )
    side = GAMES[name].load().sides[0]
    own, kind = scores[side.team.behavior], "group_return" if side.grouped else "return"
    return own[f"mean_{kind}"], own[f"{kind}_interval"][1] - own[f"mean_{kind}"]


def train(name, folder):
    flags = ["--run-id", name, "--results-dir", folder, "--force", "--seed", "1", "--no-overlap"]
    with (folder / f"{name}.log").open("w") as log:
        start = time.monotonic()
        run = subprocess.Popen(
            [*ROLLICK, "train", name, *flags], stdout=log, stderr=log, env=ONE_CORE
        )
        try:
            run.wait(60 * (15 if name in LONG else 5))
        except subprocess.TimeoutExpired:
            run.send_signal(signal.SIGINT)
        assert run.wait() == 0, log.name
    status = json.loads((folder / name / "run_logs/training_status.json").read_text())
    steps = sum(x["final_checkpoint"]["steps"] for x in status.values() if "final_checkpoint" in x)
    return steps, time.monotonic() - start


def row(folder, name):
    if not (saved := folder / f"{name}.json").exists():
        steps, seconds = train(name, folder)
        first, *rivals = GAMES[name].load().sides
        models = [f"{first.team.behavior}={folder / name}", *["random"] * len(rivals)]
        scores = {"random": score(name, "random"), "trained": score(name, *models)}
        saved.write_text(json.dumps(scores | {"steps": steps, "seconds": seconds}))
    found = json.loads(saved.read_text())
    random, trained = ("{:.2f} ± {:.2f}".format(*found[key]) for key in ("random", "trained"))
    cost = f"{found['steps'] / 1e6:.2f}M | {found['seconds']:.0f} s"
    return f"| {name} | {random} | {trained} | {cost} | {GAMES[name].benchmark or ''} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=list(GAMES))
    parser.add_argument("--folder", type=Path, default=Path("results/games"))
    parser.add_argument("--jobs", type=int, default=2, help="runs at once")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    print("| Game | Random | Trained | Steps | Time | Unity's benchmark |\n" + "|---" * 6 + "|")
    with ThreadPoolExecutor(options.jobs) as pool:
        for line in pool.map(partial(row, options.folder), options.games):
            print(line, flush=True)


if __name__ == "__main__":
    main()
