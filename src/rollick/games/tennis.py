"""Tennis, seen from the side. Bodies turn only about y, so the world's z is the court's height."""

import numpy as np

from rollick.core.specs import ActionSpec
from rollick.core.steps import Actions, Array, Ints, Team
from rollick.games.engine import colours
from rollick.games.engine.arena import Arena, key_pairs
from rollick.games.engine.render import Camera
from rollick.games.engine.world import Shape
from rollick.games.game import Side, joined, vector
from rollick.sdk.geometry import X, Y, Z
from rollick.sdk.layouts.stacking import stacked

BALL, NET, GROUND = range(2, 5)
BACK_WALLS = (5, 6)
NOBODY = -1
MIRROR = np.array([1, -1])
"""Team 0 is at -x. Team 1 sees and acts as if it were there too."""
GROUND_TOP, NET_TOP, BACK, JUMP_BELOW, TOP_SPEED = -6.9, -6.43, 11.88, -1.5, 9


class Tennis(Arena):
    """Two rackets hit a ball over a net. Each episode is one rally."""

    sides = tuple(Side(Team("Tennis", team), (stacked(vector(9), 3),)) for team in range(2))
    actions = ActionSpec(continuous=3)
    seats = (0, 1)
    default_areas = 18
    max_steps = float("inf")
    camera = Camera.above((0, 0, 0), 34, pitch=90)
    keys = key_pairs("da", "ws", "eq", values=(1, -1))

    def __init__(self, areas: int, seed: int) -> None:
        rackets = [
            Shape("racket", size=(0.13, 1, 0.99), colour=colour, mass=4, falls=False, grip=0)
            for colour in (colours.BLUE, colours.PURPLE)
        ]
        ball = Shape(
            "ball", colour=colours.ORANGE, radius=1, mass=0.75, falls=False, grip=0, bounce=1
        )
        net = Shape("net", (0, 0, NET_TOP - 0.5), (0.2, 1, 1), colours.DARK)
        ground = Shape("ground", (0, 0, GROUND_TOP - 1), (2 * BACK, 1, 2), colours.FLOOR)
        backs = [Shape("wall", (side * (BACK + 0.5), 0, 0), (1, 1, 100)) for side in -MIRROR]
        super().__init__(areas, seed, [*rackets, ball, net, ground, *backs])
        self.wishes = np.zeros((areas, 2, 3))
        self.hitter, self.server = np.zeros((2, areas), np.int64)
        self.bounced, self.crossed = np.zeros((2, areas), np.bool_)
        self.was_touching = np.zeros((areas, 2), np.bool_)

    def arrange(self, areas: Ints) -> None:
        world, server = self.world, self.rng.integers(2, size=len(areas))
        world.gravity[areas] = world.gravity[areas][:, [X, Z, Y]]
        world.bodies["radius"][areas, BALL] = self.parameter("scale", 0.5, areas).clip(0.01) / 2
        for body, side, height in ((0, 0, JUMP_BELOW), (1, 1, JUMP_BELOW), (BALL, server, 6)):
            x = -MIRROR[side] * self.rng.uniform(6, 8, len(areas))
            world.place(areas, body, np.c_[x, 0 * x, 0 * x + height])
        self.hitter[areas], self.server[areas] = NOBODY, server
        self.bounced[areas] = self.crossed[areas] = False

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        world = self.world
        areas, seats = np.divmod(agents, 2)
        flip = np.c_[MIRROR[seats], np.ones(len(seats))]
        motion = [
            values[areas, body][:, [X, Z]] * flip
            for body in (seats, BALL)
            for values in (world.position, world.velocity)
        ]
        return (joined(*motion, np.zeros(len(seats))),)

    def steer(self, actions: Actions) -> None:
        self.wishes[:] = actions.continuous
        self.world.face(slice(None), np.arange(2), 55 * self.wishes[..., 2] * MIRROR)

    def prepare(self) -> None:
        position = self.world.position[:, self.players]
        velocity = self.world.velocity[:, self.players]
        velocity[..., X] = 30 * self.wishes[..., 0] * MIRROR
        velocity[(self.wishes[..., 1] > 0.5) & (position[..., Z] < JUMP_BELOW), Z] = 7

    def rule(self) -> None:
        world = self.world
        world.position[:, :2, X] = np.minimum(world.position[:, :2, X] * MIRROR, -1) * MIRROR
        world.velocity[:, BALL] = world.velocity[:, BALL].clip(-TOP_SPEED, TOP_SPEED)
        side = (world.position[:, BALL, X] > 0).astype(int)
        self.crossed |= side != self.server
        touching = world.touches(self.players, [BALL])
        hit = (touching & ~self.was_touching).any(1)
        self.was_touching[:] = touching
        landed, out = world.touches(BALL, [GROUND]), world.touches(BALL, BACK_WALLS)

        is_returned = self.hitter == 1 - side
        own_fault = (hit & (self.hitter == side)) | ((landed | out) & (self.bounced | ~is_returned))
        self._award(own_fault | (world.touches(BALL, [NET]) & ~self.crossed), 1 - side)
        self._award(out, side)
        self.bounced[:] = (self.bounced | landed) & ~hit
        self.hitter[hit] = touching.argmax(1)[hit]

    def heuristic(self) -> Actions:
        """Stay just behind the ball, leaning back, and jump at it."""
        ball, own = self.world.position[:, [BALL]], self.world.position[:, self.players]
        ahead = (ball + 0.05 * self.world.velocity[:, [BALL]] - own)[..., X] * MIRROR
        is_near = (ball - own)[..., Z] < 2
        return self.steering(np.stack([0.25 * (ahead - 0.05), is_near, 0 * ahead - 0.8], -1))

    def scenery(self, area: int) -> Array:
        return self.world.props(area)

    def _award(self, areas: Array, winner: Ints) -> None:
        areas = areas & self.running
        self.reward[areas] = np.where(winner[areas, None] == self.seats, 1, -1)
        self.end(areas)
