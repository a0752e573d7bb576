"""A grid of cells around an agent, and the picture that their contents become."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from rollick.core.specs import Legend, SensorSpec
from rollick.core.steps import Array, Ints
from rollick.sdk.geometry import IDENTITY, Pose


class Lattice(NamedTuple):
    """Where the cells of n grids lie in the world.

    Cell (r, c) is a box centred at `corner + r * row_step + c * column_step`, all (n, 3).

    Attributes:
        rotation: (n, 4) of every box.
        half: (3,) its half extents.
    """

    corner: Array
    row_step: Array
    column_step: Array
    shape: tuple[int, int]
    rotation: Array
    half: Array


class Overlaps(NamedTuple):
    """Pairs of a cell and a body in it, as columns (pairs,).

    Attributes:
        cells: Flat indices into (n, rows, columns).
        tags: Indices into the grid's own.
        distances: From the sensor to the point of the body's bounds that is nearest the cell.
    """

    cells: Ints
    tags: Ints
    distances: Array


@dataclass(frozen=True)
class Grid:
    """A grid sensor in the x-z plane. Row 0 is at the far right, and the last column in front.

    Attributes:
        kind: `one_hot` marks the nearest body's tag, `index` holds that tag's number from 1, and
            `count` counts the bodies of each tag.
    """

    tags: tuple[str, ...]
    cells: tuple[int, int] = (16, 16)
    cell_size: tuple[float, float, float] = (1, 0.01, 1)
    turns: bool = True
    kind: Literal["one_hot", "index", "count"] = "one_hot"

    def spec(self, name: str = "GridSensor") -> SensorSpec:
        shape = (1 if self.kind == "index" else len(self.tags), *self.cells)
        legend = Legend(() if self.kind == "index" else self.tags)
        if self.kind == "one_hot":
            return SensorSpec(f"{name}-OneHot", shape, bytes=True, legend=legend)
        return SensorSpec(name, shape, legend=legend)

    @cached_property
    def centres(self) -> Array:
        """The cells' centres (cells, 3) in the grid's own frame, row by row."""
        (rows, columns), (x, _, z) = self.cells, self.cell_size
        row, column = np.indices(self.cells).reshape(2, -1)
        across, ahead = ((rows - 1) / 2 - row) * x, (column - (columns - 1) / 2) * z
        return np.column_stack([across, np.zeros(rows * columns), ahead])

    @property
    def half(self) -> Array:
        """The half extents (3,) of a cell."""
        x, y, z = self.cell_size
        return np.array([x / 2, y, z / 2])

    def facing(self, pose: Pose) -> Pose:
        """Give the poses of the grids of agents with these poses."""
        if self.turns:
            return pose
        return Pose(pose.position, np.tile(IDENTITY, (len(pose.position), 1)))

    def lattice(self, pose: Pose) -> Lattice:
        pose, (x, _, z) = self.facing(pose), self.cell_size
        points = pose.transform(self.centres[0] + np.array([(0, 0, 0), (-x, 0, 0), (0, 0, z)]))
        corner, below, beside = points.transpose(1, 0, 2)
        steps = (below - corner, beside - corner)
        return Lattice(corner, *steps, self.cells, pose.rotation, self.half)

    @cached_property
    def _unnamed_spec(self) -> SensorSpec:
        return self.spec()

    def encode(self, count: int, overlaps: Overlaps) -> Array:
        """The observations (count, *shape) of `count` agents, from what overlaps their cells."""
        spec, (cells, tags, distances) = self._unnamed_spec, overlaps
        picture = np.zeros((count, *spec.shape), spec.dtype)
        if self.kind != "count":
            order = np.lexsort((distances, cells))
            is_nearest = np.ones(len(order), np.bool_)
            is_nearest[1:] = cells[order[1:]] != cells[order[:-1]]
            cells, tags = cells[order[is_nearest]], tags[order[is_nearest]]
        agents, rows, columns = np.unravel_index(cells, (count, *self.cells))
        if self.kind == "index":
            picture[agents, 0, rows, columns] = tags + 1
        elif self.kind == "count":
            np.add.at(picture, (agents, tags, rows, columns), 1)
        else:
            picture[agents, tags, rows, columns] = 255
        return picture
