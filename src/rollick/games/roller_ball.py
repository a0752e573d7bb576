"""RollerBall, from Unity's tutorial: roll to the cube without falling off the floor."""

from typing import ClassVar

import numpy as np
from PIL.Image import Image

from rollick.core.specs import ActionSpec
from rollick.core.steps import Actions, Array, Ints
from rollick.games.engine import colours
from rollick.games.engine.physics import TICK
from rollick.games.engine.render import Camera, prop
from rollick.games.game import Game, Outcome, Press, alone, vector
from rollick.sdk.geometry import X, Y, Z

START, EDGE, REACH = (0, 0.5, 0), 5, 1.42
ACCELERATION = 10 * 5 / 7
"""The rest of the force goes into a rolling sphere's spin."""


class RollerBall(Game):
    """A ball rolls to a cube, on a floor without walls."""

    sides = alone("RollerBall", vector(8))
    actions = ActionSpec(continuous=2)
    seconds = 0.2
    keys: ClassVar = {"a": Press(0, -1), "d": Press(0, 1), "w": Press(1, 1), "s": Press(1, -1)}

    def __init__(self, areas: int, seed: int) -> None:
        super().__init__(areas, seed)
        self.target, self.position, self.velocity = np.zeros((3, areas, 3))
        self.position[:] = START

    def begin(self, areas: Ints) -> None:
        fallen = areas[self.position[areas, Y] < START[Y]]
        self.position[fallen], self.velocity[fallen] = START, 0
        self.target[areas] = START + self.around(areas, 4, 0, 4)

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        parts = (self.target, self.position, self.velocity[:, [X, Z]])
        return (np.hstack(parts, dtype=np.float32)[agents],)

    def act(self, actions: Actions) -> Outcome:
        arrived, fell = np.zeros((2, self.areas), np.bool_)
        for _ in range(round(self.seconds / TICK)):
            ticks = TICK * ~(arrived | fell)
            falls = (abs(self.position).max(1) > EDGE) | (self.position[:, Y] < START[Y])
            self.velocity[:, [X, Z]] += ACCELERATION * ticks[:, None] * actions.continuous
            self.velocity[:, Y] -= 9.81 * ticks * falls
            self.position += self.velocity * ticks[:, None]
            arrived |= np.linalg.norm(self.target - self.position, axis=1) < REACH
            fell |= self.position[:, Y] < 0
        return Outcome(arrived.astype(float), arrived | fell)

    def heuristic(self) -> Actions:
        return self.steering((0.5 * (self.target - self.position - self.velocity))[:, [X, Z]])

    def draw(self, area: int) -> Image:
        floor = prop((0, -0.1, 0), (2 * EDGE, 0.2, 2 * EDGE), colours.FLOOR)
        target = prop(self.target[area], (1, 1, 1), colours.GREEN)
        ball = prop(self.position[area], (0, 0, 0), colours.BLUE, 0.5)
        return Camera.above((0, -0.7, 0), 18, pitch=45).draw([floor, target, ball])
