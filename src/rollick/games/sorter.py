"""Sorter: touch the numbered tiles of a round room in ascending order."""

import numpy as np

from rollick.core.specs import ActionSpec, SensorSpec
from rollick.core.steps import Actions, Array, Ints
from rollick.games.engine import colours
from rollick.games.engine.arena import STRIDE_KEYS, Arena, agent
from rollick.games.engine.render import Camera, Label, prop
from rollick.games.engine.world import Shape, floor
from rollick.games.game import alone, joined, vector
from rollick.sdk.geometry import X, Y, Z, turn
from rollick.sdk.layouts.bodies import Skeleton
from rollick.sdk.layouts.stacking import stacked

AGENT, SLOTS, RADIUS = 0, 20, 20
TILES = np.arange(1, SLOTS + 1)
"""The index of a tile's body equals the number on the tile."""
YAWS = np.arange(SLOTS) * 360 / SLOTS
PLACES = 20.5 * np.c_[np.sin(np.radians(YAWS)), np.zeros(SLOTS), np.cos(np.radians(YAWS))]
SENSORS = (
    SensorSpec("BufferSensor", (SLOTS, SLOTS + 3)),
    SensorSpec("PhysicsBodySensor:Agent", (10,)),
    stacked(vector(4), 2),
)


class Sorter(Arena):
    """An agent touches up to 20 tiles in ascending order, and sees them as a list of entities."""

    sides = alone("Sorter", *SENSORS)
    actions = ActionSpec(branches=(3, 3, 3))
    default_areas = 8
    gravity = 24.525
    keys = STRIDE_KEYS
    camera = Camera.above((0, 0, -1), 72, pitch=65)

    def __init__(self, areas: int, seed: int) -> None:
        tiles = [Shape("tile", size=(3.5, 2.4, 1.52))] * SLOTS
        ring = [
            Shape("wall", at, (6.6, 2, 1), yaw=yaw) for at, yaw in zip(PLACES, YAWS, strict=True)
        ]
        super().__init__(areas, seed, [agent(10, 4), *tiles, *ring, floor(42, 42)])
        self.visited = np.zeros((areas, SLOTS), np.bool_)

    def arrange(self, areas: Ints) -> None:
        world, most = self.world, self.parameter("num_tiles", SLOTS, areas).clip(1, SLOTS)
        ranks, slots = self.rng.permuted(np.tile(np.arange(SLOTS), (2, len(areas), 1)), axis=2)
        world.place(areas[:, None], TILES, PLACES[slots], YAWS[slots])
        world.dress(areas[:, None], TILES, "tile", colours.ORANGE)
        world.active[areas[:, None], TILES] = ranks <= self.rng.integers(most.astype(int))[:, None]
        world.place(areas, AGENT, (0, 0.5, 0))
        self.visited[areas] = False

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        areas, seats, pose = self.locate(agents)
        tiles = self.world.bodies[areas[:, None], TILES]
        rows = np.zeros((len(areas), *SENSORS[0].shape), np.float32)
        rows[..., :SLOTS] = np.eye(SLOTS, k=1)  # As in Unity, where 20 has no place.
        rows[..., SLOTS:-1] = (tiles["position"] - pose.position[:, None])[..., [X, Z]] / RADIUS
        rows[..., -1] = self.visited[areas]
        rows[~tiles["active"]] = 0
        listed = np.take_along_axis(rows, np.argsort(~tiles["active"], kind="stable")[..., None], 1)
        yaw = np.radians(self.world.yaw[areas, AGENT])
        own = joined(pose.position[:, [X, Z]] / RADIUS, np.sin(yaw), np.cos(yaw))
        return listed, self.feel(Skeleton(model_velocities=True), areas, seats, pose), own

    def steer(self, actions: Actions) -> None:
        self.stride(actions.discrete, 2, 2, degrees=4)

    def rule(self) -> None:
        self.pay_each_tick(-1 / 5000)
        areas, _, tiles = self.world.contacts(self.players, TILES)
        is_new = ~self.visited[areas, tiles - 1]
        areas, tiles = areas[is_new], tiles[is_new]
        if len(areas):
            right = tiles == self._next_tiles()[areas]
            np.add.at(self.reward, areas, np.where(right, 1, -1)[:, None])
            self.visited[areas, tiles - 1] = True
            self.world.dress(areas, tiles, "tile", colours.GREEN)
            is_done = ~(self.world.active[:, TILES] & ~self.visited).any(1)
            self.end(is_done | np.isin(np.arange(self.areas), areas[~right]))

    def heuristic(self) -> Actions:
        """Approach each tile from the middle of the room, so as to touch no other."""
        tile = self.world.position[np.arange(self.areas), self._next_tiles()][:, None]
        distance = np.linalg.norm(
            tile - self.world.position[:, self.players], axis=2, keepdims=True
        )
        own = np.linalg.norm(self.world.position[:, self.players], axis=2, keepdims=True)
        return self.stride_to(tile * np.where(distance + own > 22, 0.5, 1))

    def scenery(self, area: int) -> Array:
        """Give the things to draw, with a round floor in place of the square one."""
        spokes = [
            prop((0, -0.1, 0), (6.4, 0.2, 41), colours.FLOOR, 0, x) for x in turn(Y, YAWS[:10])
        ]
        props = super().scenery(area)
        return np.concatenate([props[props["position"][:, Y] >= 0], *spokes])

    def labels(self, area: int) -> list[Label]:
        shown = TILES[self.world.active[area, TILES]]
        return [(0.88 * self.world.position[area, tile], str(tile)) for tile in shown]

    def _next_tiles(self) -> Ints:
        return np.asarray(TILES[(self.world.active[:, TILES] & ~self.visited).argmax(1)])
