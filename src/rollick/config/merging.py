"""Merging parts of a configuration: flags override YAML, and behaviors override defaults."""

from typing import Any

from pydantic import ValidationError

from rollick.config.problems import Place, Problems, placed
from rollick.config.sections.behavior import CHOSEN_BY_AUTO, BehaviorSettings, is_auto
from rollick.config.sections.hyperparameters import HYPERPARAMETERS, hyperparameters_of
from rollick.core.system.plugins import TRAINER, plugins

# For these, having nothing under them means "off". For other sections it means "no changes".
_SWITCHED_SECTIONS = ("memory", "self_play", "behavioral_cloning")
_ALWAYS_PRINTED = {name for name, x in BehaviorSettings.model_fields.items() if not x.exclude_if}


def overlay(under: Any, over: Any) -> Any:
    """Lay one document over another. Sections merge, and anything else replaces.

    A key keeps the place of the value that won.
    """
    if not isinstance(under, dict) or not isinstance(over, dict | None):
        return over
    merged = dict(under)
    for key, value in (over or {}).items():
        below = merged.pop(key, None)
        switched_off = value is None and key in _SWITCHED_SECTIONS
        merged[key] = None if switched_off else overlay(below, value)
    return merged


def with_default_reward(document: dict[str, Any], place: Place) -> dict[str, Any]:
    """Write `extrinsic` wherever it is on by default, so that a signal laid over it adds to it."""

    def spelt_out(behavior: Any) -> Any:
        if not isinstance(behavior, dict | None) or (behavior or {}).get("reward_signals"):
            return behavior
        return overlay(behavior, placed({"reward_signals": {"extrinsic": {}}}, place))

    behaviors, defaults = document.get("behaviors"), document.get("default_settings")
    if defaults is not None:
        document = document | {"default_settings": spelt_out(defaults)}
    inherits_signals = isinstance(defaults, dict) and defaults.get("reward_signals")
    if isinstance(behaviors, dict) and not inherits_signals:
        document = document | {"behaviors": {name: spelt_out(x) for name, x in behaviors.items()}}
    return document


def inherit(defaults: dict[str, Any], behavior: Any) -> Any:
    """A behavior's settings, with `default_settings` filling in what it leaves out.

    As in ML-Agents, the defaults are completed first, so values that they derive stay as they
    are: `beta_schedule` does not follow a behavior's own `learning_rate_schedule`.
    """
    unprinted = {*CHOSEN_BY_AUTO, "max_steps"} if is_auto(behavior) else set()
    if isinstance(behavior, dict) and behavior.keys() >= _ALWAYS_PRINTED - unprinted:
        return behavior  # As `rollick config` prints it: whole, and with all its reward signals.
    if is_auto(written := overlay(defaults, behavior)) or is_auto(defaults):
        return written  # Completing them would pass off one trainer's defaults as the user's.
    try:
        completed = BehaviorSettings.model_validate(defaults, context=Problems()).model_dump()
    except ValidationError:
        completed = defaults  # Its errors are reported once the whole file is checked.
    merged = overlay(completed, behavior)
    if not isinstance(merged, dict):
        return merged
    theirs, ours = (str(s.get("trainer_type", "ppo")).lower() for s in (completed, merged))
    if theirs != ours and (ours in HYPERPARAMETERS or ours in plugins(TRAINER)):
        # PPO and MA-POCA share their built-in values, but these suit no other trainer.
        inherited = (completed if {theirs, ours} == {"ppo", "poca"} else defaults).get(
            "hyperparameters"
        )
        if isinstance(inherited, dict):
            known = hyperparameters_of(ours).model_fields
            inherited = {key: value for key, value in inherited.items() if key in known}
        merged["hyperparameters"] = overlay(inherited, behavior.get("hyperparameters"))
    return merged
