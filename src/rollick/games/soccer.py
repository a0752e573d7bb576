"""SoccerTwos and StrikersVsGoalie. Blue, team 0, plays towards +x. All stay at one height."""

import itertools
import math
from typing import ClassVar

import numpy as np

from rollick.core.specs import ActionSpec, SensorSpec
from rollick.core.steps import Actions, Array, Ints, Team
from rollick.games.engine import colours
from rollick.games.engine.arena import SIGNS, STRIDE_KEYS, Arena, ray_sensor
from rollick.games.engine.render import Camera
from rollick.games.engine.world import Shape, floor
from rollick.games.game import Side
from rollick.sdk.geometry import X
from rollick.sdk.layouts.rays import Fan

BLUE, PURPLE = range(2)
NAMES, SHIRTS = ("blue", "purple"), (colours.BLUE, colours.PURPLE)
GOAL_LINE, KICK, MAX_TICKS, LIFT = 15.13, 13.33, 5000, (0.5, 0.5)
Eyes = tuple[tuple[Fan, float], ...]
"""Fans, each with the degrees by which it is turned."""


def _front_and_back(*tags: str) -> Eyes:
    return (Fan(tags, 5, 60, heights=LIFT), 0), (Fan(tags, 1, 45, heights=LIFT), 180)


def _sensors(eyes: Eyes) -> tuple[SensorSpec, ...]:
    return tuple(
        ray_sensor(fan, 3, "RayPerceptionSensorReverse" if turned else "RayPerceptionSensor")
        for fan, turned in eyes
    )


class SoccerTwos(Arena):
    """Two teams of two push a ball into each other's goal. Both have the same behavior."""

    eyes: ClassVar[list[Eyes]] = [
        _front_and_back(
            "ball", f"{own}Goal", f"{other}Goal", "wall", f"{own}Agent", f"{other}Agent"
        )
        for own, other in (NAMES, NAMES[::-1])
    ]
    sides = tuple(Side(Team("SoccerTwos", team), _sensors(x), True) for team, x in enumerate(eyes))
    actions = ActionSpec(branches=(3, 3, 3))
    seats: tuple[int, ...] = (BLUE, BLUE, PURPLE, PURPLE)
    default_areas = 8
    keys = STRIDE_KEYS
    camera = Camera.above((0, 0, -0.5), 47, pitch=60)
    starts: ClassVar = [(-8.19, 0.5, 1.2), (-8.19, 0.5, -1.2), (8.19, 0.5, 1.2), (8.19, 0.5, -1.2)]
    pushes: ClassVar = np.array([(0.6, 2)] * 4)
    """How hard each seat's agent pushes sideways, and ahead."""
    always_kicks: ClassVar = np.zeros(4, np.bool_)

    def __init__(self, areas: int, seed: int) -> None:
        players = [_sphere(f"{NAMES[side]}Agent", SHIRTS[side], 0.5, 50, 3) for side in self.seats]
        # Its own bounce is 0.8, which Unity averages with that of whatever it hits.
        ball = _sphere("ball", colours.WHITE, 0.624, 3, 1)._replace(bounce=0.4)
        super().__init__(areas, seed, [*players, ball, *self._pitch()])
        self.ball = len(players)
        self.kicks, self.was_touching = np.zeros((2, areas, len(players)), np.bool_)
        self.touch_reward = np.zeros((areas, 1))

    def arrange(self, areas: Ints) -> None:
        for seat, (side, start) in enumerate(zip(self.seats, self.starts, strict=True)):
            yaw = 90 - 180 * side + self.around(areas, 10)[:, 0]
            self.world.place(areas, seat, start + self.around(areas, 5, 0, 0), yaw)
        self.world.place(areas, self.ball, np.add((0, 0.5, 0), self.around(areas, 2.5, 0, 2.5)))
        self.touch_reward[areas, 0] = 0.2 * self.parameter("ball_touch", 0, areas)

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        areas, seats = np.divmod(agents, len(self.seats))
        eyes = self.eyes[self.seats[seats[0]]]
        return tuple(self.world.rays(areas, self.world.pose(areas, seats, by), x) for x, by in eyes)

    def steer(self, actions: Actions) -> None:
        self.stride(actions.discrete, self.pushes[:, 0], self.pushes[:, 1], degrees=2)
        self.kicks[:] = (SIGNS[actions.discrete[..., 0]] > 0) | self.always_kicks

    def rule(self) -> None:
        world = self.world
        touching = world.touches(self.players, [self.ball])
        if (met := touching & ~self.was_touching).any():
            away = world.position[:, [self.ball]] - world.position[:, self.players]
            speeds = KICK * (met & self.kicks) / np.linalg.norm(away, axis=2)
            world.velocity[:, self.ball] += (away * speeds[..., None]).sum(1)
            self.reward += met * self.touch_reward
        self.was_touching[:] = touching

        x = world.position[:, self.ball, X]
        if (scored := (abs(x) > GOAL_LINE) & self.running).any():
            won = np.where(x > 0, BLUE, PURPLE)[:, None] == self.seats
            rewards = np.where(won, 1 - self.ticks[:, None] / MAX_TICKS, -1)
            self.group_reward[scored] += rewards[scored]
            self.end(scored)

    def heuristic(self) -> Actions:
        """Get between the ball and one's own goal, and then run at it."""
        ball = self.world.position[:, [self.ball]]
        ways = np.outer(1 - 2 * np.array(self.seats), (1, 0, 0))
        offsets = ball - self.world.position[:, self.players]
        is_behind = (offsets * ways).sum(2, keepdims=True) > 0.7
        return self.stride_to(ball - ways * np.where(is_behind, 0.4, 3))

    def _pitch(self) -> list[Shape]:
        shapes = [floor(36, 16)._replace(colour=(88, 140, 100), solid=False)]
        shapes += [_wall("wall", (-15, 8 * z), (15, 8 * z)) for z in (-1, 1)]
        for (side, x), z in itertools.product(((BLUE, -1), (PURPLE, 1)), (-1, 1)):
            goal, net = f"{NAMES[side]}Goal", SHIRTS[side]
            shapes += [
                _wall("wall", (13.49 * x, 8.62 * z), (15.89 * x, 4.46 * z)),
                _wall(goal, (15.5 * x, 4.7 * z), (18.4 * x, 4.7 * z), net),
                _wall(goal, (17.9 * x, 0), (17.9 * x, 4.7 * z), net),
            ]
        return shapes


