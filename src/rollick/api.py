"""What the commands do, as functions."""

import logging
import os
from contextlib import closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rollick.config.load import Config, load
from rollick.config.run import RunSettings
from rollick.core.errors import UsageError
from rollick.games.catalog import GAMES, bundled_config
from rollick.play.opening import open_environment
from rollick.run.recordings import check_demo_paths
from rollick.run.results import Results
from rollick.run.workshop import open_workshop
from rollick.store.folder import open_folder
from rollick.terminal import episode_bar, printing, progress_bars

if TYPE_CHECKING:
    from rollick.play.survey import Findings

logger = logging.getLogger(__name__)

_BRIEF_SPINNING = {"GOMP_SPINCOUNT": "10000", "KMP_BLOCKTIME": "1"}
"""Left to spin as long as they like, idle threads make a busy machine learn 20 times slower."""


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
        if config is None:
            logger.warning("No configuration was given, so behaviors train with PPO's defaults.")
        if not settings.checkpoint_settings.inference:
            check_demo_paths(settings)
        folder = open_folder(settings.checkpoint_settings)
        for name, value in _BRIEF_SPINNING.items():
            os.environ.setdefault(name, value)
        claim = nullcontext() if settings.checkpoint_settings.inference else folder.claimed()
        with claim, progress_bars(shown=not quiet) as show:
            if settings.needs_no_game:
                from rollick.run.offline import OfflineRun

                return OfflineRun(settings, folder).run(show)
            with (
                closing(open_environment(settings, host, folder.player_log)) as environment,
                closing(open_workshop(settings)) as workshop,
            ):
                from rollick.run.loop import Run  # Only now: those start while PyTorch does.

                return Run(settings, folder, environment, workshop).run(show)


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
    from rollick.play.pilots import Crew, Entrant

    if min(episodes, max_length) < 1:
        raise UsageError("--episodes and --max-length must be at least 1.")
    with printing(logging.WARNING if quiet else logging.INFO):
        entrants = [Entrant.parse(os.fspath(model)) for model in models]
        settings = read_settings(config, **flags).seeded()
        lessons = (settings.environment_parameters or {}).items()
        with (
            closing(open_environment(settings, host)) as environment,
            episode_bar(episodes, shown=not quiet) as show,
        ):
            environment.set_parameters({k: x.curriculum[-1].value.sampler() for k, x in lessons})
            crew = Crew(environment, entrants, deterministic, settings.env_settings.seed)
            return evaluation.evaluate(crew, episodes, max_length, show)


def survey(host: str | None = None, seconds: float = 20, **flags: Any) -> dict[str, "Findings"]:
    """What a few seconds of random play show of each behavior."""
    from rollick.play.survey import take_survey

    settings = load(**flags).seeded()
    with printing(logging.INFO), closing(open_environment(settings, host)) as environment:
        return take_survey(environment, seconds, settings.env_settings.seed)


def read_settings(config: Config = None, **flags: Any) -> RunSettings:
    """The checked settings that `train` would use."""
    if isinstance(config, str) and config in GAMES and not Path(config).is_file():
        config = bundled_config(config)
    return load(config, **flags)
