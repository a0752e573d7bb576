"""How many game steps does a good agent take?

It makes the table and the picture in `docs/performance.md`.

Each run's exported models are scored on fresh episodes, and the table goes by the median of the
seeds. All is kept in `--folder` as it comes, so the command can be given again to go on, for other
games, or with a greater `--length`. With no game and `--show`, it only prints and draws.
It needs `pip install matplotlib`, and for MinAtar's games `pip install --no-deps minatar`.

    python benchmarks/learning.py 3DBall PushBlock
    python benchmarks/learning.py 3DBall --length 5                # Does it keep what it learns?
    python benchmarks/learning.py 3DBall --units observations      # Do units matter?
    python benchmarks/learning.py PushBlock --effort 1 4 16        # What does effort buy?
    python benchmarks/learning.py PushBlock --set recipe.beta=0    # Does an ingredient count?
    python benchmarks/learning.py --env mine.py:Game --steps 50000 --target 10
    python benchmarks/learning.py --ending                         # Does it stop in time?
    python benchmarks/learning.py Hallway --length 6 --config ppo/Hallway.yaml
"""

import argparse
import itertools
import json
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import yaml
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))  # For a start by this file's path.

import rollick
from benchmarks.quality import ending, rescaled
from benchmarks.quality.tasks import (
    MAX_STEPS,
    MODELS_SCORED,
    TASKS,
    Task,
    areas_of,
    env_of,
    examine,
)

COLUMNS = 5
FOLDER = Path("results/learning")
ENDING_GAMES = (
    *("3DBall", "Basic", "RollerBall", "PushBlock", "SmallWallJump", "FoodCollector"),
    *("3DBallHard", "gym:Acrobot-v1", "gym:CartPole-v1", "gym:Pendulum-v1"),
)


class Record:
    """One run's scores by step, and its milliseconds a step, kept in a file beside the `run`."""

    def __init__(self, folder, game, target, label, seed, effort=None):
        self._about = {"game": game, "target": target, "label": label, "effort": effort}
        self.run = folder / f"{re.split('[:/]', game)[-1]}.{label}.{seed}"
        self._path = folder / f"{self.run.name}.json"
        saved = json.loads(self._path.read_text()) if self._path.exists() else {"scores": {}}
        self.scores = {int(step): x for step, x in saved["scores"].items()}
        self.ms = saved.get("ms", np.nan)

    def add(self, step, score):
        self.scores[step] = float(score)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._path.write_text(json.dumps(self._about | {"scores": self.scores, "ms": self.ms}))


class Enough(Exception):
    """Ends a run without a change to its `max_steps`, on which its schedules may depend."""


def train(env, areas, config, overrides, seed, marks, folder):
    """Train on to the last mark. Give the learner's processor time for a step, in milliseconds."""
    spent = []

    def watch(behaviors):
        step = min((x.steps for x in behaviors.values()), default=0)
        if step:
            spent.append((step, sum(sum(x.cpu_times()[:2]) for x in psutil.Process().children())))
        if step > marks[-1]:
            raise Enough

    every = {"checkpoint_interval": marks.step, "keep_checkpoints": 0} | overrides
    flags = {"results_dir": folder.parent, "run_id": folder.name, "seed": seed, "set": every}
    start = {"resume" if any(folder.glob("*/checkpoint.pt")) else "force": True}
    with suppress(Enough):
        rollick.train(
            config, env=env, num_areas=areas, quiet=True, on_progress=watch, **flags, **start
        )
    more_steps, seconds = np.subtract(spent[-1], spent[0])
    return 1000 * seconds / max(1, more_steps)


