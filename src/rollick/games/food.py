"""FoodCollector: eat the green food and not the red, and freeze rivals with a laser."""

import numpy as np

from rollick.core.specs import ActionSpec, SensorSpec
from rollick.core.steps import Actions, Array, Ints
from rollick.games.engine import colours
from rollick.games.engine.arena import Arena, agent, key_pairs, ray_sensor
from rollick.games.engine.render import Camera
from rollick.games.engine.world import Shape, floor, walls
from rollick.games.game import Press, alone, joined, vector
from rollick.sdk.geometry import X, Y, Z
from rollick.sdk.layouts.grid import Grid
from rollick.sdk.layouts.rays import Fan

PIECES, FLOOR_TOP, SPREAD, FROZEN_TICKS, FAST = 25, 0.5, 45, 200, 5
TAGS = ("food", "agent", "wall", "badFood", "frozenAgent")
FAN, GRID = Fan(TAGS, 3, 70, 50), Grid(TAGS, (40, 40))
LASER = Fan(TAGS, per_side=0, length=25, radius=2)


class FoodCollector(Arena):
    """Five agents gather food, seeing by rays. Unlike Unity's, it lies still and is not solid."""

    sides = alone("FoodCollector", ray_sensor(FAN, 1), vector(4))
    actions = ActionSpec(3, (2,))
    seats: tuple[int, ...] = (0,) * 5
    default_areas = 4
    heeds_gravity = False
    camera = Camera.above((0, 0, -5), 170, pitch=62)
    keys = key_pairs("ws", "eq", "ad", values=(1, -1)) | {"space": Press(3, 1)}

    def __init__(self, areas: int, seed: int) -> None:
        food = [
            Shape(tag, colour=colour, radius=0.75, solid=False)
            for tag, colour in (("food", colours.GREEN), ("badFood", colours.RED))
            for _ in range(PIECES)
        ]
        room = [floor(100, 100, FLOOR_TOP), *walls(50, 50, top=4)]
        super().__init__(areas, seed, [*[agent(10, 0.5)] * len(self.seats), *food, *room], TAGS)
        self.food = np.arange(len(food)) + len(self.seats)
        self.frozen = np.zeros((areas, len(self.seats)), np.int64)
        self.wishes = np.zeros((*self.frozen.shape, 4))
        self._grow(np.repeat(np.arange(areas), len(food)), np.tile(self.food, areas))

    def arrange(self, areas: Ints) -> None:
        self.frozen[areas] = 0
        for seat in range(len(self.seats)):
            start = np.add((0, 2, 0), self.around(areas, SPREAD, 0, SPREAD))
            self.world.place(areas, seat, start, self.headings(areas))
            self.world.half[areas, seat] = self.parameter("agent_scale", 1, areas)[:, None] / 2
            self.world.dress(areas, seat, "agent", colours.BLUE)

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        areas, seats, pose = self.locate(agents)
        velocity, frozen = self.own_velocity(areas, seats, pose), self.frozen[areas, seats] > 0
        firing = self.wishes[areas, seats, 3] * ~frozen
        return self.world.rays(areas, pose, FAN), joined(velocity[:, [X, Z]], frozen, firing)

    def steer(self, actions: Actions) -> None:
        self.wishes[:] = np.concatenate(actions, 2)

    def prepare(self) -> None:
        ahead, right, left_turn, firing = np.moveaxis(self.wishes, -1, 0) * (self.frozen <= 0)
        self.drive((2 - firing) * right, (2 - firing) * ahead, -6 * left_turn)
        velocity = self.world.velocity[:, self.players]
        velocity *= 1 - 0.25 * firing[..., None]
        velocity[np.linalg.norm(velocity, axis=2) > FAST] *= 0.95
        if firing.any():
            self._fire(*np.nonzero(firing))

    def rule(self) -> None:
        world = self.world
        self.frozen -= 1
        thawed = np.nonzero(self.frozen == 0)
        world.dress(thawed[0], thawed[1], "agent", colours.BLUE)
        areas, seats, pieces = world.contacts(self.players, self.food)
        if len(areas):
            np.add.at(self.reward, (areas, seats), np.where(pieces < self.food[PIECES], 1, -1))
            self._grow(areas, pieces)

    def heuristic(self) -> Actions:
        """Turn to the nearest green piece, and make for it."""
        good, own = self.world.position[:, self.food[:PIECES]], self.world.position[:, self.players]
        nearest = np.linalg.norm(good[:, None] - own[:, :, None], axis=3).argmin(2)
        drift = 0.15 * self.world.velocity[:, self.players]
        angle = np.radians(self.bearing(np.take_along_axis(good, nearest[..., None], 1) - drift))
        return self.steering(np.stack([np.cos(angle), np.sin(angle), -angle], -1))

    def scenery(self, area: int) -> Array:
        """Give the things to draw, larger than they are, or they would be too small to see."""
        props = self.world.props(area)
        props["half"][self.players] *= 3
        props["radius"] *= 1.5
        return props

    def _fire(self, areas: Ints, seats: Ints) -> None:
        hit = self.world.first_hits(areas, self.world.pose(areas, seats), LASER)[0][:, 0]
        is_agent = (hit >= 0) & (hit < len(self.seats))
        areas, hit = areas[is_agent], hit[is_agent]
        is_free = self.frozen[areas, hit] <= 0
        areas, hit = areas[is_free], hit[is_free]
        self.frozen[areas, hit] = FROZEN_TICKS
        self.world.dress(areas, hit, "frozenAgent", colours.WHITE)

    def _grow(self, areas: Ints, pieces: Ints) -> None:
        spots = self.around(areas, SPREAD, 0, SPREAD)
        spots[:, Y] = FLOOR_TOP + 0.75
        self.world.place(areas, pieces, spots)


class GridFoodCollector(FoodCollector):
    """FoodCollector, seen as a grid around each agent."""

    sides = alone("GridFoodCollector", GRID.spec())

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        return (self.world.grid(*self.locate(agents), GRID),)


class VisualFoodCollector(FoodCollector):
    """FoodCollector with four agents, each of which sees through a camera."""

    sides = alone(
        "VisualFoodCollector", SensorSpec("CameraSensor", (3, 84, 84), bytes=True), vector(1)
    )
    seats = (0,) * 4
    default_areas = 2

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        areas, seats = np.divmod(agents, len(self.seats))
        world, pictures = self.world, []
        for area, seat in zip(areas, seats, strict=True):
            eye = Camera(world.position[area, seat], world.yaw[area, seat])
            pictures.append(eye.film(np.delete(world.props(area), seat), (84, 84), colours.DARK))
        return np.array(pictures), joined(self.frozen[areas, seats] > 0)
