"""What the commands do, as functions."""

import logging
import os
from contextlib import closing
from pathlib import Path
from typing import Any

from rollick.config.load import Config, load
from rollick.config.run import RunSettings
from rollick.games.catalog import GAMES, bundled_config
from rollick.run.opening import open_environment
from rollick.run.results import Results
from rollick.run.supported import refuse_unbuilt
from rollick.store.folder import open_folder
from rollick.terminal import printing, progress_bars

logger = logging.getLogger(__name__)


def train(
    config: Config = None, *, host: str | None = None, quiet: bool = False, **flags: Any
) -> Results:
    """Train as `rollick train` does. Ctrl-C and stopping the game save the run, and return.

    Args:
        config: A YAML file, a mapping of the same shape, or the name of a built-in game.
        host: The address to listen on for Unity. By default, only this machine can connect.
        quiet: Print warnings, and nothing else.
        flags: Any flag of the command, with `_` for `-`: `run_id="a"`, `env="Build/Game"`.

    Raises:
        RollickError: Its message names the cause and the way out.
    """
    with printing(logging.WARNING if quiet else logging.INFO):
        settings = read_settings(config, **flags).seeded()
        refuse_unbuilt(settings)
        if config is None:
            logger.warning("No configuration was given, so behaviors train with PPO's defaults.")
        folder = open_folder(settings.checkpoint_settings)
        with closing(open_environment(settings, folder, host)) as environment:
            # Threads that spin while they wait make learning 20 times slower on a busy machine.
            os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
            # Only now, so that the game starts up while PyTorch does.
            from rollick.run.loop import Run

            with progress_bars(shown=not quiet) as show:
                return Run(settings, folder, environment).run(show)


def read_settings(config: Config = None, **flags: Any) -> RunSettings:
    """The checked settings that `train` would use."""
    if isinstance(config, str) and config in GAMES and not Path(config).is_file():
        config = bundled_config(config)
    return load(config, **flags)
