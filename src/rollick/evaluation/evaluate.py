"""`rollick.evaluate`, and the random play that `doctor` and `init` look at."""

import logging
import os
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from rollick.checkpoints.files import write
from rollick.config import defaults
from rollick.config.load import Config, load
from rollick.core.errors import UsageError
from rollick.evaluation.evaluator import open_game, parse_names
from rollick.evaluation.models import read_player
from rollick.evaluation.play import scoring
from rollick.evaluation.play.launch import open_environment
from rollick.evaluation.play.players import Roster
from rollick.evaluation.settings import seconds_allowed
from rollick.monitor.recorder.random_play import RandomPlayStats, play_at_random
from rollick.terminal.bars import episode_bar
from rollick.terminal.streams import printing


def evaluate(
    *models: str | os.PathLike[str],
    episodes: int = defaults.EVAL_EPISODES,
    deterministic: bool = False,
    max_length: int | None = None,
    time_limit: str | None = None,
    swap: bool = True,
    episodes_csv: str | os.PathLike[str] | None = None,
    min_return: float | None = None,
    min_win_rate: float | None = None,
    config: Config = None,
    lesson: int | str | None = None,
    parameters: Mapping[str, float] | None = None,
    host: str | None = None,
    quiet: bool = False,
    **flags: Any,
) -> dict[str, dict[str, Any]]:
    """Score models as `rollick eval` does, and give what it prints with `--json`.

    Args:
        models: Runs' folders, ONNX files, checkpoints, `random` or `heuristic`.
        time_limit: Give the figures so far after this long, such as `10m`.
        swap: False is `--no-swap`.
        parameters: Environment parameters by name, as `--parameter` sets them.
        flags: Any other flag of the command, with `_` for `-`.

    Raises:
        BelowMinimumError: `min_return` or `min_win_rate` was missed. It holds the `scores`.
    """
    if episodes < 1 or (max_length is not None and max_length < 1):
        raise UsageError("--episodes and --max-length must be at least 1.")
    minimums = scoring.Minimums(min_return, min_win_rate)
    limit = seconds_allowed(time_limit)
    names = parse_names(models)
    with (
        open_game(
            names,
            deterministic=deterministic,
            max_length=max_length,
            config=config,
            lesson=lesson,
            parameters=parameters,
            host=host,
            quiet=quiet,
            **flags,
        ) as game,
        episode_bar(episodes, shown=not quiet) as show,
    ):
        roster = Roster(names, read_player)
        found = scoring.evaluate(game, roster, episodes, swap=swap, seconds=limit, report=show)
    if episodes_csv is not None:
        with printing(logging.WARNING):
            write(Path(episodes_csv).expanduser(), found.as_csv())
    minimums.check(found)
    return found.scores


def random_play(
    host: str | None = None, seconds: float = 20, **flags: Any
) -> dict[str, RandomPlayStats]:
    """Give what a few seconds of random play show of each behavior."""
    settings = load(**flags).seeded()
    with printing(logging.INFO), closing(open_environment(settings, host)) as environment:
        return play_at_random(environment, seconds, settings.env_settings.seed)
