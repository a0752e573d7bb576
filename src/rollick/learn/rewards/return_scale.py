"""The discount and the unit of reward, which `auto` takes from the episodes that it meets."""

import numpy as np
import torch
from torch import Tensor, nn

from rollick.learn.data.batches import TrajectoryBatch

MIN_GAMMA, MAX_GAMMA, HORIZONS = 0.95, 0.99, 3
LARGEST_RETURN, MAX_GROWTH = 3, 2


class ReturnScale(nn.Module):
    """Scales rewards so that the largest discounted return so far has a fixed size.

    Attributes:
        gamma: The discount. Unless it was given, it grows with the longest episode.
        largest: The size of the largest discounted return, in the game's units.
        open_episodes: The length and the discounted return so far, by slot.
    """

    gamma: Tensor
    largest: Tensor

    def __init__(self, gamma: float | None) -> None:
        super().__init__()
        self._given_gamma = gamma
        self.register_buffer("gamma", torch.tensor(MIN_GAMMA))
        self.register_buffer("largest", torch.tensor(0.0))
        self.open_episodes: dict[int, tuple[int, float]] = {}

    @property
    def unit(self) -> Tensor:
        """The reward, in the game's units, that counts as 1."""
        return self.largest.clamp(min=1e-20) / LARGEST_RETURN

    def forward(self, rewards: Tensor) -> Tensor:
        return (rewards / self.unit).clamp(-2 * LARGEST_RETURN, 2 * LARGEST_RETURN)

    def update(self, batch: TrajectoryBatch, rewards: list[float]) -> None:
        """Take in the reward for each row's action."""
        gamma, largest, longest = float(self.gamma), float(self.largest), 1
        trajectories = (batch.slots, batch.first, batch.starts, batch.ends)
        for slot, first, start, end in np.column_stack(trajectories).tolist():
            length, total = (0, 0.0) if first else self.open_episodes.get(slot, (0, 0.0))
            for reward in rewards[start:end]:
                total = gamma * total + reward
            if largest:  # One glitch must not make every other reward look like nothing.
                total = max(-MAX_GROWTH * largest, min(total, MAX_GROWTH * largest))
            self.open_episodes[slot] = (length + end - start, total)
            largest, longest = max(largest, abs(total)), max(longest, length + end - start)
        grown = min(max(gamma, 1 - HORIZONS / longest), MAX_GAMMA)
        self.gamma.fill_(grown if self._given_gamma is None else self._given_gamma)
        self.largest.fill_(largest)
