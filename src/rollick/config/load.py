"""From a file and flags to checked settings."""

import json
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import ValidationError

from rollick.config.document import parse, read_text
from rollick.config.explain import explain
from rollick.config.flags import as_document
from rollick.config.merging import inherit, overlay
from rollick.config.problems import Problems
from rollick.config.run import RunSettings

logger = logging.getLogger(__name__)

Config: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | None
_OLD_SECTIONS = ("curriculum", "parameter_randomization")


def load(config: Config = None, *, deterministic: bool = False, **flags: Any) -> RunSettings:
    """Check a YAML file, or a mapping of the same shape, with flags laid over it.

    Raises:
        ConfigError: Lists every error. Warnings are logged.
    """
    if config is None or isinstance(config, Mapping):
        source, text = "config", json.dumps(config, indent=1, ensure_ascii=False, default=str)
    else:
        source, text = os.fspath(config), read_text(Path(config))
    problems = Problems()
    document = _without_old_formats(parse(text, source, problems), problems)
    document = _with_behaviors_completed(overlay(document, as_document(flags, problems)))
    try:
        settings = RunSettings.model_validate(document, context=problems)
    except ValidationError as failure:
        explain(failure, document, source, problems)
    problems.report()
    _choose_how_to_start(settings, flags)
    _warn_of_idle_settings(settings)
    for behavior in filter(None, (settings.default_settings, *settings.behaviors.values())):
        behavior.network_settings.deterministic |= deterministic
    return settings


def _without_old_formats(document: dict[Any, Any], problems: Problems) -> dict[str, Any]:
    current = {}
    for key, value in document.items():
        is_flat = key not in RunSettings.model_fields and isinstance(value, dict)
        if key in _OLD_SECTIONS:
            if value:
                fix = "Move it under `environment_parameters`."
                problems.error(key.place, f"`{key}` is a format that is not read yet. {fix}")
        elif is_flat and value.keys() & {"trainer", "batch_size", "hidden_units"}:
            fix = "Write it under `behaviors`, with `hyperparameters` and `network_settings`."
            problems.error(key.place, f"`{key}` is in the flat format, not read yet. {fix}")
        else:
            current[key] = value
    return current


def _with_behaviors_completed(document: dict[str, Any]) -> dict[str, Any]:
    behaviors, defaults = document.get("behaviors"), document.get("default_settings")
    if not behaviors and defaults is None:
        return document | {"default_settings": {}}
    if isinstance(behaviors, dict) and isinstance(defaults, dict):
        behaviors = {name: inherit(defaults, own) for name, own in behaviors.items()}
        return document | {"behaviors": behaviors}
    return document


def _choose_how_to_start(settings: RunSettings, flags: Mapping[str, Any]) -> None:
    start = settings.checkpoint_settings
    if start.load_model:
        logger.warning("--load is the old name of --resume.")
        start.resume = True
    if start.train_model:
        logger.warning("--train is not needed: training is the default.")
    if start.resume and start.initialize_from:
        if flags.get("initialize_from") and not (flags.get("resume") or flags.get("load")):
            logger.warning("--initialize-from was typed, so the file's `resume` is ignored.")
            start.resume = False
        else:
            logger.warning("This run resumes, so `initialize_from` is ignored.")
            start.initialize_from = None


def _warn_of_idle_settings(settings: RunSettings) -> None:
    for name, behavior in settings.behaviors.items():
        for signal_name, signal in behavior.reward_signals.active.items():
            if signal.network_settings.memory:
                logger.warning("%s: the signal `%s` cannot use `memory`.", name, signal_name)
                signal.network_settings.memory = None
        if behavior.self_play and not 0 <= behavior.self_play.play_against_latest_model_ratio <= 1:
            logger.warning("%s: `play_against_latest_model_ratio` should lie in 0..1.", name)
    for name, parameter in (settings.environment_parameters or {}).items():
        if parameter.curriculum[-1].completion_criteria:
            logger.warning("%s: the last lesson's `completion_criteria` are ignored.", name)
