"""Built-in games in other units, for `learning.py`. `rescaled.py:PushBlock_large` is one."""

import numpy as np

from rollick.games.catalog import GAMES

UNITS = {"observations": (1000, 5000, 1), "large": (1, 0, 1000), "small": (1, 0, 0.001)}
"""The factor and the shift of observations, and the factor of rewards."""


def __getattr__(name):
    game, _, units = name.partition("_")
    if units not in UNITS:
        raise AttributeError(name)
    factor, shift, reward_factor = UNITS[units]

    class Rescaled(GAMES[game].load()):
        def observe(self, agents):
            return tuple(np.float32(factor * x + shift) for x in super().observe(agents))

        def act(self, actions):
            outcome = super().act(actions)
            return outcome._replace(reward=reward_factor * outcome.reward)

    return Rescaled
