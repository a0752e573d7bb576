"""3DBall and its variants: tilt a cube so that a ball stays on top of it."""

import math
from typing import Any, ClassVar

import numpy as np
from PIL.Image import Image

from rollick.core.specs import ActionSpec, SensorSpec
from rollick.core.steps import Actions, Array, Flags, Ints
from rollick.games.engine import colours
from rollick.games.engine.physics import TICK
from rollick.games.engine.render import Camera, prop
from rollick.games.engine.vectors import (
    beyond,
    compiled,
    cross,
    dot,
    length,
    load,
    plus,
    rotated,
    scaled,
    store,
)
from rollick.games.game import Game, Outcome, Press, alone, vector
from rollick.sdk.geometry import IDENTITY, W, X, Z, compose, turn
from rollick.sdk.layouts.stacking import stacked

TICKS_PER_DECISION = 5
HALF_SIDE = 2.5
DEGREES_PER_TICK, TILT_LIMIT = 2, 0.25
FRICTION, ANGULAR_DRAG, MAX_SPIN = 0.6, 0.01, 7
CONTACT_GAP, OVERLAP_REMOVED = 0.02, 0.8
STATE = np.dtype(
    [
        ("tilt", float, 4),
        ("position", float, 3),
        ("velocity", float, 3),
        ("spin", float, 3),
        ("gravity", float),
        ("radius", float),
    ]
)
"""The ball's position is relative to the cube's centre. Its mass has no effect."""
CAMERA = Camera((0, 7, -8), pitch=30)


class Ball(Game):
    """3DBall: a cube balances a ball, whose position and velocity it sees."""

    sides = alone("3DBall", vector(8))
    actions = ActionSpec(continuous=2)
    default_areas = 12
    max_steps = 1000
    keys: ClassVar = {"a": Press(0, 1), "d": Press(0, -1), "w": Press(1, 1), "s": Press(1, -1)}

    def __init__(self, areas: int, seed: int) -> None:
        super().__init__(areas, seed)
        self.numbers = np.zeros((areas, STATE.itemsize // 8))
        self.numbers[:, :4] = IDENTITY

    @property
    def state(self) -> Array:
        return self.numbers.view(STATE)[:, 0]

    def begin(self, areas: Ints) -> None:
        state = self.state
        about_x, about_z = self.around(areas, 10, 10).T
        state["tilt"][areas] = compose(turn(X, about_x), turn(Z, about_z))
        state["position"][areas] = np.add((0, 4, 0), self.around(areas, 1.5, 0, 1.5))
        state["velocity"][areas] = 0
        state["gravity"][areas] = self.parameter("gravity", 9.81, areas)
        state["radius"][areas] = np.maximum(self.parameter("scale", 1, areas), 0.01) / 2

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        """Give the tilt's z and x, the ball's position, and its velocity."""
        return (self.numbers[agents][:, [Z, X, *range(4, 10)]].astype(np.float32),)

    def act(self, actions: Actions) -> Outcome:
        fell = _play(self.state, actions.continuous)
        return Outcome(np.where(fell, -1, 0.1), fell)

    def heuristic(self) -> Actions:
        state = self.state
        x, _, z = (0.03 * state["position"] + 0.05 * state["velocity"]).T
        return self.steering(10 * (np.c_[x, -z] - state["tilt"][:, [Z, X]]))

    def draw(self, area: int) -> Image:
        return CAMERA.draw([self._props(area)])

    def _props(self, area: int) -> Array:
        state = self.state[area]
        cube = prop((0, 0, 0), [2 * HALF_SIDE] * 3, colours.BLUE, rotation=state["tilt"])
        return np.r_[cube, prop(state["position"], (0, 0, 0), colours.WHITE, state["radius"])]  # type: ignore[no-any-return]


class HardBall(Ball):
    """3DBall without the ball's velocity, which nine stacked frames give away."""

    sides = alone(
        "3DBallHard",
        stacked(SensorSpec("ObservableAttribute:Ball3DHardAgent.PositionDelta", (3,)), 9),
        stacked(SensorSpec("ObservableAttribute:Ball3DHardAgent.Rotation", (2,)), 9),
    )

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        (seen,) = super().observe(agents)
        return seen[:, 2:5], seen[:, :2]


class VisualBall(Ball):
    """3DBall, seen as four stacked pictures from a camera."""

    sides = alone("Visual3DBall", stacked(SensorSpec("CameraSensor", (3, 84, 84), bytes=True), 4))
    default_areas = 8

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        return (np.array([CAMERA.film(self._props(area), (84, 84), (0, 0, 0)) for area in agents]),)


@compiled
def _play(states: Array, actions: Array) -> Flags:
    fell = np.zeros(len(states), np.bool_)
    for area, state in enumerate(states):
        for _ in range(TICKS_PER_DECISION):
            _tilt(state.tilt, Z, actions[area, 0])
            _tilt(state.tilt, X, actions[area, 1])
            x, y, z = load(state.position)
            fell[area] |= y < -2 or max(abs(x), abs(z)) > 3
            _roll(state)
    return fell


@compiled
def _tilt(tilt: Array, axis: int, action: float) -> None:
    """Tilt the cube about one of its own axes, unless it is at its limit in that direction."""
    if math.copysign(1, action) * tilt[axis] < TILT_LIMIT:
        half = math.radians(DEGREES_PER_TICK * action) / 2
        own, by = load(tilt), scaled((1.0 * (axis == X), 0.0, 1.0 * (axis == Z)), math.sin(half))
        store(tilt, plus(plus(cross(own, by), own, math.cos(half)), by, tilt[W]))
        tilt[W] = tilt[W] * math.cos(half) - dot(own, by)


@compiled
def _roll(ball: Any) -> None:
    velocity = plus(ball.velocity, (0.0, -1.0, 0.0), ball.gravity * TICK)
    spin = scaled(ball.spin, min(1 - ANGULAR_DRAG * TICK, MAX_SPIN / length(ball.spin)))
    local = rotated(load(ball.position), scaled(ball.tilt, -1), ball.tilt[W])
    away = rotated(beyond(local, (HALF_SIDE, HALF_SIDE, HALF_SIDE)), load(ball.tilt), ball.tilt[W])
    normal, gap = scaled(away, 1 / length(away)), length(away) - ball.radius

    # The cube is moved, not driven, so it gives the ball no velocity.
    rising = dot(velocity, normal)
    impulse = max(-rising - max(gap, 0) / TICK, 0) * (gap < CONTACT_GAP)
    slip = plus(plus(velocity, normal, -rising), cross(spin, normal), -ball.radius)
    # A solid sphere stops slipping once it has lost 1/3.5 of the slip.
    grip = scaled(slip, -min(1 / 3.5, FRICTION * impulse / length(slip)))
    store(ball.velocity, plus(plus(velocity, normal, impulse), grip, 1))
    store(ball.spin, plus(spin, cross(normal, grip), -2.5 / ball.radius))
    moved = plus(ball.position, ball.velocity, TICK)
    store(ball.position, plus(moved, normal, -OVERLAP_REMOVED * min(gap, 0)))
