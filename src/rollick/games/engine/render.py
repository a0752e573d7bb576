"""Pictures of rounded boxes, cast ray by ray on the CPU."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from rollick.core.steps import Array
from rollick.games.engine import colours
from rollick.games.engine.vectors import (
    Triple,
    Vector,
    beyond,
    compiled,
    dot,
    length,
    load,
    plus,
    rotated,
    scaled,
    sweep,
)
from rollick.sdk.geometry import IDENTITY, X, Y, compose, matrices, turn

PROP = np.dtype(
    [
        ("position", float, 3),
        ("half", float, 3),
        ("colour", float, 3),
        ("radius", float),
        ("rotation", float, 4),
    ]
)
SCREEN = (480, 360)
_FAR, _BEVEL, _SHADE = 1000.0, 0.01, 0.55
_SUN = (0.36, 0.8, -0.48)
Label: TypeAlias = tuple[ArrayLike, str]


def prop(
    position: ArrayLike,
    size: ArrayLike,
    colour: ArrayLike,
    radius: float = 0,
    rotation: ArrayLike = IDENTITY,
) -> Array:
    """A box to draw, as an array (1,). It is grown by `radius`, so a size of 0 makes a sphere."""
    return np.array([(position, np.divide(size, 2), colour, radius, rotation)], PROP)


class Camera(NamedTuple):
    """A camera. In degrees, `pitch` looks down and `field` is the vertical field of view."""

    position: ArrayLike
    yaw: float = 0
    pitch: float = 0
    field: float = 60

    @classmethod
    def above(
        cls, centre: ArrayLike, distance: float, pitch: float = 55, yaw: float = 0
    ) -> "Camera":
        ahead = cls(centre, yaw, pitch).axes[2]
        return cls(np.asarray(centre) - distance * ahead, yaw, pitch, field=35)

    @property
    def axes(self) -> Array:
        """The camera's right, up and forward directions, as the rows of a (3, 3) array."""
        turns = (turn(axis, np.array([by], float)) for axis, by in ((Y, self.yaw), (X, self.pitch)))
        return np.ascontiguousarray(matrices(compose(*turns))[0].T)

    def film(
        self, props: Array, size: tuple[int, int], sky: ArrayLike, shadows: bool = False
    ) -> Array:
        """Render a uint8 picture (3, height, width), where `size` is (width, height)."""
        picture = np.empty((3, size[1], size[0]), np.uint8)
        picture[:] = np.reshape(sky, (3, 1, 1))
        eye, focus = np.array(self.position, float), self._focus(size[1])
        _ray_cast(picture, props, eye, self.axes, focus, shadows)
        return picture

    def draw(self, props: Iterable[Array], labels: Iterable[Label] = ()) -> Image.Image:
        """Render a picture for people to look at, with shadows and labels."""
        planes = self.film(np.concatenate(list(props)), SCREEN, colours.SKY, shadows=True)
        image = Image.fromarray(planes.transpose(1, 2, 0))
        pen, style = ImageDraw.Draw(image), {"anchor": "mm", "stroke_width": 1, "font_size": 15}
        for position, text in labels:
            right, up, ahead = self.axes @ np.subtract(position, self.position)
            x, y = np.divide(SCREEN, 2) + np.array([right, -up]) * self._focus(SCREEN[1]) / ahead
            pen.text((x, y), text, "white", stroke_fill="black", **style)  # type: ignore[arg-type]
        return image

    def _focus(self, height: int) -> float:
        return height / 2 / math.tan(math.radians(self.field / 2))


@compiled
def _ray_cast(
    picture: Array, props: Array, eye: Array, axes: Array, focus: float, shadows: bool
) -> None:
    _, height, width = picture.shape
    depths, seen = np.full((height, width), _FAR), np.full((height, width), -1)
    for index, thing in enumerate(props):
        start = _local(thing, plus(eye, thing.position, -1))
        own = (_local(thing, axes[0]), _local(thing, axes[1]), _local(thing, axes[2]))
        top, bottom, left, right = _pixel_bounds(thing, start, own, focus, height, width)
        for row in range(top, bottom):
            for column in range(left, right):
                way = _ray(
                    own, (column + 0.5 - width / 2) / focus, (height / 2 - row - 0.5) / focus
                )
                depth = sweep(start, way, thing.half, thing.radius + _BEVEL, depths[row, column])
                if depth < depths[row, column]:
                    depths[row, column], seen[row, column] = depth, index
    world = (load(axes[0]), load(axes[1]), load(axes[2]))
    for row in range(height):
        for column in range(width):
            if seen[row, column] >= 0:
                thing = props[seen[row, column]]
                way = _ray(
                    world, (column + 0.5 - width / 2) / focus, (height / 2 - row - 0.5) / focus
                )
                light = _light(props, thing, plus(eye, way, depths[row, column]), shadows)
                for channel in range(3):
                    picture[channel, row, column] = thing.colour[channel] * light


@compiled
def _ray(axes: tuple[Vector, Vector, Vector], right: float, up: float) -> Vector:
    return plus(plus(axes[2], axes[0], right), axes[1], up)


@compiled
def _local(thing: Any, a: Triple) -> Vector:
    return rotated(load(a), scaled(thing.rotation, -1), thing.rotation[3])


@compiled
def _pixel_bounds(
    thing: Any,
    eye: Vector,
    axes: tuple[Vector, Vector, Vector],
    focus: float,
    height: int,
    width: int,
) -> tuple[int, int, int, int]:
    """The rows and columns that a box's corners span. `eye` and `axes` are in the box's frame."""
    x, y, z = plus(thing.half, (1.0, 1.0, 1.0), thing.radius + _BEVEL)
    top, bottom, left, right = float(height), 0.0, float(width), 0.0
    for corner in range(8):
        point = (x if corner & 1 else -x, y if corner & 2 else -y, z if corner & 4 else -z)
        offset = plus(point, eye, -1)
        scale = focus / max(dot(offset, axes[2]), 1e-6)
        row = height / 2 - scale * dot(offset, axes[1])
        column = width / 2 + scale * dot(offset, axes[0])
        top, bottom = min(top, row), max(bottom, row)
        left, right = min(left, column), max(right, column)
    if dot(eye, axes[2]) > dot((x, y, z), (abs(axes[2][0]), abs(axes[2][1]), abs(axes[2][2]))):
        return 0, 0, 0, 0  # The whole box is behind the camera.
    return (
        int(max(top, 0)),
        int(min(bottom + 1, height)),
        int(max(left, 0)),
        int(min(right + 1, width)),
    )


@compiled
def _light(props: Array, thing: Any, point: Vector, shadows: bool) -> float:
    normal = beyond(_local(thing, plus(point, thing.position, -1)), thing.half)
    lit = dot(normal, _local(thing, _SUN)) / length(normal)
    if shadows and lit > 0:
        for other in props:
            start = _local(other, plus(plus(point, _SUN, 0.02), other.position, -1))
            if sweep(start, _local(other, _SUN), other.half, other.radius, _FAR) < _FAR:
                return _SHADE
    return _SHADE + (1 - _SHADE) * max(lit, 0) + 0.15 * min(lit, 0)
