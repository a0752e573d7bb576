"""An observation together with the ones before it."""

from dataclasses import replace

import numpy as np

from rollick.core.errors import GameError
from rollick.core.specs import SensorSpec
from rollick.core.state import Stateful
from rollick.core.steps import Array, Ints


def stacked(sensor: SensorSpec, frames: int) -> SensorSpec:
    """The spec of a sensor that gives its latest `frames` observations, under Unity's name."""
    if frames == 1:
        return sensor
    if sensor.is_entities or frames < 1:
        raise GameError(f"The sensor `{sensor.name}` cannot be stacked {frames} times.")
    shape = (frames * sensor.shape[0], *sensor.shape[1:])
    name = f"StackingSensor_size{frames}_{sensor.name}"
    return replace(sensor, name=name, shape=shape, frames=frames * sensor.frames)


class History(Stateful):
    """The latest frames of each agent, oldest first, and zeros for those that it has not had."""

    state_attributes = ("_frames",)

    def __init__(self, sensor: SensorSpec, agents: int) -> None:
        """Start with zeros. `sensor` describes the whole stack, and not a single frame."""
        self._frames = np.zeros((agents, *sensor.shape), sensor.dtype)

    def push(self, agents: Ints, frame: Array) -> Array:
        older = self._frames[agents, frame.shape[1] :]
        self._frames[agents] = stack = np.concatenate([older, frame], 1, dtype=older.dtype)
        return stack

    def clear(self, agents: Ints) -> None:
        self._frames[agents] = 0
