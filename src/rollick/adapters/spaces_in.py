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
_LARGEST_BOUND = 1e30
"""A bound beyond this, such as float32's largest number, stands for infinity."""


class SpaceAdapter:
    """Converts one agent's observations, actions and `action_mask`, in which 1 means allowed."""

    def __init__(self, observations: Space, actions: Space) -> None:
        self._actions = actions
        self._sensors = [(path, x) for path, x in _leaves(observations) if path[:1] != (MASK,)]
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
            value = _channels_first(value) if sensor.is_picture else spaces.flatten(space, value)
            seen.append(np.array(value, sensor.dtype))
        return tuple(seen)

    def allowed(self, observation: Any, info: Mapping[str, Any]) -> Flags:
        source = observation if isinstance(observation, Mapping) and MASK in observation else info
        if (mask := source.get(MASK)) is None:
            return self._all_allowed
        allowed: Flags = _flat_mask(self._actions, mask) != 0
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


def _flat_mask(space: Space, mask: Any) -> Array:
    """Give a value for each choice, from a mask that is flat or that the space's `sample` takes."""
    if mask is None:
        return np.ones(sum(_action_spec(leaf).choices for _, leaf in _leaves(space)))
    if isinstance(mask, Mapping):
        if not (isinstance(space, spaces.Dict) and mask.keys() <= space.keys()):
            raise GameError(f"An `{MASK}` has the keys {list(mask)}, for the actions {space}.")
        return np.hstack([_flat_mask(part, mask.get(key)) for key, part in space.items()])
    if isinstance(mask, tuple | list) and not all(map(np.isscalar, mask)):
        parts = [space] * len(mask)
        if isinstance(space, spaces.Tuple) and len(space) == len(mask):
            parts = list(space)
        return np.hstack([_flat_mask(part, x) for part, x in zip(parts, mask, strict=True)])
    if isinstance(space, spaces.MultiBinary) and np.shape(mask) == space.shape:
        # Here 0 and 1 force a flag to that value, and 2 leaves it free.
        flags = np.ravel(mask)
        return np.stack([flags != 1, flags != 0], axis=1).ravel()
    return np.ravel(mask)


def _channels_first(picture: Any) -> Array:
    """Give a picture, or a stack of frames, as (C, H, W) with the oldest frame's channels first."""
    frames = np.atleast_3d(picture)
    if frames.shape[-1] < frames.shape[-3]:
        frames = np.moveaxis(frames, -1, -3)
    return frames.reshape(-1, *frames.shape[-2:])


def _sensor(name: str, space: Space) -> SensorSpec:
    shape, is_bytes = space.shape or (), space.dtype == np.uint8
    if isinstance(space, spaces.Box) and len(shape) in ((2, 3, 4) if is_bytes else (3, 4)):
        picture = _channels_first(space.low).shape
        if min(picture[1:]) >= _SMALLEST_PICTURE:
            # Bytes that stop well short of 255 are counts or flags, and not brightness.
            is_brightness = bool(is_bytes and space.high.max() == 255)
            frames = shape[0] if len(shape) == 4 else 1
            return SensorSpec(name, picture, bytes=is_brightness, frames=frames)
    return SensorSpec(name, (spaces.flatdim(space),))


def is_unbounded(space: Space) -> bool:
    """Whether a space is a Box with a side that has no real bound."""
    if not isinstance(space, spaces.Box):
        return False
    # Gymnasium stores an infinite bound of integers as their limit, and only flags it.
    largest = np.abs([space.low, space.high], dtype=float).max(initial=0)
    return not space.is_bounded() or largest > _LARGEST_BOUND


def _action_spec(space: Space) -> ActionSpec:
    if is_unbounded(space):
        raise GameError(
            f"The actions {space} need real bounds, since a policy's -1..1 is scaled to them. "
            "Give the action space the range that the game uses, as in `Box(-5, 5, shape)`."
        )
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
    low, high = space.low.astype(float), space.high.astype(float)
    scaled = (low + (values + 1) / 2 * (high - low)).clip(low, high)
    return (scaled if space.dtype.kind == "f" else scaled.round()).astype(space.dtype)
