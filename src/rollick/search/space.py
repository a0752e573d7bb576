"""The settings that a sweep may change, and the values that it tries."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from rollick.config.document import parse, read_text
from rollick.config.explain import validated
from rollick.config.merging import overlay
from rollick.config.problems import Key, Problems, nested, placed
from rollick.config.sections.behavior import BehaviorSettings
from rollick.config.sections.section import closest
from rollick.config.sections.values import is_true, number
from rollick.core.errors import ConfigError


class Range(NamedTuple):
    """An interval to search. If both of its ends are integers, only integers are tried."""

    low: float
    high: float
    log: bool = False


Values: TypeAlias = Range | list[Any]
Space: TypeAlias = dict[str, Values]
"""The values to try, by each setting's path under a behavior, such as `hyperparameters.beta`."""

_ON_POLICY: Space = {
    "hyperparameters.learning_rate": Range(1e-4, 3e-3, log=True),
    "hyperparameters.batch_size": [64, 128, 256, 512, 1024],
    "hyperparameters.buffer_size": [1024, 2048, 4096, 8192, 16384],
    "hyperparameters.beta": Range(1e-4, 2e-2, log=True),
    "hyperparameters.lambd": Range(0.9, 0.99),
    "hyperparameters.num_epoch": Range(3, 8),
}
_DEFAULTS: dict[str, Space] = {
    "auto": {
        "network_settings.hidden_units": [64, 128, 256],
        "network_settings.num_layers": Range(1, 3),
        "reward_signals.extrinsic.gamma": [0.9, 0.95, 0.99, 0.995],
    },
    "ppo": _ON_POLICY,
    "poca": _ON_POLICY,
    "sac": {
        "hyperparameters.learning_rate": Range(1e-4, 3e-3, log=True),
        "hyperparameters.batch_size": [64, 128, 256],
        "hyperparameters.tau": Range(2e-3, 5e-2, log=True),
        "hyperparameters.init_entcoef": Range(0.01, 1.0, log=True),
        "hyperparameters.steps_per_update": Range(2.0, 20.0, log=True),
    },
}
_FORM = "needs a list of values, or a range such as {min: 0.001, max: 0.1, log: true}."
_ENDS = {"min": "min", "low": "min", "max": "max", "high": "max"}


def default_space(behaviors: Mapping[str, BehaviorSettings]) -> Space:
    spaces = [_DEFAULTS.get(behavior.trainer_type) for behavior in behaviors.values()]
    if not spaces[0] or any(space != spaces[0] for space in spaces):
        raise ConfigError("These trainers have no default space in common. Give one with --space.")
    return spaces[0]


def read_space(path: str | os.PathLike[str], behaviors: Mapping[str, BehaviorSettings]) -> Space:
    """Read a search space. Its values and its ranges' ends must be valid for every behavior."""
    source = os.fspath(path)
    problems = Problems()
    space = {}
    for name, key, written in _leaves(parse(read_text(Path(path)), source, problems)):
        try:
            space[name] = _checked(name, key, _values(written), behaviors, problems)
        except ValueError as fault:
            problems.error(key.place, f"`{key}` {fault}")
    problems.report()
    if not space:
        raise ConfigError(f"{source} names no setting to search.")
    return space


def with_values(behavior: BehaviorSettings, values: Mapping[str, Any]) -> dict[str, Any]:
    """The behavior's settings with these values put in, as a configuration file's mapping."""
    document = behavior.as_dict()
    for name, value in values.items():
        document = overlay(document, nested(name.split("."), value))
    return document


def value_at(behavior: BehaviorSettings, name: str) -> Any:
    """The behavior's setting at a dotted path. Raises ValueError if there is none."""
    found: Any = behavior.every_setting()
    for part in name.split("."):
        if not isinstance(found, dict) or part not in found:
            raise ValueError(f"is not among the configuration's settings.{_hint(behavior, name)}")
        found = found[part]
    return found


def _hint(behavior: BehaviorSettings, name: str) -> str:
    paths = {str(key): path for path, key, _ in _leaves(behavior.every_setting())}
    meant = closest(name.rsplit(".", maxsplit=1)[-1], paths)
    return f" Did you mean `{paths[meant]}`?" if meant else ""


def _leaves(section: dict[Any, Any], prefix: str = "") -> Iterator[tuple[str, Key, Any]]:
    for key, value in section.items():
        if isinstance(value, dict) and not value.keys() & _ENDS.keys():
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", key, value


def _values(written: Any) -> Values:
    if isinstance(written, list) and written and all(isinstance(x, str) for x in written):
        return written
    ends = {_ENDS.get(key, key): x for key, x in written.items()} if type(written) is dict else {}
    if ends.keys() - {"log"} != {"min", "max"}:
        raise ValueError(_FORM)
    found = Range(number(ends["min"]), number(ends["max"]), is_true(ends.get("log")))
    if found.low > found.high or (found.log and found.low <= 0):
        raise ValueError("needs a `min` below its `max` and, with `log`, above 0.")
    return found


def _checked(
    name: str,
    key: Key,
    values: Values,
    behaviors: Mapping[str, BehaviorSettings],
    problems: Problems,
) -> Values:
    """Validate the values for every behavior, and convert them to the setting's type."""
    typed = {}
    for behavior in behaviors.values():
        value_at(behavior, name)
        for value in values[:2] if isinstance(values, Range) else values:
            document = placed(with_values(behavior, {name: str(value)}), key.place)
            changed = validated(BehaviorSettings, document, key.place.source, problems)
            if changed is None:
                return values
            typed[value] = value_at(changed, name)
    if not isinstance(values, Range):
        return list(dict.fromkeys(typed.values()))
    if not all(type(x) in (int, float) for x in typed.values()):
        raise ValueError("is no number, and so needs a list of values.")
    return Range(typed[values.low], typed[values.high], values.log)
