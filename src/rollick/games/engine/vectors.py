"""Vectors as tuples, which Numba keeps in registers. It would allocate each small array."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba

Vector: TypeAlias = tuple[float, float, float]
Triple: TypeAlias = Any
"""A vector, or an array of three."""
Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile a function with Numba at its first call, and cache the result on disk."""
    return cast(Function, numba.njit(cache=True, error_model="numpy", nogil=True)(function))


@compiled
def load(a: Triple) -> Vector:
    return float(a[0]), float(a[1]), float(a[2])


@compiled
def store(target: Triple, a: Vector) -> None:
    target[0], target[1], target[2] = a


@compiled
def plus(a: Triple, b: Triple, times: float) -> Vector:
    """Give the vector a + b * times."""
    return a[0] + b[0] * times, a[1] + b[1] * times, a[2] + b[2] * times


@compiled
def scaled(a: Triple, times: float) -> Vector:
    return a[0] * times, a[1] * times, a[2] * times


@compiled
def product(a: Triple, b: Triple) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@compiled
def dot(a: Triple, b: Triple) -> float:
    return float(a[0] * b[0] + a[1] * b[1] + a[2] * b[2])


@compiled
def cross(a: Triple, b: Triple) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@compiled
def length(a: Triple) -> float:
    """A vector's length. It is never quite 0, so that it is safe to divide by."""
    return math.sqrt(dot(a, a) + 1e-18)


@compiled
def yawed(a: Triple, cos: float, sin: float) -> Vector:
    """Rotate a vector about y, from a body's frame to the world's, or back with -sin."""
    return a[0] * cos + a[2] * sin, a[1], a[2] * cos - a[0] * sin


@compiled
def rotated(a: Triple, axis: Vector, w: float) -> Vector:
    """Rotate a vector by the quaternion (axis, w)."""
    twice = scaled(cross(axis, a), 2)
    return plus(plus(a, twice, w), cross(axis, twice), 1)


@compiled
def beyond(point: Triple, half: Triple) -> Vector:
    """The vector to `point` from the nearest point of a box that is centred on the origin."""
    return (
        point[0] - min(max(point[0], -half[0]), half[0]),
        point[1] - min(max(point[1], -half[1]), half[1]),
        point[2] - min(max(point[2], -half[2]), half[2]),
    )


@compiled
def sweep(start: Vector, way: Vector, half: Triple, reach: float, limit: float) -> float:
    """The least t at which start + t * way is within `reach` of a box, or else `limit`.

    A box with a reach is also a sphere or a capsule. The distance to it is convex along a line, so
    Newton's steps never pass the first hit. A sweep that starts well inside does not hit.
    """
    t = 0.0
    for _ in range(16):
        offset = beyond(plus(start, way, t), half)
        distance = length(offset)
        gap, closing = distance - reach, -dot(offset, way) / distance
        if gap < 1e-4:
            return t if t > 0 or (closing > 0 and gap > -0.02) else limit
        if closing * (limit - t) <= gap:
            return limit
        t += gap / closing
    return limit
