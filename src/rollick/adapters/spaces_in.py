"""Gymnasium's spaces, as sensors and actions."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces

from rollick.core.errors import GameError
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.core.steps import Array, Flags

Space: TypeAlias = spaces.Space[Any]
MASK = "action_mask"
_SMALLEST_PICTURE = 20
"""A picture with a shorter side is flattened, since the default encoder would refuse it."""


class SpaceAdapter:
    """Converts one agent's observations, actions and `action_mask`, in which 1 means allowed."""

    def __init__(self, observations: Space, actions: Space) -> None:
        self._actions = actions
        self._sensors = [(path, x) for path, x in _leaves(observations) if path != (MASK,)]
        sensors = (
            _sensor(".".join(map(str, path)) or "observation", x) for path, x in self._sensors
        )
        parts = [_action_spec(leaf) for _, leaf in _leaves(actions)]
        branches = tuple(size for part in parts for size in part.branches)
        self.spec = BehaviorSpec(
            tuple(sensors), ActionSpec(sum(x.continuous for x in parts), branches)
        )
        self._all_allowed = np.ones(self.spec.actions.choices, np.bool_)

    def observations(self, observation: Any) -> tuple[Array, ...]:
        seen = []
        for (path, space), sensor in zip(self._sensors, self.spec.sensors, strict=True):
            value = observation
            for key in path:
                value = value[key]
            if not sensor.is_picture:
                value = spaces.flatten(space, value)
            elif np.shape(value) != sensor.shape:
                value = np.atleast_3d(value).transpose(2, 0, 1)
            seen.append(np.array(value, sensor.dtype))
        return tuple(seen)

    def allowed(self, observation: Any, info: Mapping[str, Any]) -> Flags:
        source = observation if isinstance(observation, Mapping) and MASK in observation else info
        if (mask := source.get(MASK)) is None:
            return self._all_allowed
        allowed: Flags = np.hstack(mask) != 0
        if allowed.shape != self._all_allowed.shape:
            raise GameError(f"An `{MASK}` has {len(allowed)} values, for {self.spec.actions}.")
        return allowed

    def action(self, continuous: Array, discrete: Array) -> Any:
        return _action(self._actions, iter(continuous.tolist()), iter(discrete.tolist()))


def _leaves(space: Space, path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Space]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        parts = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space)
        for key, part in parts:
            yield from _leaves(part, (*path, key))
    elif isinstance(
        space, spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
    ):
        yield path, space
    else:
        raise GameError(
            f"The space {space} is not supported. Use Box, Discrete, MultiDiscrete or MultiBinary, "
            "alone or in a Dict or Tuple."
        )


def _sensor(name: str, space: Space) -> SensorSpec:
    shape, is_bytes = space.shape or (), space.dtype == np.uint8
    if isinstance(space, spaces.Box) and len(shape) in ((2, 3) if is_bytes else (3,)):
        height, width, channels = (*shape, 1)[:3]
        picture = (channels, height, width) if channels < height else shape
        if min(picture[1:]) >= _SMALLEST_PICTURE:
            # Bytes that stop well short of 255 are counts or flags, and not brightness.
            return SensorSpec(name, picture, bytes=bool(is_bytes and space.high.max() == 255))
    return SensorSpec(name, (spaces.flatdim(space),))


def _action_spec(space: Space) -> ActionSpec:
    match space:
        case spaces.Discrete():
            return ActionSpec(branches=(int(space.n),))
        case spaces.MultiDiscrete():
            return ActionSpec(branches=tuple(space.nvec.ravel().tolist()))
        case spaces.MultiBinary():
            return ActionSpec(branches=(2,) * spaces.flatdim(space))
    return ActionSpec(continuous=spaces.flatdim(space))


def _action(space: Any, continuous: Iterator[float], discrete: Iterator[int]) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _action(part, continuous, discrete) for key, part in space.spaces.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_action(part, continuous, discrete) for part in space)
    if isinstance(space, spaces.Discrete):
        return next(discrete) + int(space.start)
    source = continuous if isinstance(space, spaces.Box) else discrete
    values = np.fromiter(source, float, int(np.prod(space.shape))).reshape(space.shape)
    if not isinstance(space, spaces.Box):
        return (values + getattr(space, "start", 0)).astype(space.dtype)
    bounded = space.bounded_below & space.bounded_above
    low, high = np.where(bounded, space.low, -1.0), np.where(bounded, space.high, 1.0)
    scaled = (low + (values + 1) / 2 * (high.astype(float) - low)).clip(space.low, space.high)
    return (scaled if space.dtype.kind == "f" else scaled.round()).astype(space.dtype)
