"""`rollick.train`: opening all that a run needs, and running it."""

import logging
import os
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Any

from rollick.checkpoints.folder import RunFolder, open_folder
from rollick.checkpoints.start.settings import read_settings
from rollick.cluster.connection import Cluster
from rollick.config.load import Config
from rollick.config.sections.run import RunSettings
from rollick.core.errors import UsageError
from rollick.core.system.imports import imported
from rollick.evaluation.play.launch import open_environment
from rollick.run.collect.demos import check_demo_paths
from rollick.run.remote.client import learner_client
from rollick.run.results import Progress, Results
from rollick.terminal.bars import progress_bars
from rollick.terminal.streams import printing

if TYPE_CHECKING:
    from rollick.run.collect.collector import Collector

logger = logging.getLogger(__name__)

_BRIEF_SPINNING = {"GOMP_SPINCOUNT": "10000", "KMP_BLOCKTIME": "1"}
"""Variables that limit how long idle threads spin. Else a busy machine learns 20 times slower."""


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
    """Open the run's source of batches: recordings, Ray's workers, or a game here.

    The imports are late, so that the game starts while PyTorch does.
    """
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

    return LocalCollector(
        environment, settings.env_settings.num_envs, settings.torch_settings.device
    )
