"""Basic: walk along a line to the large goal, and not to the small one nearby."""

import numpy as np

from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.core.steps import Actions, Array, Flags, Floats, Ints
from rollick.games.game import Game

CELLS, START, SMALL_GOAL, LARGE_GOAL = 20, 10, 7, 17
MOVES = np.array([0, -1, 1])


class Basic(Game):
    name = "Basic"
    spec = BehaviorSpec((SensorSpec("Basic", (CELLS,)),), ActionSpec(branches=(len(MOVES),)))
    default_areas = 1

    def __init__(self, areas: int, seed: int) -> None:
        super().__init__(areas, seed)
        self.position = np.full(areas, START)

    def begin(self, areas: Ints) -> None:
        self.position[areas] = START

    def observe(self) -> tuple[Array, ...]:
        return (np.eye(CELLS, dtype=np.float32)[self.position],)

    def act(self, actions: Actions) -> tuple[Floats, Flags]:
        self.position += MOVES[actions.discrete[:, 0]]
        small, large = self.position == SMALL_GOAL, self.position == LARGE_GOAL
        return 0.1 * small + large - 0.01, small | large
