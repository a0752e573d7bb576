"""From Unity's messages to specs and arrays."""

import math
import re
from collections.abc import Sequence

import numpy as np

from rollick.core.errors import GameError
from rollick.core.specs import ActionSpec, SensorSpec
from rollick.core.steps import Array, Flags
from rollick.unity.wire import Message


def read_version(text: str) -> tuple[int, ...]:
    """`3.0.0-exp.1` is (3, 0, 0)."""
    return tuple(map(int, re.findall(r"\d{1,9}", text.partition("-")[0])))


def behavior_name(brain_name: str) -> str:
    """All teams of a behavior share its name."""
    return brain_name.partition("?team=")[0]


def read_action_spec(brain: Message) -> ActionSpec:
    if brain.HasField("actions"):
        return ActionSpec(brain.actions.continuous, tuple(brain.actions.branches))
    if brain.old_is_continuous:
        return ActionSpec(continuous=sum(brain.old_sizes))
    return ActionSpec(branches=tuple(brain.old_sizes))


def read_sensor_specs(report: Message) -> tuple[SensorSpec, ...]:
    return tuple(
        SensorSpec(seen.name or f"obs_{index}", tuple(seen.shape), seen.is_goal)
        for index, seen in enumerate(report.observations)
    )


def read_observations(reports: Sequence[Message], sensors: Sequence[SensorSpec]) -> tuple[Array, ...]:
    """(n, *shape) for each sensor."""
    by_agent = [report.observations for report in reports]
    if counts := {len(seen) for seen in by_agent} - {len(sensors)}:
        names = ", ".join(f"`{sensor.name}`" for sensor in sensors)
        raise GameError(f"an agent has {counts.pop()} sensors, where others have {names}")
    return tuple(
        _read_floats([seen[index] for seen in by_agent], sensor)
        for index, sensor in enumerate(sensors)
    )


def read_allowed(reports: Sequence[Message], actions: ActionSpec) -> Flags:
    """(n, choices). An agent that has never forbidden anything sends no mask."""
    masks = [report.forbidden or bytes(actions.choices) for report in reports]
    if sizes := set(map(len, masks)) - {actions.choices}:
        raise GameError(f"an agent masks {sizes.pop()} choices, of branches {actions.branches}")
    forbidden = np.frombuffer(b"".join(masks), np.uint8)
    allowed: Flags = forbidden.reshape(len(reports), actions.choices) == 0
    return allowed


def _read_floats(observations: Sequence[Message], sensor: SensorSpec) -> Array:
    packed = [seen.floats.packed for seen in observations]
    if sizes := set(map(len, packed)) - {4 * math.prod(sensor.shape)}:
        raise GameError(
            f"an agent's sensor `{sensor.name}` gave {sizes.pop() // 4} values, "
            f"which does not fit its shape {sensor.shape}"
        )
    return np.frombuffer(b"".join(packed), "<f4").reshape(len(packed), *sensor.shape)
