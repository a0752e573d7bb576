"""A game: a ship shows on the left or the right of a dark picture. Turn the lamp that way."""

import numpy as np

from rollick.sdk import Agent, CameraSensor


class Keeper(Agent):
    behavior, branches = "Lighthouse", (2,)

    def initialize(self):
        self.sensors = [CameraSensor(lambda: self.sea, width=12, height=8, grey=True)]

    def begin_episode(self):
        row, column = self.academy.rng.integers((6, 2))
        self.sea, self.side = np.zeros((8, 12)), column
        self.sea[row : row + 2, 1 + 6 * column : 5 + 6 * column] = 1

    def act(self, action):
        self.set_reward(float(action.discrete[0] == self.side))
        self.end_episode()
