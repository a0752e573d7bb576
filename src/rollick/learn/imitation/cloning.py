"""Behavioral cloning (Pomerleau, 1991), as a part of any learner that has recordings."""

from collections.abc import Callable
from functools import partial
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from rollick.config.sections.behavior import CloningSettings
from rollick.core.steps import Array, Flags, Ints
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
FADE_STEPS, LAST_WEIGHT = 100_000, 0.01
"""As a term of the actor's loss, recordings fade to this weight: by default over so many steps."""

T = TypeVar("T")


class Demonstration(NamedTuple, Generic[T]):
    """Recorded rows, the noise for sampling their actions, and their weights (n,) in the loss."""

    rows: Rows[T]
    noise: T
    weights: T


def cloning_errors(policy: Policy, rows: Rows[Tensor], noise: Tensor) -> Tensor:
    """Give (n,) the squared error of a sampled action in the game's units, plus the cross-entropy.

    Both are means, over continuous actions and over branches. Memory starts at zero.
    """
    distribution, parts = distribution_for(policy, rows), []
    if policy.continuous:
        sampled = policy.continuous.scale(distribution.sample_continuous(noise))
        parts.append((sampled - rows.action.continuous).square().mean(1))
    if policy.discrete:
        parts.append(-torch.cat(distribution.chosen(rows.action.discrete), 1).mean(1))
    return torch.stack(parts).sum(0)


def imitation_loss(policy: Policy, shown: Demonstration[Tensor]) -> Tensor:
    return cloning_errors(policy, shown.rows, shown.noise) @ shown.weights


def distribution_for(policy: Policy, rows: Rows[Tensor]) -> Distribution:
    memory = rows.memory[:: policy.design.network.sequence_length]
    return policy.forward(rows.observations, rows.allowed, memory)[0]


class Cloning:
    """Recordings, and two ways to learn from them beside rewards.

    In ML-Agents' way, `plan` gives gradient steps of their own. But such steps tug only as hard as
    the noise of a critic that has seen no reward yet. So `auto` calls `pretrain_once`, and then has
    `draw` add a term to the actor's own loss, which wins where rewards are weak.
    """

    def __init__(
        self,
        policy: Policy,
        settings: CloningSettings,
        batch_size: int,
        learning_rate: float,
        context: LearnerContext,
    ) -> None:
        self._policy, self._settings, self._rng = policy, settings, context.rng
        self._length, self._rate = policy.design.network.sequence_length, learning_rate
        self._sequences = max(1, (settings.batch_size or batch_size) // self._length)
        recordings = context.recordings(settings.demo_path)
        self.buffer = demonstrations(recordings, policy.design, self._length)
        self.optimizer = Optimizer("cloning", self._loss, nn.ModuleDict({"policy": policy}))

    def plan(self, step: int) -> list[Callable[[], None]]:
        """Give the gradient steps that follow one of the trainer's updates."""
        s = self._settings
        if 0 < s.steps <= step:
            self.optimizer.chart({TAG: 0})
            return []
        progress = step / s.steps if s.steps else 0
        rate = scheduled(self._rate * s.strength, FINAL_LEARNING_RATE, "linear", progress)
        batches: list[Ints] = []
        for _ in range(s.num_epoch or DEFAULT_EPOCHS):
            epoch = shuffled_batches(self.buffer.starts(), self._sequences, self._rng)
            if s.samples_per_update:
                epoch = epoch[: max(1, s.samples_per_update // (epoch.shape[1] * self._length))]
            batches.extend(epoch)
        return [partial(self.step, rate, self.buffer, starts) for starts in batches]

    def pretrain_once(self, step: int, batches: int) -> bool:
        """Clone for so many batches, unless it has ever done so. Say whether it has now."""
        if self.optimizer.has_stepped or not self._weight(step):
            return False
        for _ in range(batches):
            self.step(self._rate, self.buffer, self._draw_starts())
        return True

    def draw(self, step: int) -> list[Demonstration[Array]]:
        """Give a batch for `imitation_loss`, or none once the recordings count for nothing."""
        if not (weight := self._weight(step)):
            return []
        real, rows, noise = self._minibatch(self.buffer, self._draw_starts())
        return [Demonstration(rows, noise, (weight * real / real.sum()).astype(np.float32))]

    def step(self, rate: float, buffer: SequenceBuffer[Rows[Array]], starts: Ints) -> None:
        self.optimizer.step(rate, *self._minibatch(buffer, starts))

    def _minibatch(
        self, buffer: SequenceBuffer[Rows[Array]], starts: Ints
    ) -> tuple[Flags, Rows[Array], Array]:
        now, _, real = buffer.span(starts)
        rows = take(buffer.columns, now)
        return real, rows, self._rng.standard_normal(rows.action.continuous.shape, np.float32)

    def _draw_starts(self) -> Ints:
        return self.buffer.draw_starts(self._rng, max(2, self._sequences))

    def _weight(self, step: int) -> float:
        progress = step / (self._settings.steps or FADE_STEPS)
        return self._settings.strength * LAST_WEIGHT**progress if progress < 1 else 0

    def _loss(self, weights: Tensor, rows: Rows[Tensor], noise: Tensor) -> Loss:
        error = mean(cloning_errors(self._policy, rows, noise), weights)
        return Loss(error, {TAG: error})
