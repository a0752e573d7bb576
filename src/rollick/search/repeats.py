"""One configuration, trained with one seed after another."""

import logging
import statistics
from collections import defaultdict
from typing import Any

from rollick.checkpoints.folder import RunFolder, open_folder
from rollick.checkpoints.start.settings import read_settings
from rollick.config.load import Config
from rollick.core.errors import UsageError
from rollick.evaluation.settings import lessons_reached
from rollick.run.results import Results
from rollick.terminal.streams import printing
from rollick.training import train

logger = logging.getLogger(__name__)

_NOT_SETTINGS = ("host", "cluster", "on_progress")


def repeat(config: Config, num_runs: int, *, quiet: bool = False, **flags: Any) -> list[Results]:
    """Train as `rollick train --num-runs` does. It takes what `train` takes.

    The runs are named `<run id>-0` and so on, and their seeds count up from `seed`, or from 0.
    """
    if num_runs < 1:
        raise UsageError("--num-runs must be at least 1.")
    written = {name: x for name, x in flags.items() if name not in _NOT_SETTINGS}
    with printing(logging.ERROR):  # Each run logs the warnings again.
        settings = read_settings(config, **written)
    start = settings.checkpoint_settings
    plans = []
    for index in range(num_runs):
        run_id = f"{start.run_id}-{index}"
        resume = start.resume and bool(RunFolder(start.results_dir, run_id).saved_behaviors)
        plan: dict[str, Any] = {"run_id": run_id, "resume": resume or (start.resume and not index)}
        open_folder(start.model_copy(update=plan))  # A name that is taken is refused now.
        plans.append(plan | {"seed": (max(0, settings.env_settings.seed) + index) % 2**31})
    runs = []
    for plan in plans:
        runs.append(train(config, quiet=quiet, **flags | plan))
        if runs[-1].interrupted:
            break
    with printing(logging.WARNING if quiet else logging.INFO):
        _summarize([run for run in runs if not run.interrupted])
    return runs


def _summarize(runs: list[Results]) -> None:
    """Log the mean and the spread of the runs' scores.

    Scores of different lessons cannot be compared, so only the runs that got furthest count.
    """
    lessons = [sum(lessons_reached(RunFolder(str(x.folder), "")).values()) for x in runs]
    scores = defaultdict(list)
    for run, lesson in zip(runs, lessons, strict=True):
        if lesson < max(lessons):
            logger.warning("%s has ended in an earlier lesson, and is left out.", run.folder.name)
            continue
        for name, progress in run.behaviors.items():
            if score := progress.estimate:
                scores[name, "rating" if score.unit == "rating" else "score"].append(score.value)
    for (name, kind), found in scores.items():
        spread = statistics.stdev(found) if len(found) > 1 else 0
        logger.info(
            "%s, over %d runs: %s %.3f, with a standard deviation of %.3f, from %.3f to %.3f.",
            name,
            len(found),
            kind,
            statistics.fmean(found),
            spread,
            min(found),
            max(found),
        )
