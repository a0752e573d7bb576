"""WallJump: get over a wall to the goal. A high one takes a block to jump from."""

from typing import ClassVar

import numpy as np

from rollick.core.specs import ActionSpec
from rollick.core.steps import Actions, Array, Flags, Ints, Team
from rollick.games.engine import colours
from rollick.games.engine.arena import SIGNS, Arena, agent, key_pairs, ray_sensor
from rollick.games.engine.physics import TICK
from rollick.games.engine.render import Camera
from rollick.games.engine.world import Shape, floor
from rollick.games.game import Press, Side, joined, vector
from rollick.sdk.geometry import X, Y, Z, rotate, turn
from rollick.sdk.layouts.rays import Fan
from rollick.sdk.layouts.stacking import stacked

AGENT, BLOCK, WALL, FLOOR, GOAL = range(5)
GROUND = (BLOCK, WALL, FLOOR)
CENTRE, EDGE = (0, 0, -4), 10.5
JUMP_TICKS, JUMP_HEIGHT, JUMP_RATE, JUMP_CHANGE, FALL = 10, 2.75, 15.54, 10, 111
HEIGHTS = {"no_wall_height": 0, "small_wall_height": 4, "big_wall_height": 8}
LOWER = Fan(("wall", "goal", "block"), 3, 90, 20)
UPPER = Fan(LOWER.tags, 3, 90, 20, heights=(2.5, 5))
SENSORS = (
    ray_sensor(UPPER, 6, "OffsetRayPerceptionSensor"),
    ray_sensor(LOWER, 6),
    stacked(vector(4), 6),
)


class WallJump(Arena):
    """An agent gets over a wall. The height drawn for each episode chooses its behavior."""

    sides: tuple[Side, ...] = (
        Side(Team("SmallWallJump"), SENSORS),
        Side(Team("BigWallJump"), SENSORS),
    )
    actions = ActionSpec(branches=(3, 3, 3, 2))
    default_areas = 24
    max_steps = 400
    gravity = 26.98
    camera = Camera.above((0, 0, -4.5), 40, pitch=42, yaw=-35)
    keys = key_pairs("ws", "ad", "qe", values=(1, 2)) | {"space": Press(3, 1)}
    chances: ClassVar[tuple[float, ...]] = (0.2, 0.2, 0.6)
    """The probability of each of `HEIGHTS`."""

    def __init__(self, areas: int, seed: int) -> None:
        block = Shape("block", size=(3, 2, 3), colour=colours.ORANGE, mass=10, drag=1, falls=False)
        wall = Shape("wall", (0, 0, -1.98), (20, 0, 1.5))
        goal = Shape("goal", (6.37, 2.99, 2.93), (4, 5, 4), colours.GREEN, solid=False)
        platform = floor(2 * EDGE, 2 * EDGE, top=0.45, z=CENTRE[Z])
        super().__init__(areas, seed, [agent(25, 2), block, wall, platform, goal])
        self.direction, self.jump_top = np.zeros((areas, 3)), np.zeros(areas)
        self.jump_left, self.wants_jump = np.zeros(areas, np.int64), np.zeros(areas, np.bool_)

    def arrange(self, areas: Ints) -> None:
        kinds = self.rng.choice(len(HEIGHTS), len(areas), p=self.chances)
        heights = [self.parameter(*pair, areas) for pair in HEIGHTS.items()]
        self.world.half[areas, WALL, Y] = np.choose(kinds, heights) / 2
        self.side_of[areas] = np.minimum(kinds // 2, len(self.sides) - 1)
        self.jump_left[areas] = 0
        self.world.place(areas, AGENT, np.add((0, 1, -12), self.around(areas, 9, 0, 0)))
        self.world.place(areas, BLOCK, np.add((0, 1.5, -6.27), self.around(areas, 8.1, 0, 3.5)))

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        areas, _, pose = self.locate(agents)
        upper, lower = (self.world.rays(areas, pose, fan) for fan in (UPPER, LOWER))
        return upper, lower, joined((pose.position - CENTRE) / 20, self._is_standing()[areas])

    def steer(self, actions: Actions) -> None:
        ahead, left_turn, left = SIGNS[actions.discrete[:, 0, :3]].T
        self.direction[:, X], self.direction[:, Z] = -0.6 * left, ahead * (left == 0)
        self.world.turn[:, AGENT] = -6 * left_turn
        self.wants_jump[:] = actions.discrete[:, 0, 3]

    def prepare(self) -> None:
        world, everywhere = self.world, np.arange(self.areas)
        position, velocity = world.position[:, AGENT], world.velocity[:, AGENT]
        touching = world.is_in_box(everywhere, position - (0, 0.05, 0), (0.95, 1, 0.95), GROUND)
        direction = self.direction * np.where(touching, 1, 0.5)[:, None]
        starts = self.wants_jump & (self.jump_left <= 0) & self._is_standing()
        self.jump_left[starts] = JUMP_TICKS
        self.jump_top[starts] = position[starts, Y] + JUMP_HEIGHT

        jumping = self.jump_left > 0
        wanted = rotate(turn(Y, world.yaw[:, AGENT]), direction)
        wanted[:, Y] = self.jump_top - position[:, Y]
        change = JUMP_RATE * wanted - velocity
        size = np.linalg.norm(change, axis=1)
        velocity += change * (jumping * JUMP_CHANGE / np.maximum(size, JUMP_CHANGE))[:, None]
        world.push[:, AGENT] = 3 * direction
        world.push[:, AGENT, Y] = -FALL * TICK * ~(jumping | touching)
        self.jump_left -= 1

    def rule(self) -> None:
        self.pay_each_tick(-0.0005)
        offsets = self.world.position[:, [AGENT, BLOCK]] - CENTRE
        self.end((abs(offsets[..., [X, Z]]) > EDGE).any((1, 2)), reward=-1)
        if (arrived := self.world.touches(AGENT, [GOAL])).any():
            self.end(arrived & self._is_standing(), reward=1)

    def scenery(self, area: int) -> Array:
        """Give the things to draw, with the goal flattened to its footprint."""
        props = super().scenery(area)
        props["position"][GOAL, Y], props["half"][GOAL, Y] = 0.45, 0.05
        return props

    def _is_standing(self) -> Flags:
        below = self.world.position[:, AGENT] - (0, 0.55, 0)
        return self.world.is_in_box(np.arange(self.areas), below, (0.01, 1, 0.01), GROUND)


class SmallWallJump(WallJump):
    """WallJump with a low wall, or none."""

    sides = WallJump.sides[:1]
    chances = (0.5, 0.5, 0)


class BigWallJump(WallJump):
    """WallJump with only the high wall."""

    sides = WallJump.sides[1:]
    chances = (0, 0, 1)
