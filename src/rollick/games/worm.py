"""Worm: four segments wriggle to the target, head first."""

import numpy as np

from rollick.core.specs import ActionSpec
from rollick.core.steps import Array, Floats, Ints
from rollick.games.engine.jointed import BodyPart, Drive, Hinge, capsule
from rollick.games.engine.locomotion import Locomotion
from rollick.games.game import alone, joined, vector
from rollick.sdk.geometry import Y, Z

HEAD, HEIGHT, MAX_AIM_ERROR = 0, 0.5, 30 / 180
BEND = (Hinge((1, 0, 0), -60, 60), Hinge((0, 1, 0), -60, 60))
SEGMENTS = ((0.33, 1.5, 1.32, 0.8), (0.28, 1.48, 2.44, 1.87), (0.26, 1.46, 3.56, 2.99))
"""Each segment's radius and length, and how far its centre and its joint are behind the head."""


class Worm(Locomotion):
    """A chain of four segments. It earns only while its head points at the target."""

    sides = alone("Worm", vector(64))
    actions = ActionSpec(continuous=9)
    parts = (
        BodyPart((0, HEIGHT, 0), *capsule(0.37, 2, Z), 10),
        *(
            BodyPart(
                (0, HEIGHT, -centre),
                *capsule(radius, length, Z),
                10,
                before,
                (0, HEIGHT, -joint),
                BEND,
            )
            for before, (radius, length, centre, joint) in enumerate(SEGMENTS)
        ),
    )
    driven = range(6)
    strong = (1, 2, 3)
    speeds = (10, 10)
    # Unity has a spring of 3000 and a damper of 30, with which this physics throws it into the air.
    drive = Drive(1500, 90, 10000)

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        head, *others = map(self.limb, range(len(self.parts)))
        # A joint's strength is listed with the segment in front of it.
        segments = [*head[:3], *(x for limb in others for x in (limb[-1], *limb[:-1]))]
        aims = (self.wanted(), self._aim_error(), self.turn_to_aim(HEAD), self.to_target())
        return (joined(self.figure.position[:, HEAD, Y] / 10, *aims, *segments)[agents],)

    def pace(self) -> Array:
        return self.aimed(self.figure.velocity[:, HEAD])

    def facing(self) -> Floats:
        return np.where((error := self._aim_error()) < MAX_AIM_ERROR, 1 - error, 0)

    def _aim_error(self) -> Floats:
        """The whole angle between the head and the aim frame, as a fraction of 180 degrees."""
        alike = abs((self.figure.rotation[:, HEAD] * self.aim).sum(1))
        return np.asarray(2 * np.arccos(alike.clip(max=1)) / np.pi)
