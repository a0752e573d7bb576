"""DungeonEscape: one agent falls with the dragon, which drops the key that the others need."""

import itertools

import numpy as np

from rollick.core.steps import Actions, Array, Ints
from rollick.games.engine import colours
from rollick.games.engine.arena import agent, ray_sensor
from rollick.games.engine.render import Label
from rollick.games.engine.world import Shape, floor, walls
from rollick.games.game import ABSENT, alone, joined, vector
from rollick.games.push_block import BODY_SENSOR, OWN_VELOCITY, SIDE, Room
from rollick.sdk.geometry import Y
from rollick.sdk.layouts.rays import Fan

DRAGON, KEY, TOMBSTONE, DOOR, PORTAL = range(3, 8)
PILLARS = range(8, 12)
LAIR, CAVE = np.array([0, 0.75, 8]), np.array([11.58, 0.75, -11.59])
NOBODY = -1
FAN = Fan(("wall", "agent", "dragon", "key", "lock", "portal"), 7, 60, 40)


class DungeonEscape(Room):
    """Three agents stop a dragon before it reaches its cave, and open the door with its key."""

    sides = alone("DungeonEscape", BODY_SENSOR, ray_sensor(FAN, 3), vector(1), grouped=True)
    seats = (0, 0, 0)
    default_areas = 12
    max_steps = 3000
    gravity = 14.715

    def __init__(self, areas: int, seed: int) -> None:
        things = [
            Shape("dragon", LAIR, (1.5, 1.5, 1.5), colours.GREEN, mass=1, falls=False, solid=False),
            Shape("key", size=(1.2, 0.46, 0.18), colour=colours.GOLD, solid=False),
            Shape("wall", size=(1, 1.4, 0.3)),
            Shape("lock", (0, 1.3, 12.6), (3, 2.6, 1.07), colours.ORANGE),
            Shape("portal", CAVE, (6, 3, 2.6), colours.PURPLE, yaw=-45),
        ]
        corners = itertools.product((-4.5, 4.5), (-4, 4))
        pillars = [Shape("wall", (x, 1, z), (1.44, 2, 1.44), grip=0) for x, z in corners]
        room = [*pillars, floor(SIDE, SIDE), *walls(SIDE / 2, SIDE / 2, top=1.5)]
        super().__init__(areas, seed, [*[agent(10, 4)] * 3, *things, *room])
        self.holder = np.full(areas, NOBODY)

    def arrange(self, areas: Ints) -> None:
        world, way = self.world, (CAVE - LAIR) / np.linalg.norm(CAVE - LAIR)
        self.holder[areas] = NOBODY
        world.active[areas[:, None], [KEY, TOMBSTONE]] = False
        world.place(areas, DRAGON, LAIR, np.degrees(np.arctan2(way[0], way[2])))
        world.velocity[areas, DRAGON] = np.outer(self.rng.uniform(1, 7, len(areas)), way)
        for seat in range(len(self.seats)):
            world.face(areas, seat, self.headings(areas))
            world.dress(areas, seat, "agent", colours.BLUE)
        self.scatter(areas, range(len(self.seats)), 5, [DRAGON, *PILLARS])

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        areas, seats, pose = self.locate(agents)
        body = self.feel(OWN_VELOCITY, areas, seats, pose)
        has_key = self.holder[areas] == seats
        return body, self.world.rays(areas, pose, FAN), joined(has_key)

    def rule(self) -> None:
        world = self.world
        events = world.contacts(self.players, np.array([DRAGON, KEY, DOOR, PORTAL]))
        for area, seat, thing in zip(*events, strict=True):
            if world.active[area, thing] and self.running[area]:
                self._meet(area, seat, thing)
        self.end(world.touches(DRAGON, [PORTAL]) | ~world.active[:, self.players].any(1))

    def heuristic(self) -> Actions:
        """All go for the dragon, then for the key, and then for the door."""
        wanted = np.select(
            [self.world.active[:, DRAGON], self.holder == NOBODY], [DRAGON, KEY], DOOR
        )
        return self.head_for(self.world.position[np.arange(self.areas), wanted][:, None])

    def labels(self, area: int) -> list[Label]:
        names = {DRAGON: "dragon", KEY: "key", DOOR: "door", PORTAL: "portal"}
        shown = [(body, name) for body, name in names.items() if self.world.active[area, body]]
        return [(self.world.position[area, body] + (0, 1, 1), name) for body, name in shown]

    def _meet(self, area: int, seat: int, thing: int) -> None:
        world, here = self.world, np.array([area])
        if thing == KEY:
            self.holder[area] = seat
            world.active[area, KEY] = False
            world.dress(here, seat, "agent", colours.GOLD)
        elif seat == self.holder[area]:
            if thing == DOOR:
                self.group_reward[area] += 1
            self.end(np.arange(self.areas) == area)
        elif thing != DOOR:
            world.active[area, seat] = False
            self.side_of[area * len(self.seats) + seat] = ABSENT
            if thing == DRAGON:
                world.active[area, DRAGON] = False
                for left, by, height in ((KEY, DRAGON, 0.6), (TOMBSTONE, seat, 0.7)):
                    world.place(here, left, world.position[area, by], world.yaw[area, by])
                    world.position[area, left, Y] = height
