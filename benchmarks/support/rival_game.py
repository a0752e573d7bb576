"""The built-in 3DBall, which ends the program at a reward of 95, whoever trains it."""

import json
import os
import time
from collections import deque

import numpy as np

from rollick.core.steps import Actions
from rollick.games.ball import Ball
from rollick.games.environment import GameEnvironment


class RacedBall(Ball):
    """It also ends the program after `limit` steps."""

    limit = 10**6

    def __init__(self, areas, seed):
        super().__init__(areas, seed)
        self._returns, self._recent = np.zeros(areas), deque([0] * 100, 100)
        self._steps, self._began = 0, None

    def begin(self, areas):
        super().begin(areas)
        self._recent += self._returns[areas].tolist()
        self._returns[areas] = 0
        if sum(self._recent) >= 9500:
            self._exit(reached=True)

    def act(self, actions):
        self._began = self._began or time.perf_counter()
        outcome = super().act(actions)
        self._returns += np.ravel(outcome.reward)
        self._steps += self.areas
        if self._steps > self.limit:
            self._exit(reached=False)
        return outcome

    def _exit(self, reached):
        seconds = time.perf_counter() - self._began
        print(
            json.dumps({"steps": self._steps, "seconds": seconds, "reached": reached}), flush=True
        )
        os._exit(0)


class Balls:
    """That game as plain arrays, so that no adapter slows another trainer down."""

    def __init__(self, areas, seed, limit):
        game = RacedBall(areas, seed)
        game.limit, self._game = limit, GameEnvironment(game)
        self._game.reset()
        ((self._team, step),) = self._game.receive().items()
        self.seen = step.decisions.observations[0]

    def step(self, actions):
        """Gives the rewards, and the endings if there are any."""
        self._game.send({self._team: Actions(actions, np.empty((len(actions), 0), np.int64))})
        step = self._game.receive()[self._team]
        self.seen, rewards = step.decisions.observations[0], step.decisions.reward.copy()
        if step.endings:
            rewards[step.endings.agents] = step.endings.reward
        return rewards, step.endings
