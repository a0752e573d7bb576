"""3DBall: tilt a cube so that a ball stays on top of it."""

import numpy as np

from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.core.steps import Actions, Array, Flags, Floats, Ints
from rollick.games.game import Game
from rollick.games.geometry import X, Y, Z, compose, cross, dot, length, matrices, turn

TICK_SECONDS, TICKS_PER_DECISION = 0.02, 5
HALF_SIDE, DEGREES_PER_TICK, TILT_LIMIT = 2.5, 2, 0.25
FRICTION, ANGULAR_DRAG, MAX_SPIN = 0.6, 0.01, 7
CONTACT_GAP, OVERLAP_REMOVED = 0.02, 0.8


class Ball(Game):
    """The ball's position is relative to the cube's centre. Its mass has no effect."""

    name = "3DBall"
    spec = BehaviorSpec((SensorSpec("VectorSensor_size8", (8,)),), ActionSpec(continuous=2))
    default_areas = 12
    max_decisions = 1000

    def __init__(self, areas: int, seed: int) -> None:
        super().__init__(areas, seed)
        self.tilt = np.zeros((areas, 4))
        self.position, self.velocity, self.spin = np.zeros((3, areas, 3))
        self.gravity, self.radius = np.ones(areas), np.ones((areas, 1))

    def begin(self, areas: Ints) -> None:
        count = len(areas)
        about_x, about_z = self.rng.uniform(-10, 10, (2, count))
        self.tilt[areas] = compose(turn(X, about_x), turn(Z, about_z))
        self.position[areas] = self.rng.uniform((-1.5, 4, -1.5), (1.5, 4, 1.5), (count, 3))
        self.velocity[areas] = 0
        self.gravity[areas] = self.parameter("gravity", 9.81, count)
        self.radius[areas, 0] = np.maximum(self.parameter("scale", 1, count), 0.01) / 2

    def observe(self) -> tuple[Array, ...]:
        parts = (self.tilt[:, [Z, X]], self.position, self.velocity)
        return (np.concatenate(parts, axis=1, dtype=np.float32),)

    def act(self, actions: Actions) -> tuple[Floats, Flags]:
        about_z, about_x = DEGREES_PER_TICK * actions.continuous.clip(-1, 1).T
        turns = [(axis, np.sign(by), turn(axis, by)) for axis, by in ((Z, about_z), (X, about_x))]
        fell = np.zeros(self.areas, np.bool_)
        for _ in range(TICKS_PER_DECISION):
            for axis, direction, rotation in turns:
                has_room = direction * self.tilt[:, axis] < TILT_LIMIT
                self.tilt = np.where(has_room[:, None], compose(self.tilt, rotation), self.tilt)
            x, y, z = self.position.T
            fell |= (y < -2) | (np.maximum(abs(x), abs(z)) > 3)
            self._roll()
        return np.where(fell, -1, 0.1), fell

    def _roll(self) -> None:
        self.velocity[:, Y] -= self.gravity * TICK_SECONDS
        self.spin *= np.minimum(1 - ANGULAR_DRAG * TICK_SECONDS, MAX_SPIN / length(self.spin))

        frame = matrices(self.tilt)
        local = (self.position[:, None] @ frame)[:, 0]
        away = (frame @ (local - local.clip(-HALF_SIDE, HALF_SIDE))[:, :, None])[:, :, 0]
        distance = length(away)
        normal, gap = away / distance, distance - self.radius

        # The cube is moved, not driven, so it lends the ball no velocity.
        rising = dot(self.velocity, normal)
        impulse = np.maximum(-rising - np.maximum(gap, 0) / TICK_SECONDS, 0) * (gap < CONTACT_GAP)
        slip = self.velocity - rising * normal - self.radius * cross(self.spin, normal)
        # A solid sphere stops slipping once it has lost 1/3.5 of the slip.
        grip = -slip * np.minimum(1 / 3.5, FRICTION * impulse / length(slip))
        self.velocity += impulse * normal + grip
        self.spin -= 2.5 / self.radius * cross(normal, grip)
        self.position += (
            self.velocity * TICK_SECONDS - OVERLAP_REMOVED * np.minimum(gap, 0) * normal
        )
