"""Sensors and actions, as Gymnasium's spaces."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array

from rollick.core.errors import GameError
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.core.steps import Actions, Record

_LARGEST = float(np.finfo(np.float32).max)


def observation_space(spec: BehaviorSpec, named: bool = False) -> spaces.Space[Any]:
    """Return a Box for one sensor, or a Dict of them by name. Pictures are (C, H, W)."""
    boxes = [(sensor.name, _box(sensor)) for sensor in spec.sensors]
    return boxes[0][1] if len(boxes) == 1 and not named else spaces.Dict(boxes)


def action_space(actions: ActionSpec) -> spaces.Space[Any]:
    """Return the space of these actions. Hybrid ones are a Tuple of continuous and discrete."""
    box = spaces.Box(-1, 1, (actions.continuous,), np.float32)
    if not actions.branches:
        return box
    if actions.continuous:
        return spaces.Tuple([box, spaces.MultiDiscrete(list(actions.branches))])
    first, *others = actions.branches
    return spaces.MultiDiscrete([first, *others]) if others else spaces.Discrete(first)


def observation(record: Record, named: bool = False) -> Any:
    seen = {
        s.name: np.array(x) for s, x in zip(record.spec.sensors, record.observations, strict=True)
    }
    return seen if len(seen) > 1 or named else seen.popitem()[1]


def info(record: Record) -> dict[str, Any]:
    """Return an agent's info. Its `action_mask` has 1 for what is allowed, as `sample` takes it."""
    actions = record.spec.actions
    if not actions.branches:
        return {}
    starts = np.cumsum(actions.branches[:-1], dtype=int)
    masks = tuple(np.split(record.allowed.astype(np.int8), starts))
    if actions.continuous:
        return {"action_mask": (None, masks)}
    return {"action_mask": masks if len(masks) > 1 else masks[0]}


def as_actions(agents: Sequence[Any], chosen: Mapping[Any, Any], spec: ActionSpec) -> Actions:
    """Give each agent a row, from its element of `action_space` in `chosen`, or else of zeros."""
    actions = Actions.zeros(len(agents), spec)
    columns = [column for column in actions if column.shape[1]]
    for row, agent in enumerate(agents):
        if agent not in chosen:
            continue
        action = chosen[agent]
        for column, part in zip(columns, action if len(columns) > 1 else [action], strict=True):
            if np.size(part) != column.shape[1]:
                raise GameError(f"The action {action!r} does not fit {spec}.")
            column[row] = np.ravel(part)
    if not ((actions.discrete >= 0) & (actions.discrete < spec.branches)).all():
        raise GameError(f"A choice lies outside the branches {list(spec.branches)}.")
    return actions


def batched(space: spaces.Space[Any], items: Sequence[Any]) -> Any:
    empty: Any = create_empty_array(space, len(items))
    return concatenate(space, items, empty)


def _box(sensor: SensorSpec) -> spaces.Box:
    low, high = (0, 255) if sensor.bytes else (-_LARGEST, _LARGEST)
    return spaces.Box(low, high, sensor.shape, sensor.dtype)  # type: ignore[arg-type]
