"""Vectors (n, 3) and quaternions (n, 4), in Unity's order: x, y, z, w.

Each product is bilinear, so it is one matrix product with a table of signs. For the few rows of
a scene, that is several times quicker than working component by component.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from rollick.core.steps import Array

X, Y, Z, W = range(4)
IDENTITY = (0.0, 0.0, 0.0, 1.0)

_HAMILTON = np.zeros((4, 4, 4))
_HAMILTON[:3, :3, :3] = np.cross(np.eye(3)[:, None], np.eye(3))
_HAMILTON[:3, :3, W] = -np.eye(3)
_HAMILTON[W] = _HAMILTON[:, W] = np.eye(4)
# q v q*, with v each axis in turn.
_ROTATION = np.einsum("ajk,kbi,b->abij", _HAMILTON, _HAMILTON, [-1, -1, -1, 1])[..., :3, :3]


class Pose(NamedTuple):
    """Where n things are: (n, 3), (n, 4), and a scale for all. Make one with `at` or `flat`."""

    position: Array
    rotation: Array
    scale: ArrayLike = 1

    @classmethod
    def at(
        cls,
        position: ArrayLike,
        yaw: ArrayLike = 0,
        *,
        rotation: ArrayLike | None = None,
        scale: ArrayLike = 1,
    ) -> Self:
        """Make a pose with y up, from a quaternion or a `yaw` in degrees from +z towards +x."""
        positions = np.array(position, float, ndmin=2)
        if rotation is None:
            rotation = turn(Y, np.zeros(len(positions)) + np.asarray(yaw))
        return cls(positions, np.array(rotation, float, ndmin=2), scale)

    @classmethod
    def flat(cls, x: float, y: float, degrees: float = 0) -> Self:
        """Make a pose in a 2D game. At 0 degrees it faces +y, and it turns anticlockwise."""
        return cls.at((x, y, 0), rotation=turn(Z, np.array([degrees])))

    def transform(self, points: Array) -> Array:
        """Map (points, 3) in each pose's own frame to (n, points, 3) in the world."""
        turned = (points * self.scale) @ matrices(self.rotation).swapaxes(1, 2)
        return np.asarray(self.position[:, None] + turned)


def inverse(rotation: Array) -> Array:
    return rotation * (-1, -1, -1, 1)


def rotate(rotation: Array, vectors: Array) -> Array:
    return np.asarray((matrices(rotation) @ vectors[:, :, None])[:, :, 0])


def compose(first: Array, then: Array) -> Array:
    """The rotation `first`, followed by `then` about the axes as they have been turned."""
    return _bilinear(first, then, _HAMILTON)


def turn(axis: int, degrees: Array) -> Array:
    """Return (n, 4) quaternions that turn about one axis."""
    half = np.radians(degrees) / 2
    rotation = np.zeros((len(half), 4))
    rotation[:, axis], rotation[:, W] = np.sin(half), np.cos(half)
    return rotation


def matrices(rotation: Array) -> Array:
    """Return the (n, 3, 3) matrices that map a body's own frame to the world's."""
    return _bilinear(rotation, rotation, _ROTATION).reshape(-1, 3, 3)


def _bilinear(a: Array, b: Array, table: Array) -> Array:
    pairs = (a[:, :, None] * b[:, None, :]).reshape(len(a), 16)
    return np.asarray(pairs @ table.reshape(16, -1))
