"""A bonus for new observations, which `auto` pays itself while the game's rewards are too rare."""

import numpy as np
import torch
from torch import Tensor, nn

from rollick.core.steps import Array, Flags
from rollick.learn.compute.optimizer import Loss, Optimizer, mean
from rollick.learn.data.batches import TrajectoryBatch
from rollick.learn.data.recurrent import in_chunks
from rollick.nn.backbone import Backbone
from rollick.nn.policy import Policy

STRENGTH, LEARNING_RATE = 3.0, 3e-4
STEPS_PER_REWARD, REWARDS_ASSUMED = 5000, 2
"""With rewards this frequent there is no bonus, since there it does more harm than good."""
_NETWORK = {"hidden_units": 64, "num_layers": 2, "memory": None, "goal_conditioning_type": "none"}


class Exploration(nn.Module):
    """Random network distillation (Burda et al., 2019).

    Unlike the paper's, its bonus has a mean of zero. So it can be added to the game's reward, and
    gives no reason to put off the end of an episode.
    """

    steps: Tensor
    rewards: Tensor

    def __init__(self, policy: Policy, device: torch.device, wanted: bool) -> None:
        super().__init__()
        design = (policy.design.spec.sensors, policy.design.network.model_copy(update=_NETWORK))
        self._normalize, self._is_wanted = policy.normalizer.forward, wanted
        self.predictor, self.target = Backbone(*design), Backbone(*design).requires_grad_(False)
        self.register_buffer("steps", torch.tensor(0))
        self.register_buffer("rewards", torch.tensor(0))
        networks = nn.ModuleDict({"exploration": self}).to(device)
        self.optimizer = Optimizer("exploration", self._loss, networks)

    @property
    def strength(self) -> float:
        covered = STEPS_PER_REWARD * (int(self.rewards) + REWARDS_ASSUMED)
        return STRENGTH * self._is_wanted * max(0, 1 - covered / max(1, int(self.steps)))

    def count_rewards(self, batch: TrajectoryBatch) -> None:
        """A penalty that is the same at each step does not count, but an end to it does."""
        rows, is_outcome = batch.rows, np.roll(batch.is_step, 1)
        rewards = rows.reward + rows.group_reward
        penalty = min(0, np.median(rewards[is_outcome]))
        counts = ~np.isclose(rewards, penalty, rtol=0.1, atol=0) | (rows.terminal & (penalty < 0))
        # The step at a time limit may be shorter than others, and so cost less.
        self.rewards += int((counts & is_outcome & (batch.is_step | rows.terminal)).sum())
        self.steps += batch.steps

    @torch.no_grad()
    def forward(self, observations: tuple[Tensor, ...]) -> Tensor:
        """Give each row's bonus (n,), for being less familiar than the other rows."""
        if not (strength := self.strength):
            return torch.zeros(len(observations[0]), device=self.steps.device)
        novelty = in_chunks(self._errors, observations).sqrt()
        return strength * (novelty - novelty.mean()) / (novelty.std() + 1e-8)

    def step(self, real: Flags, observations: tuple[Array, ...]) -> None:
        if self.strength:
            self.optimizer.step(LEARNING_RATE, real, observations)

    def _loss(self, shares: Tensor, observations: tuple[Tensor, ...]) -> Loss:
        error = mean(self._errors(observations), shares)
        return Loss(error, {"Losses/Exploration Loss": error})

    def _errors(self, observations: tuple[Tensor, ...]) -> Tensor:
        seen = self._normalize(observations)
        return (self.predictor.encode(seen) - self.target.encode(seen)).square().sum(1)
