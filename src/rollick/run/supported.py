"""Settings that are understood, and that Rollick cannot train with yet."""

from collections.abc import Iterator

from rollick.config.run import RunSettings
from rollick.core.errors import ConfigError


def refuse_unbuilt(settings: RunSettings) -> None:
    if features := list(_unbuilt(settings)):
        raise ConfigError(f"This version of Rollick cannot train with {', '.join(features)}.")


def _unbuilt(settings: RunSettings) -> Iterator[str]:
    for name, behavior in (
        settings.behaviors | {"default_settings": settings.default_settings}
    ).items():
        if behavior:
            used = [key for key in ("self_play", "behavioral_cloning") if getattr(behavior, key)]
            used += [signal for signal in behavior.reward_signals.active if signal != "extrinsic"]
            used += ["trainer_type: poca"] * (behavior.trainer_type == "poca")
            yield from (f"`{feature}` (in `{name}`)" for feature in used)
    for name, parameter in (settings.environment_parameters or {}).items():
        if len(parameter.curriculum) > 1:
            yield f"a `curriculum` (in `{name}`)"
