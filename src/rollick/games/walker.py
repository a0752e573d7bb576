"""Walker: a figure of sixteen parts walks to the target, at the speed that it is asked for."""

import numpy as np

from rollick.core.specs import ActionSpec
from rollick.core.steps import Array, Ints
from rollick.games.engine.jointed import BodyPart, Hinge, capsule
from rollick.games.engine.locomotion import Locomotion
from rollick.games.game import alone, joined, vector
from rollick.sdk.geometry import X, Y

HIPS, SPINE, CHEST, HEAD = range(4)
LEFT_LEG, RIGHT_LEG, LEFT_ARM, RIGHT_ARM = (range(start, start + 3) for start in (4, 7, 10, 13))
LIMBS = (*LEFT_LEG, *RIGHT_LEG, *LEFT_ARM, *RIGHT_ARM)
FLOOR_TOP = 0.125
ACROSS, UP, ALONG = np.eye(3)
TWIST = (Hinge(ACROSS, -20, 20), Hinge(UP, -20, 20))


def _at(x: float, y: float) -> tuple[float, float, float]:
    return x, y - FLOOR_TOP, 0


def _leg(side: int, first: int) -> list[BodyPart]:
    x, hip = 0.13 * side, [Hinge(ACROSS, -90, 60), Hinge(ALONG, -40, 40)]
    ankle = [*TWIST, Hinge(ALONG, -20, 20)]
    return [
        BodyPart(_at(x, 0.69), *capsule(0.09, 0.3, Y), 14, HIPS, _at(x, 0.85), hip),
        BodyPart(
            _at(x, 0.36), *capsule(0.06, 0.32, Y), 7, first, _at(x, 0.53), [Hinge(ACROSS, 0, 120)]
        ),
        BodyPart(_at(x, 0.16), (0.13, 0.04, 0.23), 0, 5, first + 1, _at(x, 0.19), ankle),
    ]


def _arm(side: int, first: int) -> list[BodyPart]:
    arm, forearm, hand, shoulder, elbow = (
        _at(x * side, 1.44) for x in (0.41, 0.74, 0.97, 0.23, 0.58)
    )
    swing = [Hinge(-side * UP, -60, 120), Hinge(ALONG, -100, 100)]
    return [
        BodyPart(arm, *capsule(0.08, 0.33, X), 4, CHEST, shoulder, swing),
        BodyPart(forearm, *capsule(0.08, 0.3, X), 3, first, elbow, [Hinge(-side * UP, 0, 160)]),
        BodyPart(hand, (0, 0, 0), 0.08, 2, first + 1),
    ]


def _hinges(parts: tuple[BodyPart, ...], order: list[int]) -> list[int]:
    owners = [index for index, part in enumerate(parts) for _ in part.hinges]
    return [hinge for index in order for hinge, owner in enumerate(owners) if owner == index]


class Walker(Locomotion):
    """A human figure of sixteen parts. Only its shins and feet may touch the floor."""

    sides = alone("Walker", vector(243))
    actions = ActionSpec(continuous=39)
    back = (*TWIST, Hinge(ALONG, -15, 15))
    parts = (
        BodyPart(_at(0, 0.95), *capsule(0.1, 0.42, X), 15),
        BodyPart(_at(0, 1.18), *capsule(0.08, 0.36, X), 10, HIPS, _at(0, 1.08), back),
        BodyPart(_at(0, 1.44), *capsule(0.13, 0.45, X), 8, SPINE, _at(0, 1.28), back),
        BodyPart(
            _at(0, 1.89),
            (0, 0, 0),
            0.22,
            6,
            CHEST,
            _at(0, 1.61),
            [Hinge(ACROSS, -30, 10), TWIST[1]],
        ),
        *_leg(-1, LEFT_LEG[0]),
        *_leg(1, RIGHT_LEG[0]),
        *_arm(-1, LEFT_ARM[0]),
        *_arm(1, RIGHT_ARM[0]),
    )
    # Thighs, shins, feet (the right one first), arms and forearms.
    driven = _hinges(parts, [CHEST, SPINE, 4, 7, 5, 8, 9, 6, 10, 13, 11, 14, HEAD])
    strong = (CHEST, SPINE, HEAD, *LEFT_LEG, *RIGHT_LEG, *LEFT_ARM[:2], *RIGHT_ARM[:2])
    fragile = (HIPS, SPINE, CHEST, HEAD, LEFT_LEG[0], RIGHT_LEG[0], *LEFT_ARM, *RIGHT_ARM)
    front = HEAD
    speeds = (0.1, 10)
    walls = 12.5
    target_range = 9
    view_distance = 6

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        aims = (self.turn_to_aim(HIPS), self.turn_to_aim(HEAD), self.to_target())
        limbs = []
        for part in (HIPS, CHEST, SPINE, HEAD, *LIMBS):
            columns = self.limb(part)
            limbs += columns if part in self.strong else columns[:-2]
        return (joined(self.shortfall(), self.pace(), self.wanted(), *aims, *limbs)[agents],)
