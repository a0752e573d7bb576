"""`--set KEY=VALUE`, which overrides any setting of the file."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from rollick.config.document import parse
from rollick.config.merging import overlay
from rollick.config.problems import Place, Problems, nested, placed
from rollick.config.sections.behavior import NO_MAX_STEPS, BehaviorSettings
from rollick.config.sections.run import RunSettings
from rollick.config.sections.section import closest
from rollick.config.sections.signals import SWITCHED_OFF

Overrides: TypeAlias = Iterable[str] | Mapping[str, Any]


def with_overrides(
    document: dict[str, Any], overrides: Overrides, problems: Problems
) -> dict[str, Any]:
    """Lay the overrides over a configuration. Of two that set the same thing, the later wins."""
    if isinstance(overrides, Mapping):
        overrides = [f"{key}={'' if value is None else value}" for key, value in overrides.items()]
    for override in [overrides] if isinstance(overrides, str) else overrides:
        key, equals, text = (part.strip() for part in override.partition("="))
        place = Place(f"--set {key}")
        if not (key and equals):
            problems.error(place, "Write it as KEY=VALUE, such as --set max_steps=1e6.")
            continue
        for path in _paths(key.split("."), document, place, problems):
            value = _null_at(path) if text in ("", "null") else _value(text, place, problems)
            document = overlay(document, placed(nested(path, value), place))
    return document


def _paths(
    parts: list[str], document: dict[str, Any], place: Place, problems: Problems
) -> list[list[str]]:
    """Give the places in the file that a key stands for. A behavior's name may hold dots."""
    if parts[0] in RunSettings.model_fields.keys() - {"behaviors"}:
        return [parts]
    parts = parts[1:] if parts[0] == "behaviors" and len(parts) > 2 else parts
    listed = document["behaviors"] if isinstance(document.get("behaviors"), dict) else {}
    has_defaults = document.get("default_settings") is not None
    starts = (
        index
        for index in range(len(parts))
        if parts[index] in BehaviorSettings.model_fields or ".".join(parts[:index]) in listed
    )
    if not (start := next(starts, 0)):
        paths = [["behaviors", str(name), *parts] for name in listed]
        return [["default_settings", *parts], *paths] if has_defaults else paths
    if (name := ".".join(parts[:start])) in listed or has_defaults:
        return [["behaviors", name, *parts[start:]]]
    meant = f" Did you mean `{similar}`?" if (similar := closest(name, listed)) else ""
    problems.error(place, f"The configuration has no behavior `{name}`.{meant}")
    return []


def _null_at(path: list[str]) -> Any:
    """Give the value that `--set KEY=null` stands for. It lifts `max_steps`, and stops a signal."""
    if path[0] in ("behaviors", "default_settings"):
        match path:
            case [*_, "max_steps"]:
                return str(NO_MAX_STEPS)
            case [*_, "reward_signals", _]:
                return SWITCHED_OFF
    return None


def _value(text: str, place: Place, problems: Problems) -> Any:
    """Read the value of an override.

    Only a list or a section is read as YAML, so that a path with a `#` stays whole.
    """
    if not text.startswith(("[", "{")):
        return text
    in_value = Problems()
    value = parse(f"value: {text}", place.source, in_value).get("value")
    for _, message in in_value.errors:
        problems.error(place, message)
    return value
