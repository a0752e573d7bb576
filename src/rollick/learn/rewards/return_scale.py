"""The discount and the unit of reward, which `auto` takes from the episodes that it meets."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from rollick.core.state import Stateful
from rollick.learn.data.batches import TrajectoryBatch
from rollick.learn.recipe import ActorCriticRecipe
from rollick.nn.roles import Role

MAX_GROWTH = 2
"""In one batch. So a glitch cannot make every other reward look like nothing."""
SHRINKS_BELOW = 1 / 8
"""Returns that stay below this part of the largest for a whole window become the new measure."""
_WINDOW_STEPS, _STEPS_PER_AGENT = 2000, 300
"""A window has this many steps, and for each agent an episode's steps or this many."""


class ReturnScale(nn.Module):
    """Scales rewards so that the largest discounted return of late has a fixed size.

    Attributes:
        gamma: The discount, which grows with the longest episode.
        largest: The size of the largest discounted return, in the game's units.
    """

    role = Role.RUN
    gamma: Tensor
    largest: Tensor

    def __init__(self, recipe: ActorCriticRecipe) -> None:
        super().__init__()
        self._recipe, self.window = recipe, ReturnWindow()
        self.register_buffer("gamma", torch.tensor(recipe.min_gamma))
        self.register_buffer("largest", torch.tensor(0.0))

    @property
    def unit(self) -> Tensor:
        """The reward, in the game's units, that counts as 1."""
        return self.largest.clamp(min=1e-20) / self._recipe.largest_return

    def scaled(self, rewards: Tensor) -> Tensor:
        limit = MAX_GROWTH * self._recipe.largest_return
        return (rewards / self.unit).clamp(-limit, limit)

    def update(self, batch: TrajectoryBatch, rewards: list[float]) -> None:
        """Take in the reward for each row's action."""
        recipe, window, largest = self._recipe, self.window, float(self.largest)
        window.add(batch, rewards, float(self.gamma), MAX_GROWTH * largest or math.inf)
        largest = max(largest, window.largest)
        if window.is_full:
            if 0 < window.largest < SHRINKS_BELOW * largest:
                # The large returns may only be rare. Each shrinking makes the next wait longer.
                largest, window.patience = window.largest, 2 * window.patience
            window.restart()
        self.largest.fill_(largest)
        gamma = max(float(self.gamma), 1 - recipe.horizons_per_episode / window.longest)
        self.gamma.fill_(min(max(gamma, recipe.min_gamma), recipe.max_gamma))


class ReturnWindow(Stateful):
    """The discounted returns of a stretch of steps.

    Attributes:
        largest: The size of the largest one.
        longest: The steps of the longest episode, in this window or any before.
        patience: The window is this many times its least length.
    """

    state_attributes = ("largest", "longest", "patience", "_steps", "_lengths", "_returns")

    def __init__(self) -> None:
        self.longest = self.patience = 1
        self._lengths: dict[int, int] = {}
        self.restart()

    @property
    def is_full(self) -> bool:
        per_agent = min(self.longest, _STEPS_PER_AGENT)
        return self._steps >= self.patience * max(_WINDOW_STEPS, per_agent * len(self._lengths))

    def restart(self) -> None:
        self.largest, self._steps = 0.0, 0
        self._returns: dict[int, float] = {}

    def add(self, batch: TrajectoryBatch, rewards: list[float], gamma: float, limit: float) -> None:
        """Take in the reward for each row's action. No return counts as larger than `limit`."""
        self._steps += batch.steps
        trajectories = (batch.slots, batch.first, batch.starts, batch.ends)
        for slot, first, start, end in np.column_stack(trajectories).tolist():
            length = end - start + (0 if first else self._lengths.get(slot, 0))
            total = 0.0 if first else self._returns.get(slot, 0.0)
            for reward in rewards[start:end]:
                total = gamma * total + reward
            total = max(-limit, min(total, limit))
            self._lengths[slot], self._returns[slot] = length, total
            self.largest, self.longest = max(self.largest, abs(total)), max(self.longest, length)
