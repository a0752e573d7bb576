"""The built-in 3DBall as plain arrays, so that no adapter slows another trainer down."""

import json
import time
from collections import deque

import numpy as np

from rollick.core.steps import Actions
from rollick.games.catalog import GAMES
from rollick.games.environment import GameEnvironment


class Balls:
    """It ends the program after so many steps, or at a reward of 95."""

    def __init__(self, areas, seed, limit):
        self._game, self._limit = GameEnvironment(GAMES["3DBall"].load()(areas, seed)), limit
        self._game.reset()
        ((self._team, step),) = self._game.receive().items()
        self.seen, self._steps, self._began = step.decisions.observations[0], 0, None
        self._returns, self._recent = np.zeros(areas), deque([0] * 100, 100)

    def step(self, actions):
        """Gives the rewards, and the endings if there are any."""
        self._began = self._began or time.perf_counter()
        self._game.send({self._team: Actions(actions, np.empty((len(actions), 0), np.int64))})
        step = self._game.receive()[self._team]
        self.seen, rewards = step.decisions.observations[0], step.decisions.reward.copy()
        if step.endings:
            rewards[step.endings.agents] = step.endings.reward
        self._returns += rewards
        if step.endings:
            self._recent += self._returns[step.endings.agents].tolist()
            self._returns[step.endings.agents] = 0
        self._steps += len(actions)
        if self._steps > self._limit or (step.endings and sum(self._recent) >= 9500):
            print(json.dumps({"steps": self._steps, "seconds": time.perf_counter() - self._began}))
            raise SystemExit
        return rewards, step.endings
