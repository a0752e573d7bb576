"""A run's settings. One that is resumed takes them over from its own `configuration.yaml`."""

import logging
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from rollick.checkpoints.folder import NEWEST, RunFolder
from rollick.config.load import Config, load
from rollick.config.sections.run import RunSettings
from rollick.core.errors import ConfigError, ResultsError
from rollick.core.system.names import newest
from rollick.games.catalog import GAMES, bundled_config

logger = logging.getLogger(__name__)

_OF_ONE_START: dict[str, Any] = {
    "initialize_from": None,
    "changes": None,
    "time_limit": None,
    "inference": False,
}
"""These flags were meant for the command that they were typed in, and are not taken over."""


def load_run_settings(config: Config, flags: dict[str, Any], default: Config = None) -> RunSettings:
    """Load settings as `load` does. A run that is resumed or played keeps its own, and its seed.

    Args:
        default: What a new run takes if there is no `config`.
    """
    settings = load(default if config is None else config, **flags)
    start = settings.checkpoint_settings
    if "run_id" not in start.model_fields_set and flags.get("default_trainer") != "ppo":
        start.run_id = _default_run_id(settings)
    folder = RunFolder(start.results_dir, start.run_id)
    if not ((start.resume or start.inference) and folder.saved_behaviors):
        return settings
    saved = newest(folder.configuration)
    if config is None and not saved.is_file():
        raise ResultsError(f"There is no {saved}. Name the file that the run was trained with.")
    if config is None:
        logger.info("No configuration was given, so the run's own is used: %s", saved)
        place: dict[str, Any] = {"run_id": start.run_id, "results_dir": start.results_dir}
        return load(saved, **_OF_ONE_START | place | flags)
    if start.resume and settings.env_settings.seed == -1:
        with suppress(ConfigError):  # Without a seed to go on with, a new one is drawn.
            settings.env_settings.seed = load(saved).env_settings.seed
    return settings


def _default_run_id(settings: RunSettings) -> str:
    """Name a run. `auto`'s are numbered, so that a command can be given twice. Others are `ppo`."""
    start = settings.checkpoint_settings
    if any(behavior.trainer_type != "auto" for behavior in settings.all_behaviors.values()):
        return start.run_id
    results = Path(start.results_dir).expanduser()
    # `--num-runs` adds a number of its own.
    named = (re.fullmatch(r"(run([0-9]+)|ppo)(-[0-9]+)?", x.name) for x in results.glob("*"))
    folders = list(filter(None, named))
    if not (start.resume or start.inference or start.force):
        return f"run{max((int(folder[2] or 0) for folder in folders), default=0) + 1}"
    saves = [
        (path.stat().st_mtime, folder[1])
        for folder in folders
        for path in results.glob(f"{folder[0]}/*/{NEWEST}")
        if folder[2] or not start.replaces_run
    ]
    return max(saves)[1] if saves else "run1"


def read_settings(config: Config = None, **flags: Any) -> RunSettings:
    """Give the checked settings that `train` would use."""
    if isinstance(config, str) and config in GAMES and not Path(config).is_file():
        return load_run_settings(None, {"env": config} | flags, bundled_config(config))
    return load_run_settings(config, {"default_trainer": "auto"} | flags)
