"""How many game steps does a good agent take?

It makes the table and the picture in `docs/performance.md`.

Each run's exported models are scored on fresh episodes, and the table goes by the median of the
seeds. All is kept in `--folder` as it comes, so the command can be given again to go on, for other
games, or with a greater `--length`. With no game and `--show`, it only prints and draws.

    python benchmarks/learning.py 3DBall PushBlock
    python benchmarks/learning.py 3DBall --length 5                # Does it keep what it learns?
    python benchmarks/learning.py 3DBall --units observations      # Do units matter?
    python benchmarks/learning.py --ending                         # Does it stop in time?
    python benchmarks/learning.py Hallway --length 6 --config ppo/Hallway.yaml
"""

import argparse
import json
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))  # For a start by this file's path.

import rollick
from benchmarks.quality import ending, rescaled
from rollick.games.catalog import GAMES

EPISODES, MODELS_SCORED, COLUMNS = 64, 5, 5
FOLDER = Path("results/learning")


class Task(NamedTuple):
    """A score, and the steps allowed for it. `settings` holds what `auto` must be told."""

    score: float
    steps: int
    settings: dict = {}  # noqa: RUF012

    def marks(self, length):
        """The steps at which a run of this many times the steps allowed is scored."""
        interval = self.steps // MODELS_SCORED
        return range(interval, round(length * self.steps) + 1, interval)


TASKS = {
    "3DBall": Task(95, 20_000),
    "3DBallHard": Task(95, 25_000),
    "PushBlock": Task(4.5, 70_000),
    "SmallWallJump": Task(0.8, 150_000),
    "Crawler": Task(550, 500_000),
    "Hallway": Task(0.7, 500_000, {"network_settings": {"memory": {"sequence_length": 32}}}),
    "Pyramids": Task(1.75, 750_000),
    "GridWorld": Task(0.8, 100_000),
    "FoodCollector": Task(10, 50_000),
    "DungeonEscape": Task(0.95, 250_000),
    "Reacher": Task(30, 250_000),
    "SoccerTwos": Task(0.8, 500_000, {"self_play": {}}),
    "GridWorldColab": Task(0.8, 60_000),
    "Worm": Task(800, 300_000),
    "Walker": Task(2500, 1_000_000),
    "BigWallJump": Task(0.8, 1_000_000),
    "PushBlockCollab": Task(11, 500_000),
    "Sorter": Task(8, 500_000),
    "Match3VectorObs": Task(38.5, 300_000),
    "Visual3DBall": Task(95, 100_000),
    "gym:Acrobot-v1": Task(-100, 25_000),
    "gym:Pendulum-v1": Task(-200, 10_000),
    "gym:LunarLanderContinuous-v3": Task(200, 50_000),
    "gym:HalfCheetah-v5": Task(3000, 100_000),
}
ENDING_GAMES = (
    *("3DBall", "Basic", "RollerBall", "PushBlock", "SmallWallJump", "FoodCollector"),
    *("3DBallHard", "gym:Acrobot-v1", "gym:CartPole-v1", "gym:Pendulum-v1"),
)


class Record:
    """One run's scores by step, and its milliseconds a step, kept in a file beside the `run`."""

    def __init__(self, folder, game, label, seed):
        self.game, self.label = game, label
        self.run = folder / f"{game.removeprefix('gym:')}.{label}.{seed}"
        self._path = folder / f"{self.run.name}.json"
        saved = json.loads(self._path.read_text()) if self._path.exists() else {"scores": {}}
        self.scores = {int(step): x for step, x in saved["scores"].items()}
        self.ms = saved.get("ms", np.nan)

    def add(self, step, score):
        self.scores[step] = float(score)
        saved = {"game": self.game, "label": self.label, "scores": self.scores, "ms": self.ms}
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.write_text(json.dumps(saved))


class Enough(Exception):
    """Ends a run without a change to its `max_steps`, on which its schedules may depend."""


def areas(game):
    """As many as Unity's own scene has."""
    return GAMES[game].load().default_areas if game in GAMES else 4


def train(game, env, config, seed, marks, folder):
    """Train on to the last mark. Give the learner's processor time for a step, in milliseconds."""
    spent = []

    def watch(behaviors):
        step = min((x.steps for x in behaviors.values()), default=0)
        if step:
            spent.append((step, sum(sum(x.cpu_times()[:2]) for x in psutil.Process().children())))
        if step > marks[-1]:
            raise Enough

    every = {"checkpoint_interval": marks.step, "keep_checkpoints": 0}
    flags = {"results_dir": folder.parent, "run_id": folder.name, "seed": seed, "set": every}
    start = {"resume" if any(folder.glob("*/checkpoint.pt")) else "force": True}
    with suppress(Enough):
        rollick.train(
            config, env=env, num_areas=areas(game), quiet=True, on_progress=watch, **flags, **start
        )
    more_steps, seconds = np.subtract(spent[-1], spent[0])
    return 1000 * seconds / max(1, more_steps)


