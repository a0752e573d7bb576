"""Stable-Baselines3's PPO on the built-in 3DBall. Takes a key of `SETTINGS`, a seed and a limit."""

import sys

import numpy as np
import torch
from gymnasium.spaces import Box
from rival_game import Balls
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

# The areas, the width, and PPO's arguments.
SETTINGS = {
    "unity": (12, 128, {"n_steps": 1000, "batch_size": 64, "n_epochs": 3, "gae_lambda": 0.99}),
    "tuned": (32, 64, {"n_steps": 128, "batch_size": 512, "n_epochs": 4, "learning_rate": 2e-3}),
}


class Vector(VecEnv):
    close = get_attr = set_attr = env_method = env_is_wrapped = lambda *any, **more: [None]

    def __init__(self, balls):
        super().__init__(len(balls.seen), Box(-np.inf, np.inf, (8,)), Box(-1, 1, (2,)))
        self._balls = balls

    def reset(self):
        return self._balls.seen

    def step_async(self, actions):
        self._actions = actions

    def step_wait(self):
        rewards, endings = self._balls.step(self._actions)
        done, infos = np.zeros(self.num_envs, np.bool_), [{} for _ in rewards]
        if endings:
            done[endings.agents] = True
            lasts = zip(endings.agents, endings.observations[0], endings.interrupted, strict=True)
            for agent, seen, cut in lasts:
                infos[agent] = {"terminal_observation": seen, "TimeLimit.truncated": cut}
        return self._balls.seen, rewards, done, infos


if __name__ == "__main__":
    (areas, width, settings), seed, limit = SETTINGS[sys.argv[1]], *map(int, sys.argv[2:])
    game = VecNormalize(Vector(Balls(areas, seed, limit)))
    network = {"net_arch": [width, width], "log_std_init": -1.1, "activation_fn": torch.nn.SiLU}
    PPO("MlpPolicy", game, ent_coef=0.001, policy_kwargs=network, seed=seed, **settings).learn(
        10**9
    )