def measure(game, task, seed, effort, options):
    parts = [options.config.parent.name if options.config else "auto", options.units]
    parts += [f"effort{effort:g}"] if effort else []
    parts += [pair.removeprefix("recipe.") for pair in options.set]
    label = "-".join(filter(None, parts))
    record = Record(options.folder, game, task.score, label, seed, effort)
    env, marks = env_of(game, task, options.games_folder), task.marks(options.length)
    if options.units:
        env = f"{rescaled.__file__}:{game}_{options.units}"
    if marks[-1] in record.scores:
        return

    def models():
        paths = record.run.glob("*/*-*[0-9].onnx")
        found = {int(re.split("[-.]", x.name)[-2]): x for x in paths}
        return {x // marks.step * marks.step: found[x] for x in sorted(found, reverse=True)}

    if marks[-1] not in models():
        own = {"trainer_type": "auto", "max_steps": MAX_STEPS, "effort": effort}
        config = options.config or {
            "default_settings": own | (task.settings or {}),
            "environment_parameters": task.curriculum,
        }
        overrides = {k: yaml.safe_load(x) for k, _, x in (x.partition("=") for x in options.set)}
        record.ms = train(env, areas_of(game, task), config, overrides, seed, marks, record.run)
    unit = rescaled.UNITS[options.units][2] if options.units else 1
    for mark in marks:
        if mark not in record.scores:
            record.add(mark, examine(game, task, env, models()[mark]) / unit)


class Curve(NamedTuple):
    """`scores` is (seeds, marks), for the marks that every seed has reached."""

    steps: list[int]
    scores: np.ndarray
    ms: float
    target: float
    effort: float | None


def read_curves(folder):
    """Give the curves by game, and then by what was trained."""
    records, curves = [json.loads(path.read_text()) for path in sorted(folder.glob("*.json"))], {}
    for game in dict.fromkeys([*TASKS, *(x["game"] for x in records)]):
        for label in sorted({x["label"] for x in records if x["game"] == game}):
            runs = [x for x in records if (x["game"], x["label"]) == (game, label)]
            steps = sorted(map(int, set.intersection(*(set(x["scores"]) for x in runs))))
            scores = np.array([[x["scores"][str(step)] for step in steps] for x in runs])
            cost = np.nanmedian([x["ms"] for x in runs])
            curve = Curve(steps, scores, cost, runs[0]["target"], runs[0]["effort"])
            curves.setdefault(game, {})[label] = curve
    return curves


def print_table(curves):
    titles = ["Game", "Trainer", "Seeds", "Target", "Steps to it", "Best", "Last", "ms a step"]
    print(f"| {' | '.join(titles)} |\n" + "|---" * len(titles) + "|")
    for game, by_label in curves.items():
        for label, (steps, scores, ms, target, _) in by_label.items():
            medians = np.median(scores, 0)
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
        for label, (steps, scores, _, target, _) in by_label.items():
            axes.axhline(target, color="grey", linestyle=":")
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


def draw_efforts(curves, path):
    """Draw the score against the effort, for each game that was trained at several."""
    ladders = {}
    for game, by_label in curves.items():
        plain = [x for label, x in by_label.items() if re.fullmatch(r"auto-effort[\d.]+", label)]
        if plain[1:]:
            ladders[game] = sorted(plain, key=lambda curve: curve.effort)
    if not ladders:
        return
    figure = Figure(figsize=(3 * len(ladders), 2.6), layout="constrained")
    for index, (game, ladder) in enumerate(ladders.items(), 1):
        last = min(len(curve.steps) for curve in ladder) - 1
        title = f"{game.removeprefix('gym:')}, at {ladder[0].steps[last] // 1000}k steps"
        axes = figure.add_subplot(1, len(ladders), index, title=title, xscale="log")
        efforts, scores = [x.effort for x in ladder], [x.scores[:, last] for x in ladder]
        axes.plot(efforts, list(map(np.median, scores)), marker="o")
        axes.fill_between(efforts, list(map(min, scores)), list(map(max, scores)), alpha=0.2, lw=0)
        axes.set_xticks(efforts, [f"{effort:g}" for effort in efforts])
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("Effort. Lines are medians, and bands span the seeds.")
    figure.savefig(path, dpi=90)


def judge_endings(options):
    """This also takes a game that is not among the tasks, such as one in a file."""
    for seed in () if options.show else options.seeds:
        for game in options.games or ENDING_GAMES:
            task = TASKS.get(game, Task(0, 20_000))
            interval = task.steps // MODELS_SCORED
            env, areas = env_of(game, task, options.games_folder), areas_of(game, task)
            ending.measure(options.folder, env, seed, areas, interval, task.settings or {})
    ending.print_table(options.folder)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("games", nargs="*", help="by default, all")
    add("--env", help="any other game, named as for `rollick train`")
    add("--steps", type=int, default=50_000, help="those allowed for --env")
    add("--target", type=float, default=np.inf, help="the score to reach in --env")
    add("--num-areas", type=int, help="of --env")
    add(
        "--games-folder",
        type=Path,
        default=Path("../shared/games"),
        help="holds the games that are not built in, such as snake.py",
    )
    add("--ending", action="store_true", help="let each run end by itself, and judge that ending")
    add("--seeds", type=int, nargs="+", default=[1, 2, 3])
    add("--length", type=float, default=1, help="train for this many times the steps allowed")
    add(
        "--units",
        choices=rescaled.UNITS,
        help="rescale the observations, or make rewards large or small",
    )
    either = parser.add_mutually_exclusive_group().add_argument
    either("--effort", type=float, nargs="+", default=[None])
    either("--config", type=Path, help="train with this file. Its folder's name labels the curve")
    add("--set", nargs="+", default=[], metavar="KEY=VALUE", help="as for `rollick train`")
    add("--folder", type=Path, default=FOLDER)
    add("--show", action="store_true", help="train nothing")
    options = parser.parse_args()
    if options.ending:
        judge_endings(options)
        return
    tasks = {game: TASKS[game] for game in options.games}
    if options.env:
        tasks[options.env] = Task(options.target, options.steps, areas=options.num_areas)
    for game, task in () if options.show else (tasks or TASKS).items():
        for effort, seed in itertools.product(options.effort, options.seeds):
            measure(game, task, seed, effort, options)
    curves = read_curves(options.folder)
    print_table(curves)
    draw(curves, options.folder / "learning.png")
    draw_efforts(curves, options.folder / "effort.png")


if __name__ == "__main__":
    main()
