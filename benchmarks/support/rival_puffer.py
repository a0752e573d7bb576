"""PufferLib 3.0 on the built-in 3DBall, in an environment of its own. Takes a seed and a limit."""

import sys
import tempfile

import numpy as np
import pufferlib.models
import pufferlib.pufferl
import torch
from gymnasium.spaces import Box
from rival_game import Balls

AREAS, WIDTH = 32, 64
SETTINGS = {"minibatch_size": 512, "update_epochs": 4, "learning_rate": 0.001, "optimizer": "adam"}
SCALES = np.float32([10, 10, 1, 0.5, 1, 0.5, 0.3, 0.5])
"""It has no normaliser, so each observation is brought near 1 by hand."""


class Game(pufferlib.PufferEnv):
    single_observation_space, single_action_space = Box(-np.inf, np.inf, (8,)), Box(-1, 1, (2,))

    def __init__(self, balls):
        self._balls, self.num_agents = balls, len(balls.seen)
        self.agents_per_batch = self.num_agents
        super().__init__()

    def reset(self, seed=None):
        self.observations[:] = self._balls.seen * SCALES
        return self.observations, []

    def step(self, actions):
        self.rewards[:], endings = self._balls.step(actions)
        self.observations[:], self.terminals[:] = self._balls.seen * SCALES, False
        if endings:
            self.terminals[endings.agents] = True
        return self.observations, self.rewards, self.terminals, self.truncations, []


def main(seed, limit):
    torch.manual_seed(seed)
    sys.argv[1:] = []
    config = pufferlib.pufferl.load_config("default")["train"] | SETTINGS
    config |= {"device": "cpu", "use_rnn": False, "env": "3DBall", "data_dir": tempfile.mkdtemp()}
    game = Game(Balls(AREAS, seed, limit))
    pufferlib.pufferl.PuffeRL.print_dashboard = lambda *any, **more: None
    trainer = pufferlib.pufferl.PuffeRL(config, game, pufferlib.models.Default(game, WIDTH))
    trainer.utilization.stop()
    while True:
        trainer.evaluate()
        trainer.train()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
