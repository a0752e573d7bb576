"""The environment parameters that a stored run was trained under."""

import json
import logging
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from rollick.checkpoints.files import reading
from rollick.checkpoints.folder import RunFolder
from rollick.config.load import load
from rollick.config.sections.parameters import ParameterSettings
from rollick.core.errors import ConfigError
from rollick.core.system.names import newest

logger = logging.getLogger(__name__)


def first_run(models: Iterable[Path]) -> RunFolder | None:
    """Give the run of the first of these folders and files that is one, or lies in one."""
    folders = (x for path in models for x in (path.absolute(), *path.absolute().parents[:2]))
    runs = (RunFolder(str(folder.parent), folder.name) for folder in folders)
    return next((run for run in runs if newest(run.configuration).is_file()), None)


def read_curricula(run: RunFolder) -> dict[str, ParameterSettings]:
    try:
        return load(newest(run.configuration)).seeded().environment_parameters or {}
    except ConfigError as error:
        logger.warning("The run's environment parameters are not known, and not sent. %s", error)
        return {}


def lessons_reached(run: RunFolder) -> dict[str, int]:
    """Give the lesson that each parameter was last at, as far as the run's status still says."""
    with suppress(OSError, ValueError, TypeError, AttributeError), reading(run.status) as file:
        records = json.load(file).items()
        return {name: int(x["lesson_num"]) for name, x in records if "lesson_num" in x}
    return {}
