"""What the commands do, as functions."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rollick.cluster.connection import Cluster
from rollick.config.load import Config, load
from rollick.config.run import RunSettings
from rollick.core.errors import UsageError
from rollick.core.imports import imported
from rollick.games.catalog import GAMES, bundled_config
from rollick.play.launch import open_environment
from rollick.run.recordings import check_demo_paths
from rollick.run.results import Progress, Results
from rollick.run.workshop import open_workshop
from rollick.store.folder import RunFolder, open_folder
from rollick.terminal import episode_bar, printing, progress_bars

if TYPE_CHECKING:
    from rollick.play.random_play import RandomPlayStats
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
        config: A YAML file, a mapping of the same shape, or the name of a built-in game.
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
        if config is None:
            logger.warning("No configuration was given, so behaviors train with PPO's defaults.")
        folder = open_folder(settings.checkpoint_settings)
        if not settings.checkpoint_settings.inference:
            check_demo_paths(settings)
            stack.enter_context(folder.claimed())
        for name, value in _BRIEF_SPINNING.items():
            os.environ.setdefault(name, value)
        show = stack.enter_context(progress_bars(shown=not quiet))

        def report(behaviors: dict[str, Progress], shares: dict[str, float]) -> None:
            show(behaviors, shares)
            on_progress(behaviors)

        if settings.needs_no_game:
            from rollick.run.offline import OfflineRun

            return OfflineRun(settings, folder).run(report)
        workshop = stack.enter_context(closing(open_workshop(settings)))
        if cluster:
            collector = stack.enter_context(_on_cluster(settings, cluster))
        else:
            collector = stack.enter_context(_here(settings, host, folder))
        from rollick.run.loop import Run

        return Run(settings, folder, collector, workshop).run(report)


@contextmanager
def _here(settings: RunSettings, host: str | None, folder: RunFolder) -> Iterator["Collector"]:
    with (
        closing(open_environment(settings, host, folder.player_log)) as environment,
        imported("rollick.run.loop"),  # The game starts while PyTorch does.
    ):
        from rollick.run.collect.collector import LocalCollector

        yield LocalCollector(
            environment, settings.env_settings.num_envs, settings.torch_settings.device
        )


@contextmanager
def _on_cluster(settings: RunSettings, cluster: Cluster) -> Iterator["Collector"]:
    if not settings.env_settings.env_path:
        raise UsageError("--ray needs a game that workers can start. Name it with --env.")
    with cluster.joined(settings.debug):
        from rollick.cluster.collector import RayCollector

        with closing(RayCollector(settings, cluster)) as collector:
            yield collector


def evaluate(
    *models: str | os.PathLike[str],
    episodes: int = 100,
    deterministic: bool = False,
    max_length: int = 100_000,
    config: Config = None,
    host: str | None = None,
    quiet: bool = False,
    **flags: Any,
) -> dict[str, dict[str, Any]]:
    """Score models as `rollick eval` does, and give what it prints with `--json`."""
    from rollick.play import evaluation
    from rollick.play.actors import ActorSource, EnvRunner

    if min(episodes, max_length) < 1:
        raise UsageError("--episodes and --max-length must be at least 1.")
    with printing(logging.WARNING if quiet else logging.INFO):
        sources = [ActorSource.parse(os.fspath(model)) for model in models]
        settings = read_settings(config, **flags).seeded()
        lessons = (settings.environment_parameters or {}).items()
        with (
            closing(open_environment(settings, host)) as environment,
            episode_bar(episodes, shown=not quiet) as show,
        ):
            environment.set_parameters({k: x.curriculum[-1].value.sampler() for k, x in lessons})
            runner = EnvRunner(environment, sources, deterministic, settings.env_settings.seed)
            return evaluation.evaluate(runner, episodes, max_length, show)


def random_play(
    host: str | None = None, seconds: float = 20, **flags: Any
) -> dict[str, "RandomPlayStats"]:
    """What a few seconds of random play show of each behavior."""
    from rollick.play.random_play import play_at_random

    settings = load(**flags).seeded()
    with printing(logging.INFO), closing(open_environment(settings, host)) as environment:
        return play_at_random(environment, seconds, settings.env_settings.seed)


def read_settings(config: Config = None, **flags: Any) -> RunSettings:
    """The checked settings that `train` would use."""
    if isinstance(config, str) and config in GAMES and not Path(config).is_file():
        config = bundled_config(config)
    return load(config, **flags)
