"""One sensor's observations, from the form in which a Unity package sends them to arrays."""

import math
from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from rollick.core.errors import GameError
from rollick.core.specs import SensorSpec
from rollick.core.steps import Array
from rollick.unity.png import read_png
from rollick.unity.wire import Message

PictureOrder: TypeAlias = Literal["chw", "hwc"]

_SHAPE_ORDERS: dict[tuple[int, ...], PictureOrder] = {(1, 2, 2): "chw", (2, 2, 1): "hwc"}
_LAST_PACKAGE_WITH_HWC_FLOATS = (4, 0, 0)


class SensorReader:
    """Pictures come out as (C, H, W).

    Packages 3.0 to 4.0.0 declare that shape and still write floats as (H, W, C). Only the version
    shows it, so `float_order` can overrule the guess.
    """

    def __init__(
        self, index: int, first: Message, package: tuple[int, ...], float_order: PictureOrder | None
    ) -> None:
        self._sent_shape = shape = tuple(first.shape)
        self._floats_are_hwc = False
        if len(shape) == 3:
            by_version: PictureOrder = "chw" if package >= (3,) else "hwc"
            shape_order = _SHAPE_ORDERS.get(tuple(first.dimension_properties), by_version)
            if shape_order == "hwc":
                shape = (shape[2], shape[0], shape[1])
            guess = shape_order == "hwc" or package <= _LAST_PACKAGE_WITH_HWC_FLOATS
            self._floats_are_hwc = float_order == "hwc" if float_order else guess
        is_png = first.is_png and len(shape) == 3
        self.spec = SensorSpec(first.name or f"obs_{index}", shape, first.is_goal, is_png)

    def read(self, observations: Sequence[Message]) -> Array:
        """(n, *shape)."""
        try:
            if not self.spec.is_vector:  # A vector's size is checked below, and says it all.
                self._check_shapes(observations)
            return self._pngs(observations) if self.spec.bytes else self._floats(observations)
        except GameError as error:
            raise GameError(f"an agent's sensor `{self.spec.name}` {error}") from None

    def _check_shapes(self, observations: Sequence[Message]) -> None:
        if shapes := {tuple(seen.shape) for seen in observations} - {self._sent_shape}:
            raise GameError(f"has the shape {shapes.pop()}, and another's has {self._sent_shape}")

    def _pngs(self, observations: Sequence[Message]) -> Array:
        shape = self.spec.shape
        return np.stack([read_png(seen.pngs, shape, seen.channel_mapping) for seen in observations])

    def _floats(self, observations: Sequence[Message]) -> Array:
        shape, packed = self.spec.shape, [seen.floats.packed for seen in observations]
        if sizes := set(map(len, packed)) - {4 * math.prod(shape)}:
            raise GameError(f"gave {sizes.pop() // 4} values, and not {math.prod(shape)}")
        values = np.frombuffer(b"".join(packed), "<f4")
        if self._floats_are_hwc:
            return values.reshape(len(packed), *shape[1:], shape[0]).transpose(0, 3, 1, 2)
        return values.reshape(len(packed), *shape)
