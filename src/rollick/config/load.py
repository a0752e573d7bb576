"""Loading a configuration: a file and flags become checked settings."""

import json
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from rollick.config.document import parse, read_text
from rollick.config.explain import validated
from rollick.config.flags import as_document
from rollick.config.merging import inherit, overlay, with_default_reward
from rollick.config.older import Upgrade, is_flat
from rollick.config.overrides import with_overrides
from rollick.config.problems import Place, Problems
from rollick.config.sections.run import RunSettings

logger = logging.getLogger(__name__)

Config: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | None


def load(
    config: Config = None,
    *,
    deterministic: bool = False,
    default_trainer: str = "ppo",
    **flags: Any,
) -> RunSettings:
    """Check a YAML file, or a mapping of the same shape, with flags laid over it.

    With no configuration at all, every behavior is trained by `default_trainer`.

    Raises:
        ConfigError: Lists every error. Warnings are logged.
    """
    if config is None or isinstance(config, Mapping):
        source, text = "config", json.dumps(config, indent=1, ensure_ascii=False, default=str)
    else:
        source, text = os.fspath(config), read_text(Path(config))
    problems = Problems()
    overrides = flags.pop("set", ())
    upgrade = Upgrade(flags, problems)
    written = parse(text, source, problems)
    if not (written or problems.errors) and isinstance(config, str | os.PathLike):
        problems.warn(Place(source, 1), "The file is empty, so every setting has its default.")
    document = upgrade.document(written, source)
    if not document.get("behaviors") and document.get("default_settings") is None:
        document["default_settings"] = {"trainer_type": default_trainer} if config is None else {}
    document = overlay(document, as_document(upgrade.flags(), problems))
    document = with_default_reward(document, Place(source, 1))
    whole = set(document.get("behaviors") or ()) if is_flat(written) else set()
    document = with_overrides(document, overrides, problems)
    document = _with_behaviors_completed(document, whole, upgrade.for_every_behavior())
    if upgrade.assumed:
        notice = "An older format was converted. `rollick config` prints today's form."
        logger.warning("%s", "\n  ".join([notice, *upgrade.assumed]))
    settings = validated(RunSettings, document, source, problems)
    problems.report()
    assert settings is not None
    if config is None:
        settings.note_that_no_file_was_given()
    _choose_how_to_start(settings, flags)
    _warn_of_idle_settings(settings)
    if deterministic:
        for behavior in settings.all_behaviors.values():
            behavior.network_settings.deterministic = True
    return settings


def _with_behaviors_completed(
    document: dict[str, Any], whole: set[str], for_all: dict[str, Any]
) -> dict[str, Any]:
    """Lay each behavior over the defaults, unless it is `whole`, and `for_all` over them all."""
    behaviors, defaults = document.get("behaviors"), document.get("default_settings")
    completed = {}
    if isinstance(behaviors, dict):
        if isinstance(defaults, dict):
            behaviors = {
                name: own if name in whole else inherit(defaults, own)
                for name, own in behaviors.items()
            }
        completed["behaviors"] = {name: _with(own, for_all) for name, own in behaviors.items()}
    if defaults is not None:
        completed["default_settings"] = _with(defaults, for_all)
    return document | completed


def _with(behavior: Any, settings: dict[str, Any]) -> Any:
    return overlay(behavior or {}, settings) if isinstance(behavior, dict | None) else behavior


def _choose_how_to_start(settings: RunSettings, flags: Mapping[str, Any]) -> None:
    start = settings.checkpoint_settings
    if start.load_model:
        logger.warning("--load is the old name of --resume.")
        start.resume = True
    start.resume |= start.resume_from is not None
    if start.train_model:
        logger.warning("--train is not needed: training is the default.")
    if start.resume and start.initialize_from:
        if flags.get("initialize_from") and not (flags.get("resume") or flags.get("load")):
            logger.warning("--initialize-from was typed, so the file's `resume` is ignored.")
            start.resume = False
        else:
            logger.warning("This run resumes, so `initialize_from` is ignored.")
            start.initialize_from = None
    if start.resume and flags.get("lesson") is None:
        start.lesson = None  # A file's `lesson` says where the run began, and not where it is now.


def _warn_of_idle_settings(settings: RunSettings) -> None:
    for name, behavior in settings.all_behaviors.items():
        for signal_name, signal in behavior.reward_signals.active.items():
            if signal.network_settings.memory:
                logger.warning("%s: the signal `%s` cannot use `memory`.", name, signal_name)
        if behavior.effort and behavior.trainer_type != "auto":
            logger.warning("%s: `effort` has an effect only with `trainer_type: auto`.", name)
        if behavior.self_play and not 0 <= behavior.self_play.play_against_latest_model_ratio <= 1:
            logger.warning("%s: `play_against_latest_model_ratio` should lie in 0..1.", name)
    for name, parameter in (settings.environment_parameters or {}).items():
        if parameter.curriculum[-1].completion_criteria:
            logger.warning("%s: the last lesson's `completion_criteria` are ignored.", name)
        for criteria in parameter.criteria:
            judged = settings.behaviors.get(criteria.behavior, settings.default_settings)
            if not judged:
                listed = ", ".join(f"`{other}`" for other in settings.behaviors)
                fault = f"the behavior `{criteria.behavior}`, and `behaviors` has only {listed}"
            elif criteria.measure == "elo" and not judged.self_play:
                fault = f"the ELO of `{criteria.behavior}`, which has no `self_play`"
            elif criteria.measure == "progress" and not judged.has_max_steps:
                fault = f"the progress of `{criteria.behavior}`, which has no `max_steps`"
            else:
                continue
            logger.warning("%s: a lesson can never be passed. Its criteria name %s.", name, fault)
            break
