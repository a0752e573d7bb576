"""What an agent sees. A sensor has a spec, and gives an array of that shape for each record."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from rollick.core.errors import GameError
from rollick.core.specs import SensorSpec
from rollick.core.steps import Array
from rollick.sdk.layouts.stacking import History, stacked
from rollick.sdk.values import floats

logger = logging.getLogger(__name__)

_ONLY = np.zeros(1, np.int64)


class Sensor(ABC):
    """A source of one of an agent's observations, which its `spec` describes."""

    spec: SensorSpec

    @abstractmethod
    def read(self) -> Array:
        """Return the observation, as a new array. Called for each record, after `observe`."""

    def clear(self) -> None:  # noqa: B027
        """Drop the previous values. This is called just before the agent's `observe`."""

    def reset(self) -> None:  # noqa: B027
        """Forget any history. This is called when an episode ends."""


class VectorSensor(Sensor):
    """A vector to fill in the agent's `observe`. With `goal`, it says what the agent should do."""

    def __init__(self, size: int, name: str = "", *, goal: bool = False) -> None:
        if not name:
            name = f"VectorSensor_size{size}_GoalSignal" if goal else f"VectorSensor_size{size}"
        self.spec = SensorSpec(name, (size,), goal)
        self._values: list[float] = []
        self._has_warned = False

    def add(self, *values: object) -> None:
        self._values += floats(values)

    def clear(self) -> None:
        self._values = []

    def read(self) -> Array:
        (size,), given = self.spec.shape, len(self._values)
        if given != size and not self._has_warned:
            self._has_warned = True
            effect = "cut off" if given > size else "zeros"
            message = "The sensor `%s` got %d values, and not %d. The rest are %s."
            logger.warning(message, self.spec.name, given, size, effect)
        return np.array(self._values[:size] + [0] * (size - given), np.float32)


class BufferSensor(Sensor):
    """Up to `entities` things of `size` values each. Fill it in the agent's `observe`."""

    def __init__(self, entities: int, size: int, name: str = "BufferSensor") -> None:
        self.spec = SensorSpec(name, (entities, size))
        self._rows: list[list[float]] = []

    def append(self, *values: object) -> None:
        """Add one entity. Entities beyond the sensor's capacity are dropped."""
        if len(row := list(floats(values))) != (size := self.spec.shape[1]):
            raise GameError(f"An entity of `{self.spec.name}` has {len(row)} values, not {size}.")
        self._rows.append(row)

    def clear(self) -> None:
        self._rows = []

    def read(self) -> Array:
        entities = np.zeros(self.spec.shape, np.float32)
        for row, values in zip(entities, self._rows, strict=False):
            row[:] = values
        return entities


class AttributeSensor(VectorSensor):
    """Observes an attribute or property of any object. Its first value fixes the size."""

    def __init__(self, owner: object, attribute: str, name: str = "") -> None:
        self._owner, self._attribute = owner, attribute
        declaring = next((c for c in type(owner).__mro__ if attribute in vars(c)), type(owner))
        size = len(list(floats(getattr(owner, attribute))))
        super().__init__(size, name or f"ObservableAttribute:{declaring.__name__}.{attribute}")

    def read(self) -> Array:
        self.add(getattr(self._owner, self._attribute))
        return super().read()


class CameraSensor(Sensor):
    """A sensor of the pictures that `render` gives, with the top row first.

    A picture is a Pillow image, or an array (H, W), (H, W, 3) or (H, W, 4). Integers run to 255
    and floats to 1. A picture of another size is scaled.
    """

    def __init__(
        self,
        render: Callable[[], ArrayLike | Image.Image],
        width: int = 84,
        height: int = 84,
        name: str = "CameraSensor",
        *,
        grey: bool = False,
        goal: bool = False,
    ) -> None:
        self._render = render
        self.spec = SensorSpec(name, (1 if grey else 3, height, width), goal, bytes=True)

    def read(self) -> Array:
        channels, height, width = self.spec.shape
        planes = np.array(as_image(self._render()).resize((width, height))).transpose(2, 0, 1)
        return planes if channels == 3 else np.rint(planes.mean(0, keepdims=True)).astype(np.uint8)


def as_image(picture: ArrayLike | Image.Image) -> Image.Image:
    """Make an RGB image of any picture that `CameraSensor` describes."""
    if isinstance(picture, Image.Image):
        return picture.convert("RGB")
    pixels = np.asarray(picture)
    if not (pixels.ndim == 2 or (pixels.ndim == 3 and 1 < pixels.shape[2] <= 4)):
        raise GameError(
            "A picture must be a Pillow image, or an array (H, W), (H, W, 3) or (H, W, 4). The "
            f"game gave a `{type(picture).__name__}` of the shape {pixels.shape}."
        )
    scaled = pixels if pixels.dtype.kind in "iu" else np.rint(255 * pixels)
    return Image.fromarray(scaled.clip(0, 255).astype(np.uint8)).convert("RGB")


class Stacked(Sensor):
    """A sensor's latest `frames` observations, oldest first."""

    def __init__(self, sensor: Sensor, frames: int) -> None:
        self._sensor, self.spec = sensor, stacked(sensor.spec, frames)
        self._history = History(self.spec, agents=1)

    def read(self) -> Array:
        return self._history.push(_ONLY, self._sensor.read()[None]).reshape(self.spec.shape)

    def clear(self) -> None:
        self._sensor.clear()

    def reset(self) -> None:
        self._sensor.reset()
        self._history.clear(_ONLY)
