"""Vectors (n, 3) and quaternions (n, 4), in Unity's order: x, y, z, w.

Each product is bilinear, so it is one matrix product with a table of signs. For the few rows of
a scene, that is several times quicker than working component by component.
"""

import numpy as np

from rollick.core.steps import Array

X, Y, Z, W = range(4)

_CROSS = np.cross(np.eye(3)[:, None], np.eye(3))
_HAMILTON = np.zeros((4, 4, 4))
_HAMILTON[:3, :3, :3] = _CROSS
_HAMILTON[:3, :3, W] = -np.eye(3)
_HAMILTON[W] = _HAMILTON[:, W] = np.eye(4)
# q v q*, with v each axis in turn.
_ROTATION = np.einsum("ajk,kbi,b->abij", _HAMILTON, _HAMILTON, [-1, -1, -1, 1])[..., :3, :3]


def dot(a: Array, b: Array) -> Array:
    """(n, 1), ready to scale vectors."""
    return np.asarray(np.add.reduce(a * b, axis=1, keepdims=True))


def length(vectors: Array) -> Array:
    """(n, 1), and never quite 0, so that it can divide."""
    return np.asarray(np.sqrt(dot(vectors, vectors) + 1e-18))


def cross(a: Array, b: Array) -> Array:
    return _bilinear(a, b, _CROSS)


def compose(first: Array, then: Array) -> Array:
    """The rotation `first`, followed by `then` about the axes as they have been turned."""
    return _bilinear(first, then, _HAMILTON)


def turn(axis: int, degrees: Array) -> Array:
    """(n, 4) rotations about one axis."""
    half = np.radians(degrees) / 2
    rotation = np.zeros((len(half), 4))
    rotation[:, axis], rotation[:, W] = np.sin(half), np.cos(half)
    return rotation


def matrices(rotation: Array) -> Array:
    """(n, 3, 3), from a body's own frame to the world's."""
    return _bilinear(rotation, rotation, _ROTATION).reshape(-1, 3, 3)


def _bilinear(a: Array, b: Array, table: Array) -> Array:
    pairs = (a[:, :, None] * b[:, None, :]).reshape(len(a), -1)
    return np.asarray(pairs @ table.reshape(pairs.shape[1], -1))
