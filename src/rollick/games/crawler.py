"""Crawler: a ball on four legs runs to the target, at the speed that it is asked for."""

import numpy as np

from rollick.core.specs import ActionSpec, SensorSpec
from rollick.core.steps import Array, Ints
from rollick.games.engine.jointed import BodyPart, Hinge, capsule
from rollick.games.engine.locomotion import Locomotion
from rollick.games.game import alone, joined, vector
from rollick.sdk.geometry import Y, Z
from rollick.sdk.layouts.bodies import Skeleton

HEIGHT = 2.15
UPPER, LOWER = [1, 3, 5, 7], [2, 4, 6, 8]
SKELETON = Skeleton(model_velocities=True, local_rotations=True)


def _leg(index: int, yaw: float) -> list[BodyPart]:
    def out(distance: float) -> tuple[float, float, float]:
        return distance * np.sin(np.radians(yaw)), HEIGHT, distance * np.cos(np.radians(yaw))

    hip = [Hinge((1, 0, 0), -60, 0), Hinge((0, 1, 0), -20, 20)]
    knee = [Hinge((1, 0, 0), 0, 150)]
    return [
        BodyPart(out(0.85), *capsule(0.15, 0.95, Z), 2, 0, out(0.4), hip, yaw),
        BodyPart(out(1.95), *capsule(0.15, 1.5, Z), 1, UPPER[index], out(1.23), knee, yaw),
    ]


class Crawler(Locomotion):
    """A ball on four legs of two parts each. Only the lower parts may touch the floor."""

    sides = alone("Crawler", SensorSpec("PhysicsBodySensor:Body", (126,)), vector(32))
    actions = ActionSpec(continuous=20)
    parts = (
        BodyPart((0, HEIGHT, 0), (0, 0, 0), 0.5, 20),
        *(part for leg, yaw in enumerate((135, 225, 315, 45)) for part in _leg(leg, yaw)),
    )
    driven = (0, 1, 3, 4, 6, 7, 9, 10, 2, 5, 8, 11)
    strong = (*UPPER, *LOWER)
    fragile = (0, *UPPER)
    speeds = (0.1, 15)

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        figure, root = self.figure, self.figure.position[:, :1]
        poses = (
            np.hstack([root, figure.position]),
            np.hstack([self.aim[:, None], figure.rotation]),
            np.hstack([0 * root, figure.velocity]),
        )
        parents = [0, 0, *(1 + part.parent for part in self.parts[1:])]
        legs = np.stack([figure.grounded, self.strength], 2)[:, 1:].reshape(self.areas, -1)
        own = joined(
            self.shortfall(),
            self.pace(),
            self.wanted(),
            self.turn_to_aim(0),
            self.to_target(),
            root[:, 0, Y] / 10,
            figure.grounded[:, 0],
            legs,
        )
        return SKELETON.encode(*poses, parents, range(1, len(parents)))[agents], own[agents]