def score(game, env, model):
    """The first team's mean return, with its group's. Any other team plays at random."""
    sides = GAMES[game].load().sides if game in GAMES else [None]
    seats = len(GAMES[game].load().seats) if game in GAMES and not sides[0].grouped else 1
    models = [f"{model.parent.name}={model}", *["random"] * (len(sides) - 1)]
    flags = {"env": env, "num_areas": EPISODES // seats, "seed": 1000, "quiet": True}
    own = rollick.evaluate(*models, episodes=EPISODES, max_length=5000, **flags)[model.parent.name]
    return own["mean_group_return" if sides[0] and sides[0].grouped else "mean_return"]


def measure(game, seed, options):
    task = TASKS[game]
    parts = [options.config.parent.name if options.config else "auto", options.units]
    parts += [f"effort{options.effort:g}"] if options.effort else []
    record = Record(options.folder, game, "-".join(filter(None, parts)), seed)
    in_other_units = f"{rescaled.__file__}:{game}_{options.units}"
    env, marks = in_other_units if options.units else game, task.marks(options.length)
    if marks[-1] in record.scores:
        return

    def models():
        paths = record.run.glob("*/*-*[0-9].onnx")
        found = {int(re.split("[-.]", x.name)[-2]): x for x in paths}
        return {x // marks.step * marks.step: found[x] for x in sorted(found, reverse=True)}

    if marks[-1] not in models():
        own = {"trainer_type": "auto", "max_steps": 10**9, "effort": options.effort}
        config = options.config or {"default_settings": own | task.settings}
        record.ms = train(game, env, config, seed, marks, record.run)
    unit = rescaled.UNITS[options.units][2] if options.units else 1
    for mark in marks:
        if mark not in record.scores:
            record.add(mark, score(game, env, models()[mark]) / unit)


class Curve(NamedTuple):
    """`scores` is (seeds, marks), for the marks that every seed has reached."""

    steps: list[int]
    scores: np.ndarray
    ms: float


def read_curves(folder):
    """Give the curves by game, and then by what was trained."""
    records, curves = [json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))], {}
    for game in TASKS:
        for label in sorted({x["label"] for x in records if x["game"] == game}):
            runs = [x for x in records if (x["game"], x["label"]) == (game, label)]
            steps = sorted(map(int, set.intersection(*(set(x["scores"]) for x in runs))))
            scores = np.array([[x["scores"][str(step)] for step in steps] for x in runs])
            cost = np.nanmedian([x["ms"] for x in runs])
            curves.setdefault(game, {})[label] = Curve(steps, scores, cost)
    return curves


def print_table(curves):
    titles = ["Game", "Trainer", "Seeds", "Target", "Steps to it", "Best", "Last", "ms a step"]
    print(f"| {' | '.join(titles)} |\n" + "|---" * len(titles) + "|")
    for game, by_label in curves.items():
        for label, (steps, scores, ms) in by_label.items():
            medians, target = np.median(scores, 0), TASKS[game].score
            reached = next(
                (f"{x // 1000}k" for x, y in zip(steps, medians, strict=True) if y >= target),
                "not yet",
            )
            last = f"{medians[-1]:.4g} at {steps[-1] // 1000}k"
            cells = [
                game,
                label,
                len(scores),
                target,
                reached,
                f"{medians.max():.4g}",
                last,
                f"{ms:.2f}",
            ]
            print(f"| {' | '.join(map(str, cells))} |")


def draw(curves, path):
    rows = -(-len(curves) // COLUMNS)
    figure = Figure(figsize=(12, 2.2 * rows), layout="constrained")
    labels = sorted({label for by_label in curves.values() for label in by_label})
    for index, (game, by_label) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(rows, COLUMNS, index, title=game.removeprefix("gym:"))
        axes.axhline(TASKS[game].score, color="grey", linestyle=":")
        for label, (steps, scores, _) in by_label.items():
            colour = f"C{labels.index(label)}"
            axes.plot(steps, np.median(scores, 0), color=colour, label=label)
            axes.fill_between(steps, scores.min(0), scores.max(0), color=colour, alpha=0.2, lw=0)
        axes.set_xlim(0)
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.spines[["top", "right"]].set_visible(False)
        if labels[1:]:
            axes.legend(frameon=False, fontsize=8, loc="lower right")
    figure.supxlabel(
        "Game steps. Lines are medians, bands span the seeds, and dots mark the target."
    )
    figure.savefig(path, dpi=90)


def judge_endings(options):
    """This also takes a game that is not among the tasks, such as one in a file."""
    for seed in () if options.show else options.seeds:
        for game in options.games or ENDING_GAMES:
            task = TASKS.get(game, Task(0, 20_000))
            interval = task.steps // MODELS_SCORED
            ending.measure(options.folder, game, seed, areas(game), interval, task.settings)
    ending.print_table(options.folder)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("games", nargs="*", help="by default, all")
    add("--ending", action="store_true", help="let each run end by itself, and judge that ending")
    add("--seeds", type=int, nargs="+", default=[1, 2, 3])
    add("--length", type=float, default=1, help="train for this many times the steps allowed")
    add(
        "--units",
        choices=rescaled.UNITS,
        help="rescale the observations, or make rewards large or small",
    )
    either = parser.add_mutually_exclusive_group().add_argument
    either("--effort", type=float)
    either("--config", type=Path, help="train with this file. Its folder's name labels the curve")
    add("--folder", type=Path, default=FOLDER)
    add("--show", action="store_true", help="train nothing")
    options = parser.parse_args()
    if options.ending:
        judge_endings(options)
        return
    for game in () if options.show else options.games or TASKS:
        for seed in options.seeds:
            measure(game, seed, options)
    curves = read_curves(options.folder)
    print_table(curves)
    draw(curves, options.folder / "learning.png")


if __name__ == "__main__":
    main()
