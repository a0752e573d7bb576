"""From Unity's messages to specs and arrays."""

import re
from collections.abc import Sequence
from functools import cache

import numpy as np

from rollick.core.errors import GameError
from rollick.core.specs import ActionSpec
from rollick.core.steps import Array, Flags, Team
from rollick.unity.codec.sensors import SensorReader
from rollick.unity.codec.wire import Message

MAX_CHOICES = 100_000


def read_version(text: str) -> tuple[int, ...]:
    """Read the numbers of a version, so that `3.0.0-exp.1` gives (3, 0, 0)."""
    return tuple(map(int, re.findall(r"\d{1,9}", text.partition("-")[0])))


@cache
def read_team(brain_name: str) -> Team:
    """Read a team from Unity's `Name?team=N`."""
    found = re.fullmatch(r"(.*)\?team=(-?\d{1,10})", brain_name, re.DOTALL)
    return Team(found[1], int(found[2])) if found else Team(brain_name)


def read_action_spec(brain: Message) -> ActionSpec:
    if brain.HasField("actions"):
        actions = ActionSpec(brain.actions.continuous, tuple(brain.actions.branches))
    elif brain.old_is_continuous:
        actions = ActionSpec(continuous=sum(brain.old_sizes))
    else:
        actions = ActionSpec(branches=tuple(brain.old_sizes))
    if min(sizes := (actions.continuous, *actions.branches)) < 0 or sum(sizes) > MAX_CHOICES:
        raise GameError(f"`{brain.name}` has {actions}, and the limit is {MAX_CHOICES:,} in all")
    return actions


def read_observations(
    reports: Sequence[Message], sensors: Sequence[SensorReader]
) -> tuple[Array, ...]:
    """Decode the observations of n agents into an array (n, *shape) for each sensor."""
    by_agent = [report.observations for report in reports]
    if counts := set(map(len, by_agent)) - {len(sensors)}:
        names = ", ".join(f"`{sensor.spec.name}`" for sensor in sensors)
        raise GameError(f"an agent has {counts.pop()} sensors, where others have {names}")
    return tuple(sensor.read([seen[i] for seen in by_agent]) for i, sensor in enumerate(sensors))


def read_allowed(reports: Sequence[Message], actions: ActionSpec) -> Flags:
    """Decode the action masks (n, choices). An agent that has never forbidden any sends none."""
    if not actions.branches:
        return np.empty((len(reports), 0), np.bool_)
    masks = [report.forbidden or bytes(actions.choices) for report in reports]
    if sizes := set(map(len, masks)) - {actions.choices}:
        raise GameError(f"an agent masks {sizes.pop()} choices, of branches {actions.branches}")
    forbidden = np.frombuffer(b"".join(masks), np.uint8)
    allowed: Flags = forbidden.reshape(len(reports), actions.choices) == 0
    return allowed
