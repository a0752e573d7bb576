"""What the commands do, as functions."""

import logging
import math
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rollick.checkpoints.files import write
from rollick.checkpoints.folder import RunFolder, open_folder
from rollick.checkpoints.start.settings import load_run_settings
from rollick.cluster.connection import Cluster
from rollick.config.load import Config, load
from rollick.config.sections.run import RunSettings
from rollick.config.sections.values import seconds
from rollick.core.errors import UsageError
from rollick.core.parameters import Sampler
from rollick.core.system.imports import imported
from rollick.evaluation.play.conditions import (
    Curricula,
    constants,
    lesson_number,
    samplers_at,
    warn_if_unread,
)
from rollick.evaluation.play.launch import open_environment
from rollick.evaluation.settings import first_run, lessons_reached, read_curricula
from rollick.games.catalog import GAMES, bundled_config
from rollick.run.collect.demos import check_demo_paths
from rollick.run.remote.client import learner_client
from rollick.run.results import Progress, Results
from rollick.terminal import episode_bar, printing, progress_bars

if TYPE_CHECKING:
    from rollick.evaluation.play.random_play import RandomPlayStats
    from rollick.monitor.diagnosis.findings import Finding
    from rollick.run.collect.collector import Collector

logger = logging.getLogger(__name__)

_BRIEF_SPINNING = {"GOMP_SPINCOUNT": "10000", "KMP_BLOCKTIME": "1"}
"""Left to spin as long as they like, idle threads make a busy machine learn 20 times slower."""


def train(
    config: Config = None,
    *,
    host: str | None = None,
    quiet: bool = False,
    cluster: Cluster | None = None,
    on_progress: Callable[[dict[str, Progress]], None] = lambda behaviors: None,
    **flags: Any,
) -> Results:
    """Train as `rollick train` does. Ctrl-C and stopping the game save the run, and return.

    Args:
        config: A YAML file, a mapping of the same shape, or the name of a built-in game. With
            none, every behavior gets `trainer_type: auto`.
        host: The address to listen on for Unity. By default, only this machine can connect.
        quiet: Print warnings, and nothing else.
        cluster: Where the game is played, if not here.
        on_progress: Is called a few times a second. What it raises ends the run, after a save.
        flags: Any other flag of the command, with `_` for `-`: `run_id="a"`, `env="Build/Game"`.

    Raises:
        RollickError: Its message names the cause and the way out.
    """
    with printing(logging.WARNING if quiet else logging.INFO), ExitStack() as stack:
        settings = read_settings(config, **flags).seeded()
        start = settings.checkpoint_settings
        if config is None and not (start.resume or start.inference) and settings.default_settings:
            trainer = settings.default_settings.trainer_type
            logger.info("No configuration was given, so `%s` trains with its defaults.", trainer)
        folder = open_folder(start)
        if not start.inference:
            check_demo_paths(settings)
            stack.enter_context(folder.claimed())
        for name, value in _BRIEF_SPINNING.items():
            os.environ.setdefault(name, value)
        show = stack.enter_context(progress_bars(shown=not quiet))

        def report(behaviors: dict[str, Progress], shares: dict[str, float]) -> None:
            show(behaviors, shares)
            on_progress(behaviors)

        learners = stack.enter_context(learner_client(settings))
        collector = _open_collector(stack, settings, cluster, host, folder)
        from rollick.run.runner import Runner

        return Runner(settings, folder, collector, learners, report).run()


def _open_collector(
    stack: ExitStack,
    settings: RunSettings,
    cluster: Cluster | None,
    host: str | None,
    folder: RunFolder,
) -> "Collector":
    """The imports are late, so that the game starts while PyTorch does."""
    if settings.needs_no_game:
        from rollick.run.collect.recordings import RecordingCollector

        return RecordingCollector(settings)
    if cluster:
        if not settings.env_settings.env_path:
            raise UsageError("--ray needs a game that workers can start. Name it with --env.")
        stack.enter_context(cluster.joined(settings.debug))
        from rollick.cluster.collector import RayCollector

        return stack.enter_context(closing(RayCollector(settings, cluster)))
    environment = stack.enter_context(closing(open_environment(settings, host, folder.player_log)))
    stack.enter_context(imported("rollick.run.runner"))
    from rollick.run.collect.local import LocalCollector

    games, device = settings.env_settings.num_envs, settings.torch_settings.device
    return LocalCollector(environment, games, device)