class StrikersVsGoalie(SoccerTwos):
    """Two strikers play against one goalie, with a behavior for each role."""

    eyes: ClassVar[list[Eyes]] = [
        _front_and_back("ball", "purpleGoal", "wall", "blueAgent", "purpleAgent"),
        ((Fan(("ball", "purpleGoal", "wall", "blueAgent"), 20, 180, heights=LIFT), 0),),
    ]
    sides = (
        Side(Team("Striker", BLUE), _sensors(eyes[BLUE]), True),
        Side(Team("Goalie", PURPLE), _sensors(eyes[PURPLE]), True),
    )
    seats = (BLUE, BLUE, PURPLE)
    starts: ClassVar = [*SoccerTwos.starts[:2], (9, 0.5, 0)]
    pushes: ClassVar = np.array([(0.6, 2.6), (0.6, 2.6), (2, 2)])
    always_kicks: ClassVar = np.array([False, False, True])

    def rule(self) -> None:
        self.pay_each_tick(np.array([-1, -1, 1]) / MAX_TICKS)
        super().rule()

    def _pitch(self) -> list[Shape]:
        return [*super()._pitch(), _wall("wall", (-15.5, -6), (-15.5, 6))]


def _sphere(tag: str, colour: tuple[int, ...], radius: float, mass: float, drag: float) -> Shape:
    return Shape(tag, colour=colour, radius=radius, mass=mass, drag=drag, falls=False, grip=0)


def _wall(
    tag: str,
    start: tuple[float, float],
    end: tuple[float, float],
    colour: tuple[int, ...] = colours.WALL,
) -> Shape:
    """A wall that is one unit thick, between two points (x, z)."""
    (x, z), (right, ahead) = np.add(start, end) / 2, np.subtract(end, start)
    size = (1, 2, math.hypot(right, ahead))
    return Shape(tag, (x, 1, z), size, colour, yaw=math.degrees(math.atan2(right, ahead)))
