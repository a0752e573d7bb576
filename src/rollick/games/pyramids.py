"""Pyramids: find the switch, and then the brick pyramid that it raises, and take its gold."""

import itertools

import numpy as np

from rollick.core.specs import ActionSpec
from rollick.core.steps import Actions, Array, Ints
from rollick.games.engine import colours
from rollick.games.engine.arena import Arena, agent, ray_sensor
from rollick.games.engine.render import Camera, Label
from rollick.games.engine.world import Shape, floor, walls
from rollick.games.game import alone, joined, vector
from rollick.sdk.geometry import Y
from rollick.sdk.layouts.rays import Fan

AGENT, SWITCH, GOLD = range(3)
SWITCH_TURN = 3
LAYERS = (4.6, 3.5, 2.2, 1)
PYRAMIDS = 3 + np.arange(7 * len(LAYERS)).reshape(7, -1)
"""Fixed stacks of slabs. The first is of brick, and falls apart when it is touched."""
BRICKS = PYRAMIDS[0]
ZONES = np.array([(x, 0, z) for x in (-30, 0, 30) for z in (-30, 0, 30)])
TAGS = ("block", "wall", "goal", "switchOff", "switchOn", "stone")
FANS = {
    "RayPerceptionSensor": Fan(TAGS, 3, 70, 35),
    "RayPerceptionSensor1": Fan(TAGS, 3, 65, 35, heights=(0, 5)),
    "RayPerceptionSensor2": Fan(TAGS, 3, 75, 35, heights=(0, 10)),
}


class Pyramids(Arena):
    """An agent presses a switch, topples the pyramid that appears, and takes its gold."""

    sides = alone("Pyramids", *(ray_sensor(fan, 1, name) for name, fan in FANS.items()), vector(4))
    actions = ActionSpec(branches=(5,))
    default_areas = 16
    heeds_gravity = False
    camera = Camera.above((0, 0, -5), 170, pitch=62)

    def __init__(self, areas: int, seed: int) -> None:
        switch = Shape("switchOff", size=(4, 4, 4), grip=0)
        gold = Shape("goal", size=(2, 2, 2), colour=colours.GOLD)
        slabs = [
            Shape(tag, size=(width, 1, width), colour=colour, grip=0)
            for tag, colour in [("block", colours.ORANGE), *[("stone", colours.WHITE)] * 6]
            for width in LAYERS
        ]
        room = [floor(99, 99), *walls(49.5, 49.5, top=5, grip=0), *_inner_walls()]
        super().__init__(areas, seed, [agent(25, 2), switch, gold, *slabs, *room], ["switchOn"])
        self.switched = np.zeros(areas, np.bool_)

    def arrange(self, areas: Ints) -> None:
        world, zones = self.world, self.rng.permuted(np.tile(np.arange(9), (len(areas), 1)), axis=1)
        start, switch, *bases = (ZONES[x] + self.around(areas, 11.9, 0, 11.9) for x in zones.T)
        world.place(areas, AGENT, np.add(start, (0, 2, 0)), self.headings(areas))
        world.place(areas, SWITCH, np.add(switch, (0, 2, 0)))
        world.dress(areas, SWITCH, "switchOff", colours.RED)
        world.place(areas, GOLD, np.add(bases[0], (0, len(LAYERS) + 1, 0)))
        for slabs, base in zip(PYRAMIDS, bases, strict=True):
            for level, slab in enumerate(slabs):
                world.place(areas, slab, np.add(base, (0, level + 0.5, 0)))
        self.switched[areas] = world.active[areas[:, None], [GOLD, *BRICKS]] = False

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        areas, seats, pose = self.locate(agents)
        rays = (self.world.rays(areas, pose, fan) for fan in FANS.values())
        return *rays, joined(self.switched[areas], self.own_velocity(areas, seats, pose))

    def steer(self, actions: Actions) -> None:
        self.move(actions.discrete, push=2, degrees=4)

    def rule(self) -> None:
        world = self.world
        self.pay_each_tick(-1 / 5000)
        if len(areas := np.flatnonzero(world.touches(AGENT, [SWITCH]))):
            # It gives way by turning, so an agent that runs into it is soon past.
            side = np.sign(self.bearing(world.position[:, [SWITCH]])[areas, 0])
            world.face(areas, SWITCH, world.yaw[areas, SWITCH] + SWITCH_TURN * side)
            areas = areas[~self.switched[areas]]
            self.switched[areas] = world.active[areas[:, None], [GOLD, *BRICKS]] = True
            world.dress(areas, SWITCH, "switchOn", colours.GREEN)
        if len(areas := np.flatnonzero(world.touches(AGENT, BRICKS.tolist()))):
            world.active[areas[:, None], BRICKS] = False
            world.position[areas, GOLD] += self.around(areas, 3, 0, 3)
            world.position[areas, GOLD, Y] = 1
        self.end(world.touches(AGENT, [GOLD]), reward=2)

    def labels(self, area: int) -> list[Label]:
        names = {AGENT: "agent", SWITCH: "switch"} | ({GOLD: "gold"} if self.switched[area] else {})
        return [(self.world.position[area, body] + (0, 0, 7), x) for body, x in names.items()]


def _inner_walls() -> list[Shape]:
    """Four crosses, each with a stub of wall beyond its two outer arms."""
    along_x = [
        ((x * middle, 2.25, z * 16.55), (length, 4.5, 1))
        for x, z in itertools.product((-1, 1), repeat=2)
        for middle, length in ((16.55, 15), (42.25, 14.5))
    ]
    along_z = [(position[::-1], size[::-1]) for position, size in along_x]
    return [Shape("wall", position, size, grip=0) for position, size in along_x + along_z]
