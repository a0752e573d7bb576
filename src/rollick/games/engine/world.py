"""The bodies of every area, and all that a game's rules do with them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rollick.core.state import Stateful
from rollick.core.steps import Array, Flags, Ints
from rollick.games.engine import colours, physics, queries
from rollick.games.engine.render import PROP
from rollick.sdk.geometry import Pose, Y, turn
from rollick.sdk.layouts.grid import Grid, Overlaps
from rollick.sdk.layouts.rays import MISS, UNLISTED, Fan, tag_index

MAX_BODIES = 64
"""A set of bodies is stored as the bits of one 64-bit number."""


class Shape(NamedTuple):
    """A body as a game starts with it: a box of `size`, or a sphere of `radius`.

    Attributes:
        tag: Sensors pass through a body that has none.
        mass: 0 for one that is fixed.
        falls: If not, it keeps its height.
        grip: The friction between two bodies is `FRICTION` times both their grips.
        solid: If not, it is only a trigger.
    """

    tag: str
    position: ArrayLike = (0, 0, 0)
    size: ArrayLike = (0, 0, 0)
    colour: ArrayLike = colours.WALL
    radius: float = 0
    yaw: float = 0
    mass: float = 0
    drag: float = 0
    falls: bool = True
    grip: float = 1
    bounce: float = 0
    solid: bool = True


class World(Stateful):
    """All bodies, as arrays (areas, bodies, ...) that may be written to. Turn one with `place`.

    Attributes:
        push: Added to the velocity at each tick, in the body's own frame.
        turn: Degrees to the right, at each tick.
    """

    state_attributes = ("_bytes", "gravity")

    def __init__(self, areas: int, shapes: Sequence[Shape], tags: Iterable[str] = ()) -> None:
        """Build these bodies in each area. `tags` lists further tags, which none has at first."""
        assert len(shapes) <= MAX_BODIES
        self.tags = list(dict.fromkeys([*(shape.tag for shape in shapes if shape.tag), *tags]))
        self.bodies = bodies = np.zeros((areas, len(shapes)), physics.BODY)
        self._bytes, self.gravity = bodies.view(np.uint8), np.zeros((areas, 3))
        self.position, self.velocity = bodies["position"], bodies["velocity"]
        self.half, self.yaw = bodies["half"], bodies["yaw"]
        self.push, self.turn = bodies["push"], bodies["turn"]
        self.active, self._touching = bodies["active"], bodies["touching"]
        for index, shape in enumerate(shapes):
            self._build(bodies[:, index], shape)
            self.face(slice(None), index, shape.yaw)

    def step(self, running: Flags) -> None:
        physics.step(self.bodies, running, self.gravity)

    def place(
        self, areas: Ints, body: Ints | int, position: ArrayLike, yaw: ArrayLike | None = None
    ) -> None:
        """Put a body at a position, at rest. If no yaw is given, it keeps its own."""
        self.position[areas, body], self.velocity[areas, body] = position, 0
        self.active[areas, body] = True
        if yaw is not None:
            self.face(areas, body, yaw)

    def face(self, areas: Ints | slice, body: Ints | int, yaw: ArrayLike) -> None:
        angle = np.radians(yaw)
        self.yaw[areas, body] = yaw
        self.bodies["cos"][areas, body] = np.cos(angle)
        self.bodies["sin"][areas, body] = np.sin(angle)

    def dress(self, areas: Ints, body: Ints | int, tag: str, colour: ArrayLike) -> None:
        self.bodies["tag"][areas, body] = self.tags.index(tag)
        self.bodies["colour"][areas, body] = colour

    def touches(self, one: int | slice, others: Iterable[int]) -> Flags:
        """Whether `one` touched any of `others` in the last tick, as (areas,) or (areas, ones)."""
        return np.asarray(self._touching[:, one] & _bits(others) > 0)

    def contacts(self, ones: slice, others: Ints) -> tuple[Ints, Ints, Ints]:
        """The area and the two bodies of each contact in the last tick. `ones` starts at body 0."""
        areas, bodies = np.nonzero(self.touches(ones, others.tolist()))
        pairs, which = np.nonzero(
            self._touching[areas, bodies, None] >> others.astype(np.uint64) & 1
        )
        return areas[pairs], bodies[pairs], others[which]

    def is_in_box(
        self, areas: Ints, centres: Array, size: ArrayLike, bodies: Iterable[int]
    ) -> Flags:
        """Whether any of these bodies overlaps the box around each of the n centres."""
        x, y, z = np.divide(size, 2).tolist()
        found = queries.overlapping(self.bodies, areas, np.ascontiguousarray(centres), (x, y, z))
        return np.asarray(found & _bits(bodies) > 0)

    def pose(self, areas: Ints, bodies: Ints, turned: float = 0) -> Pose:
        return Pose(self.position[areas, bodies], turn(Y, self.yaw[areas, bodies] + turned))

    def first_hits(self, areas: Ints, pose: Pose, fan: Fan) -> tuple[Ints, Array]:
        """The body (n, rays) that each ray hits, or `NOTHING`, and how far along the ray it is."""
        return queries.cast(self.bodies, areas, *map(np.ascontiguousarray, fan.segments(pose)))

    def rays(self, areas: Ints, pose: Pose, fan: Fan) -> Array:
        hits, fractions = self.first_hits(areas, pose, fan)
        tags = self._indices(fan.tags)[self.bodies["tag"][areas[:, None], hits]]
        return fan.encode(np.where(hits == queries.NOTHING, MISS, tags), fractions)

    def grid(self, areas: Ints, askers: Ints, pose: Pose, grid: Grid) -> Array:
        corner, down, across, shape, _, (x, y, z) = grid.lattice(pose)
        steps = (np.ascontiguousarray(corner), down, across)
        found = queries.in_cells(self.bodies, areas, askers, pose.position, steps, shape, (x, y, z))
        cells, tags, distances = found.T
        listed = (tags := self._indices(grid.tags)[tags.astype(int)]) != UNLISTED
        overlaps = Overlaps(cells[listed].astype(int), tags[listed], distances[listed])
        return grid.encode(len(areas), overlaps)

    def props(self, area: int) -> Array:
        bodies = self.bodies[area][self.active[area]]
        props = np.zeros(len(bodies), PROP)
        for field in ("position", "half", "colour", "radius"):
            props[field] = bodies[field]
        props["rotation"] = turn(Y, bodies["yaw"])
        return props

    def _indices(self, listed: tuple[str, ...]) -> Ints:
        return np.array([tag_index(listed, tag) for tag in self.tags])

    def _build(self, bodies: Array, shape: Shape) -> None:
        for field in ("position", "colour", "radius", "drag", "grip", "bounce", "solid"):
            bodies[field] = getattr(shape, field)
        bodies["half"], bodies["active"] = np.divide(shape.size, 2), True
        bodies["tag"] = self.tags.index(shape.tag) if shape.tag else queries.UNSEEN
        if shape.mass:
            bodies["mobility"] = np.array([1, shape.falls, 1]) / shape.mass


def _bits(bodies: Iterable[int]) -> np.uint64:
    return np.uint64(sum(1 << body for body in bodies))


def floor(width: float, depth: float, top: float = 0, grip: float = 1, z: float = 0) -> Shape:
    return Shape("", (0, top - 1, z), (width, 2, depth), colours.FLOOR, grip=grip)


def walls(x: float, z: float, top: float, grip: float = 1) -> list[Shape]:
    """Four walls, whose inner faces are at plus and minus x and z."""
    return [
        Shape("wall", position, size, grip=grip)
        for sign in (-1, 1)
        for position, size in (
            ((sign * (x + 0.5), top / 2, 0), (1, top, 2 * z + 2)),
            ((0, top / 2, sign * (z + 0.5)), (2 * x + 2, top, 1)),
        )
    ]
