"""The settings that a resumed run takes over from its own `configuration.yaml`."""

import logging
from contextlib import suppress
from typing import Any

from rollick.config.load import Config, load
from rollick.config.run import RunSettings
from rollick.core.errors import ConfigError, ResultsError
from rollick.store.files import newest
from rollick.store.folder import RunFolder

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
