"""Basic: walk along a line to the large goal, and not to the small one nearby."""

from typing import ClassVar

import numpy as np
from PIL.Image import Image

from rollick.core.specs import ActionSpec, SensorSpec
from rollick.core.steps import Actions, Array, Ints
from rollick.games.game import Game, Outcome, Press, alone

CELLS, START, SMALL_GOAL, LARGE_GOAL = 20, 10, 7, 17
STAY, LEFT, RIGHT = range(3)
MOVES = np.array([0, -1, 1])


class Basic(Game):
    """An agent steps left or right along a line, and sees which cell it is in."""

    sides = alone("Basic", SensorSpec("Basic", (CELLS,)))
    actions = ActionSpec(branches=(3,))
    seconds = 0.15
    keys: ClassVar = {"a": Press(0, LEFT), "d": Press(0, RIGHT)}

    def __init__(self, areas: int, seed: int) -> None:
        super().__init__(areas, seed)
        self.position = np.full(areas, START)

    def begin(self, areas: Ints) -> None:
        self.position[areas] = START

    def observe(self, agents: Ints) -> tuple[Array, ...]:
        return (np.eye(CELLS, dtype=np.float32)[self.position[agents]],)

    def act(self, actions: Actions) -> Outcome:
        self.position += MOVES[actions.discrete[:, 0]]
        small, large = self.position == SMALL_GOAL, self.position == LARGE_GOAL
        return Outcome(0.1 * small + large - 0.01, small | large)

    def heuristic(self) -> Actions:
        return self.choosing(np.full(self.areas, RIGHT))

    def draw(self, area: int) -> Image:
        from rollick.games.engine import colours  # Only drawing needs Numba.
        from rollick.games.engine.render import Camera, prop

        cells = [prop((x, -0.6, 0), (0.9, 0.2, 2), colours.FLOOR) for x in range(5, CELLS)]
        goals = [
            prop((x, radius - 0.5, 0), (0, 0, 0), colours.GREEN, radius)
            for x, radius in ((SMALL_GOAL, 0.25), (LARGE_GOAL, 0.7))
        ]
        agent = prop((self.position[area], 0, 0), (0.9, 1, 0.9), colours.BLUE)
        return Camera.above((12, 0, 0), 19, pitch=25).draw([*cells, *goals, agent])
