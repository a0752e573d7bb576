"""The settings that models are played under: by default, those that they were trained under."""

import json
import logging
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rollick.checkpoints.files import reading
from rollick.checkpoints.folder import RunFolder
from rollick.checkpoints.start.settings import read_settings
from rollick.config.load import Config, load
from rollick.config.sections.options import EnvSettings
from rollick.config.sections.parameters import ParameterSettings
from rollick.config.sections.run import RunSettings
from rollick.config.sections.values import seconds
from rollick.core.errors import ConfigError, UsageError
from rollick.core.parameters import Sampler
from rollick.core.system.names import newest
from rollick.evaluation.play.conditions import Curricula, constants, lesson_number, samplers_at

logger = logging.getLogger(__name__)

_MOST_AREAS = 64
"""Only a match's first episodes count, so thousands of agents would mostly play for nothing."""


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
        _take_areas(settings.env_settings, _first_configured_run(models))
    else:
        samplers = _at_lesson(settings.environment_parameters or {}, lesson, {})
    return settings, samplers | constants(parameters or {})


def _take_areas(env: EnvSettings, run: RunFolder | None) -> None:
    """Have a run's own game played in as many areas as it was trained in, unless that is given."""
    if not (run and env.env_path) or "num_areas" in env.model_fields_set:
        return
    with suppress(ConfigError):  # `read_curricula` has told of that.
        trained = load(newest(run.configuration)).env_settings
        if trained.env_path == env.env_path and trained.num_areas > 1:
            env.num_areas = min(trained.num_areas, _MOST_AREAS)


def conditions_of(models: Sequence[Path], lesson: int | str | None = None) -> dict[str, Sampler]:
    """Give the environment parameters of the first model's run, by default as it last had them."""
    if not (run := _first_configured_run(models)):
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


def seconds_allowed(time_limit: str | None) -> float:
    try:
        return math.inf if time_limit is None else seconds(time_limit)
    except ValueError as error:
        raise UsageError(f"--time-limit {error}") from None


def _first_configured_run(models: Sequence[Path]) -> RunFolder | None:
    """Give the first run with saved settings that any of these paths is, or lies in."""
    folders = (x for path in models for x in (path.absolute(), *path.absolute().parents[:2]))
    runs = map(RunFolder.at, folders)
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
