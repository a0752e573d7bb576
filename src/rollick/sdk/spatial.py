"""Sensors that ask the game's own physics: rays, grids and bodies."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rollick.core.specs import SensorSpec
from rollick.core.steps import Array
from rollick.sdk.geometry import Pose
from rollick.sdk.layouts.bodies import Skeleton
from rollick.sdk.layouts.grid import Grid, Overlaps
from rollick.sdk.layouts.rays import MISS, UNLISTED, Fan, tag_index
from rollick.sdk.sensors import Sensor


class Hit(NamedTuple):
    """The first thing in a ray's way, and the fraction of the ray that lay before it."""

    tag: str
    fraction: float


class Collider(NamedTuple):
    """A thing in a grid's cell, with two corners of its bounding box in the world's axes."""

    tag: str
    low: ArrayLike
    high: ArrayLike


class RaySensor(Sensor):
    """A sensor of what a fan of rays hits.

    `cast(start, end, radius)` sweeps a sphere, and should pass over the agent's own body.
    """

    def __init__(
        self,
        fan: Fan,
        pose: Callable[[], Pose],
        cast: Callable[[Array, Array, float], Hit | None],
        name: str = "RayPerceptionSensor",
    ) -> None:
        self._fan, self._pose, self._cast = fan, pose, cast
        self.spec = fan.spec(name)

    def read(self) -> Array:
        (start,), (ends,), (radii,) = self._fan.segments(self._pose())
        hits = [self._cast(start, *ray) for ray in zip(ends, radii.tolist(), strict=True)]
        tags = [tag_index(self._fan.tags, hit.tag) if hit else MISS for hit in hits]
        fractions = [hit.fraction if hit else 1 for hit in hits]
        return self._fan.encode(np.array([tags]), np.array([fractions])).ravel()


class GridSensor(Sensor):
    """A sensor of what lies in a grid of cells around the agent.

    `overlap(centre, half_extents, rotation)` gives what is in a box, apart from the agent.
    """

    def __init__(
        self,
        grid: Grid,
        pose: Callable[[], Pose],
        overlap: Callable[[Array, Array, Array], Iterable[Collider]],
        name: str = "GridSensor",
    ) -> None:
        self._grid, self._pose, self._overlap = grid, pose, overlap
        self.spec = grid.spec(name)

    def read(self) -> Array:
        grid, pose = self._grid, self._pose()
        facing = grid.facing(pose)
        (centres,), (rotation,), half = facing.transform(grid.centres), facing.rotation, grid.half
        found = [
            (cell, index, low, high)
            for cell, centre in enumerate(centres)
            for tag, low, high in self._overlap(centre, half, rotation)
            if (index := tag_index(grid.tags, tag)) != UNLISTED
        ]
        if not found:
            return np.zeros(self.spec.shape, self.spec.dtype)
        cells, tags, lows, highs = map(np.array, zip(*found, strict=True))
        offsets = np.minimum(np.maximum(centres[cells], lows), highs) - pose.position
        distances = np.sqrt((offsets * offsets).sum(1))
        return grid.encode(1, Overlaps(cells, tags, distances)).reshape(self.spec.shape)


class Axis(NamedTuple):
    """One degree of freedom of a joint. It turns, in radians, unless it `slides`."""

    position: float
    force: float = 0
    slides: bool = False
    limits: tuple[float, float] | None = None

    @property
    def seen_position(self) -> tuple[float, ...]:
        if not self.slides:
            return math.sin(self.position), math.cos(self.position)
        if not self.limits:
            return (math.tanh(self.position),)
        return (float(np.interp(self.position, self.limits, (-1, 1))),)


class Body(NamedTuple):
    """One rigid body, in world space. Its rotation is a quaternion of x, y, z, w.

    Attributes:
        parent: The index of the body that it is jointed to.
        shown: It is part of the observation.
        axes: Of an articulation's joint.
        wrench: The force and then the torque on a rigid body's joint.
    """

    position: ArrayLike
    rotation: ArrayLike = (0, 0, 0, 1)
    velocity: ArrayLike = (0, 0, 0)
    parent: int = 0
    shown: bool = True
    axes: Sequence[Axis] = ()
    wrench: Sequence[float] = ()


class BodySensor(Sensor):
    """A sensor of the poses and the joints of a tree of rigid bodies.

    `bodies` are listed depth first. The first is the frame, shown only if `articulated`.
    """

    def __init__(
        self,
        root_name: str,
        bodies: Callable[[], Sequence[Body]],
        skeleton: Skeleton = Skeleton(),  # noqa: B008 - it is frozen
        *,
        articulated: bool = False,
        joint_positions: bool = False,
        joint_forces: bool = False,
    ) -> None:
        self._bodies, self._skeleton = bodies, skeleton
        self._first = 0 if articulated else 1
        self._joint_positions, self._joint_forces = joint_positions, joint_forces
        kind = "Articulation" if articulated else "Physics"
        self.spec = SensorSpec(f"{kind}BodySensor:{root_name}", self.read().shape)

    def read(self) -> Array:
        bodies = self._bodies()
        shown = [index for index in range(self._first, len(bodies)) if bodies[index].shown]
        positions = np.array([[body.position for body in bodies]], float)
        rotations = np.array([[body.rotation for body in bodies]], float)
        velocities = np.array([[body.velocity for body in bodies]], float)
        parents = [body.parent for body in bodies]
        (poses,) = self._skeleton.encode(positions, rotations, velocities, parents, shown)
        joints = [value for index in shown for value in self._joint(bodies[index])]
        return np.array([*poses, *joints], np.float32)

    def _joint(self, body: Body) -> list[float]:
        values = []
        if self._joint_positions:
            values += [value for axis in body.axes for value in axis.seen_position]
        if self._joint_forces:
            values += [math.tanh(axis.force) for axis in body.axes]
            values += [math.tanh(value) for value in body.wrench]
        return values
