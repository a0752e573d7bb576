"""Behavioral cloning (Pomerleau, 1991), as a part of any learner that has recordings."""

from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from rollick.config.behavior import BehaviorSettings
from rollick.core.steps import Array, Ints
from rollick.learn.compute.optimizer import Loss, Optimizer, mean
from rollick.learn.data.batches import Rows
from rollick.learn.data.buffers import SequenceBuffer
from rollick.learn.data.demonstrations import demonstrations, shuffled_batches
from rollick.learn.data.tree import take
from rollick.learn.learner import FINAL_LEARNING_RATE, LearnerContext, scheduled
from rollick.nn.distribution import Distribution
from rollick.nn.policy import Policy

TAG = "Losses/Pretraining Loss"
DEFAULT_EPOCHS = 3


def cloning_errors(policy: Policy, rows: Rows[Tensor], noise: Tensor) -> Tensor:
    """(n,): the squared error of a sampled action in the game's units, plus the cross-entropy.

    Both are means, over continuous actions and over branches. Memory starts at zero.
    """
    distribution, parts = distribution_for(policy, rows), []
    if policy.continuous:
        sampled = policy.continuous.scale(distribution.sample_continuous(noise))
        parts.append((sampled - rows.action.continuous).square().mean(1))
    if policy.discrete:
        parts.append(-torch.cat(distribution.chosen(rows.action.discrete), 1).mean(1))
    return torch.stack(parts).sum(0)


def distribution_for(policy: Policy, rows: Rows[Tensor]) -> Distribution:
    memory = rows.memory[:: policy.design.network.sequence_length]
    return policy.forward(rows.observations, rows.allowed, memory)[0]


class Cloning:
    def __init__(self, policy: Policy, settings: BehaviorSettings, context: LearnerContext) -> None:
        assert settings.behavioral_cloning
        self._policy, self._settings, self._rng = policy, settings.behavioral_cloning, context.rng
        self._length = settings.network_settings.sequence_length
        recordings = context.recordings(self._settings.demo_path)
        self.buffer = demonstrations(recordings, policy.design, self._length)
        self.optimizer = Optimizer("cloning", self._loss, nn.ModuleDict({"policy": policy}))
        self._rate = settings.hyperparameters.learning_rate * self._settings.strength
        self._batch_size = self._settings.batch_size or settings.hyperparameters.batch_size

    @classmethod
    def beside(
        cls, policy: Policy, settings: BehaviorSettings, context: LearnerContext
    ) -> Self | None:
        return cls(policy, settings, context) if settings.behavioral_cloning else None

    def plan(self, step: int) -> list[Callable[[], None]]:
        """The gradient steps that follow one of the trainer's updates."""
        s = self._settings
        if 0 < s.steps <= step:
            self.optimizer.chart({TAG: 0})
            return []
        rate = scheduled(
            self._rate, FINAL_LEARNING_RATE, "linear", step / s.steps if s.steps else 0
        )
        starts, size = self.buffer.starts(), self._batch_size // self._length
        epochs = [
            shuffled_batches(starts, size, self._rng) for _ in range(s.num_epoch or DEFAULT_EPOCHS)
        ]
        limit = max(1, s.samples_per_update // (epochs[0].shape[1] * self._length))
        batches = [
            x for epoch in epochs for x in (epoch[:limit] if s.samples_per_update else epoch)
        ]
        return [partial(self.step, rate, self.buffer, starts) for starts in batches]

    def step(self, rate: float, buffer: SequenceBuffer[Rows[Array]], starts: Ints) -> None:
        now, _, real = buffer.span(starts)
        rows = take(buffer.columns, now)
        noise = self._rng.standard_normal(rows.action.continuous.shape, np.float32)
        self.optimizer.step(rate, real, rows, noise)

    def _loss(self, shares: Tensor, rows: Rows[Tensor], noise: Tensor) -> Loss:
        error = mean(cloning_errors(self._policy, rows, noise), shares)
        return Loss(error, {TAG: error})