def evaluate(
    *models: str | os.PathLike[str],
    episodes: int = 100,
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
    from rollick.evaluation.models import read_player
    from rollick.evaluation.play import scoring
    from rollick.evaluation.play.match import MatchRunner
    from rollick.evaluation.play.players import PlayerName, Roster

    if episodes < 1 or (max_length is not None and max_length < 1):
        raise UsageError("--episodes and --max-length must be at least 1.")
    minimums, limit = scoring.Minimums(min_return, min_win_rate), seconds_allowed(time_limit)
    with printing(logging.WARNING if quiet else logging.INFO):
        names = [PlayerName.parse(os.fspath(model)) for model in models]
        paths = [name.path for name in names if name.is_model]
        settings, samplers = game_settings(paths, config, lesson, parameters, **flags)
        with (
            closing(open_environment(settings, host)) as environment,
            episode_bar(episodes, shown=not quiet) as show,
        ):
            environment.set_parameters(samplers)
            seed, roster = settings.env_settings.seed, Roster(names, read_player)
            runner = MatchRunner(
                environment, seed, deterministic=deterministic, max_length=max_length
            )
            found = scoring.evaluate(
                runner, roster, episodes, swap=swap, seconds=limit, report=show
            )
            warn_if_unread(environment, parameters or {})
        if episodes_csv is not None:
            write(Path(episodes_csv).expanduser(), found.as_csv())
        minimums.check(found)
        return found.scores


def seconds_allowed(time_limit: str | None) -> float:
    try:
        return math.inf if time_limit is None else seconds(time_limit)
    except ValueError as error:
        raise UsageError(f"--time-limit {error}") from None


def diagnose(run: str | os.PathLike[str]) -> list["Finding"]:
    """Give what `rollick diagnose` finds in a run's folder, the gravest first."""
    from rollick.monitor.dashboard.runs import open_run

    return open_run(Path(run)).findings


def game_settings(
    models: Sequence[Path],
    config: Config = None,
    lesson: int | str | None = None,
    parameters: Mapping[str, float] | None = None,
    **flags: Any,
) -> tuple[RunSettings, dict[str, Sampler]]:
    """Give the settings for playing these models, and the environment parameters to play under."""
    settings = read_settings(config, **flags).seeded()
    if not settings.env_settings.env_path:
        logger.info("No game was named with --env, so the one in the Unity Editor is played.")
    if config is None:
        samplers = conditions_of(models, lesson)
    else:
        samplers = _at_lesson(settings.environment_parameters or {}, lesson, {})
    return settings, samplers | constants(parameters or {})


def conditions_of(models: Sequence[Path], lesson: int | str | None = None) -> dict[str, Sampler]:
    """Give the environment parameters of the first model's run, by default as it last had them."""
    if not (run := first_run(models)):
        if lesson is not None:
            raise UsageError("--lesson needs a curriculum. Name its file with --config.")
        return {}
    if samplers := _at_lesson(read_curricula(run), lesson, lessons_reached(run)):
        values = ", ".join(f"`{name}` is {sampler}" for name, sampler in samplers.items())
        logger.info("As in the run %s, %s.", run.path.name, values)
    return samplers


def _at_lesson(
    curricula: Curricula, lesson: int | str | None, otherwise: Mapping[str, int]
) -> dict[str, Sampler]:
    if lesson is None:
        return samplers_at(curricula, otherwise)
    return samplers_at(curricula, dict.fromkeys(curricula, lesson_number(curricula, str(lesson))))


def random_play(
    host: str | None = None, seconds: float = 20, **flags: Any
) -> dict[str, "RandomPlayStats"]:
    """What a few seconds of random play show of each behavior."""
    from rollick.evaluation.play.random_play import play_at_random

    settings = load(**flags).seeded()
    with printing(logging.INFO), closing(open_environment(settings, host)) as environment:
        return play_at_random(environment, seconds, settings.env_settings.seed)


def read_settings(config: Config = None, **flags: Any) -> RunSettings:
    """Give the checked settings that `train` would use."""
    if isinstance(config, str) and config in GAMES and not Path(config).is_file():
        return load_run_settings(None, {"env": config} | flags, bundled_config(config))
    return load_run_settings(config, {"default_trainer": "auto"} | flags)
