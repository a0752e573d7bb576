"""Ray casts and overlap tests, n at a time. `areas` (n,) gives the area of each query."""

import math

import numpy as np

from rollick.core.steps import Array, Ints
from rollick.games.engine.physics import Body, separation
from rollick.games.engine.vectors import (
    Vector,
    compiled,
    dot,
    length,
    load,
    plus,
    sweep,
    yawed,
)

UNSEEN, NOTHING = -1, -1
"""The tag of a body that no sensor sees, and the body that a ray hits if it misses."""


@compiled
def cast(
    bodies: Array, areas: Ints, starts: Array, ends: Array, radii: Array
) -> tuple[Ints, Array]:
    """Cast `Segments`, and return the first body (n, rays) that each hits, and how far along."""
    hits, fractions = np.full(radii.shape, NOTHING), np.ones(radii.shape)
    for asker, area in enumerate(areas):
        for index, body in enumerate(bodies[area]):
            if not body.active or body.tag == UNSEEN:
                continue
            half = load(body.half)
            start = yawed(plus(starts[asker], body.position, -1), body.cos, -body.sin)
            for ray in range(radii.shape[1]):
                way = yawed(plus(ends[asker, ray], starts[asker], -1), body.cos, -body.sin)
                nearest = fractions[asker, ray]
                fraction = sweep(start, way, half, body.radius + radii[asker, ray], nearest)
                if fraction < nearest:
                    hits[asker, ray], fractions[asker, ray] = index, fraction
    return hits, fractions


@compiled
def overlapping(bodies: Array, areas: Ints, centres: Array, half: Vector) -> Array:
    """Bit masks (n,) of the bodies that overlap each axis-aligned box."""
    found = np.zeros(len(areas), np.uint64)
    for asker, area in enumerate(areas):
        for index, body in enumerate(bodies[area]):
            if body.active and separation(load(centres[asker]), half, 1.0, 0.0, body)[0] < 0:
                found[asker] |= np.uint64(1) << np.uint64(index)
    return found


@compiled
def in_cells(
    bodies: Array,
    areas: Ints,
    askers: Ints,
    origins: Array,
    lattice: tuple[Array, Array, Array],
    shape: tuple[int, int],
    half: Vector,
) -> Array:
    """The cell, tag and distance (pairs, 3) for `Overlaps`, leaving out each agent's own body."""
    found = []
    for asker, area in enumerate(areas):
        corner, down, across = load(lattice[0][asker]), lattice[1][asker], lattice[2][asker]
        sin, cos = across[0] / length(across), across[2] / length(across)
        for index, body in enumerate(bodies[area]):
            if not body.active or body.tag == UNSEEN or index == askers[asker]:
                continue
            offset = plus(body.position, corner, -1)
            for row in _cells_near(body, offset, load(down), shape[0]):
                for column in _cells_near(body, offset, load(across), shape[1]):
                    centre = plus(plus(corner, down, row), across, column)
                    if separation(centre, half, cos, sin, body)[0] < 0:
                        cell = float((asker * shape[0] + row) * shape[1] + column)
                        distance = length(
                            plus(_nearest_in_bounds(body, centre), origins[asker], -1)
                        )
                        found.append((cell, float(body.tag), distance))
    return np.array(found).reshape(-1, 3)


@compiled
def _extent(body: Body, axis: Vector) -> float:
    """Half of a body's width along an axis, times that axis's length."""
    x, y, z = yawed(axis, body.cos, -body.sin)
    return dot((abs(x), abs(y), abs(z)), body.half) + float(body.radius) * length(axis)


@compiled
def _cells_near(body: Body, offset: Vector, step: Vector, count: int) -> range:
    middle, reach = dot(offset, step) / dot(step, step), _extent(body, step) / dot(step, step) + 0.5
    return range(max(0, math.ceil(middle - reach)), min(count, math.floor(middle + reach) + 1))


@compiled
def _nearest_in_bounds(body: Body, point: Vector) -> Vector:
    x, z = _extent(body, (1.0, 0.0, 0.0)), _extent(body, (0.0, 0.0, 1.0))
    y = body.half[1] + body.radius
    own_x, own_y, own_z = load(body.position)
    return (
        min(max(point[0], own_x - x), own_x + x),
        min(max(point[1], own_y - y), own_y + y),
        min(max(point[2], own_z - z), own_z + z),
    )
