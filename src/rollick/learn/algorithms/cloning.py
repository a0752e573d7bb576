"""Behavioral cloning: the policy is taught the actions of a recording."""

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
from rollick.learn.data.demonstrations import demonstrations
from rollick.learn.data.tree import as_tensors, take
from rollick.learn.learner import FINAL_LEARNING_RATE, LearnerContext, scheduled
from rollick.nn.distribution import Distribution
from rollick.nn.heads import ClippedGaussian
from rollick.nn.policy import Policy

TAG = "Losses/Pretraining Loss"
DEFAULT_EPOCHS = 3
_SAMPLE_STEPS, _LEAST_DEVIATION = 2048, 0.01


def cloning_errors(policy: Policy, rows: Rows[Tensor], noise: Tensor) -> Tensor:
    """(n,): the squared error of a sampled action in the game's units, plus the cross-entropy.

    Both are means, over continuous actions and over branches. Memory starts at zero.
    """
    distribution, parts = _distribution(policy, rows), []
    if policy.continuous:
        sampled = policy.continuous.scale(distribution.sample_continuous(noise))
        parts.append((sampled - rows.action.continuous).square().mean(1))
    if policy.discrete:
        parts.append(-torch.cat(distribution.chosen(rows.action.discrete), 1).mean(1))
    return torch.stack(parts).sum(0)


def _distribution(policy: Policy, rows: Rows[Tensor]) -> Distribution:
    memory = rows.memory[:: policy.design.network.sequence_length]
    return policy.forward(rows.observations, rows.allowed, memory)[0]


class Cloning:
    def __init__(self, policy: Policy, settings: BehaviorSettings, context: LearnerContext) -> None:
        assert settings.behavioral_cloning
        self._policy, self._settings, self._rng = policy, settings.behavioral_cloning, context.rng
        self._device, self._length = context.device, settings.network_settings.sequence_length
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
        epochs = [self.epoch(self.buffer.starts()) for _ in range(s.num_epoch or DEFAULT_EPOCHS)]
        limit = (
            max(1, s.samples_per_update // (epochs[0].shape[1] * self._length))
            if s.samples_per_update
            else None
        )
        return [partial(self.step, rate, starts) for epoch in epochs for starts in epoch[:limit]]

    def epoch(self, starts: Ints) -> Ints:
        """(batches, sequences) of these, shuffled."""
        size = min(max(1, self._batch_size // self._length), len(starts))
        return self._rng.permutation(starts)[: len(starts) // size * size].reshape(-1, size)

    def step(self, rate: float, starts: Ints) -> None:
        now, _, real = self.buffer.span(starts)
        rows: Rows[Array] = take(self.buffer.columns, now)
        noise = self._rng.standard_normal(rows.action.continuous.shape, np.float32)
        self.optimizer.step(rate, real, rows, noise)

    @torch.no_grad()
    def errors(self, starts: Ints) -> Array:
        """(steps,) of the likeliest actions, in a sample of these sequences."""
        if not len(starts):
            return np.empty(0)
        rows, real = self._sample(starts)
        errors = cloning_errors(self._policy, rows, torch.zeros_like(rows.action.continuous))
        return errors[real].numpy(force=True)

    def fit_normalizer(self) -> None:
        """For a policy that sees no game."""
        steps = self.buffer.span(self.buffer.starts())
        seen, rows = as_tensors(
            (self.buffer.columns.observations, steps.now[steps.real]), self._device
        )
        self._policy.normalizer.update(seen, rows)

    @torch.no_grad()
    def fit_deviation(self, starts: Ints) -> None:
        """Make the policy's noise as large as its errors. Descent would take far longer."""
        if isinstance(head := self._policy.continuous, ClippedGaussian):
            rows, real = self._sample(starts)
            misses = head.scale(_distribution(self._policy, rows).mean) - rows.action.continuous
            deviation = misses[real].square().mean(0).sqrt().clamp(min=_LEAST_DEVIATION)
            head.log_deviation.copy_((head.LIMIT * deviation).log())

    def _sample(self, starts: Ints) -> tuple[Rows[Tensor], Tensor]:
        now, _, real = self.buffer.span(starts[:: -(-len(starts) * self._length // _SAMPLE_STEPS)])
        rows, flags = as_tensors((take(self.buffer.columns, now), real), self._device)
        return rows, flags

    def _loss(self, shares: Tensor, rows: Rows[Tensor], noise: Tensor) -> Loss:
        error = mean(cloning_errors(self._policy, rows, noise), shares)
        return Loss(error, {TAG: error})
