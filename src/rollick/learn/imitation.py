"""How `auto` learns from `behavioral_cloning` recordings: at length at first, and then less."""

from typing import Generic, NamedTuple, TypeVar

import numpy as np
from torch import Tensor

from rollick.config.behavior import BehaviorSettings
from rollick.core.steps import Array, Ints
from rollick.learn.cloning import Cloning, cloning_errors
from rollick.learn.data.batches import Rows
from rollick.learn.data.tree import take
from rollick.learn.learner import LearnerContext
from rollick.nn.policy import Policy

T = TypeVar("T")

BATCH_SIZE, PRETRAINING_BATCHES, PRETRAINING_RATE = 128, 500, 1e-3
FADE_STEPS, LAST_WEIGHT = 100_000, 0.01


class Demonstration(NamedTuple, Generic[T]):
    """Recorded rows, the noise for sampling their actions, and their weights (n,) in the loss."""

    rows: Rows[T]
    noise: T
    weights: T


class Imitation:
    """After pretraining, its loss is a term of the policy's own, and wins where rewards are weak.

    With an optimiser to itself, it would only tug as hard as the noise of a critic that has seen
    no reward yet.
    """

    def __init__(self, policy: Policy, settings: BehaviorSettings, context: LearnerContext) -> None:
        assert settings.behavioral_cloning
        self._settings, self._rng = settings.behavioral_cloning, context.rng
        self._cloning = Cloning(policy, settings, context)
        self._sequences = max(2, BATCH_SIZE // settings.network_settings.sequence_length)
        self.optimizer = self._cloning.optimizer

    def pretrain_once(self, step: int) -> bool:
        """Say whether it has done so now."""
        is_due = bool(self._weight(step)) and not self.optimizer.has_stepped
        for _ in range(PRETRAINING_BATCHES * is_due):
            self._cloning.step(PRETRAINING_RATE, self._cloning.buffer, self._draw_starts())
        return is_due

    def draw(self, step: int) -> list[Demonstration[Array]]:
        """Give a batch for `imitation_loss`, or none once the recordings count for nothing."""
        if not (weight := self._weight(step)):
            return []
        now, _, real = self._cloning.buffer.span(self._draw_starts())
        rows = take(self._cloning.buffer.columns, now)
        noise = self._rng.standard_normal(rows.action.continuous.shape, np.float32)
        return [Demonstration(rows, noise, (weight * real / real.sum()).astype(np.float32))]

    def _weight(self, step: int) -> float:
        progress = step / (self._settings.steps or FADE_STEPS)
        return self._settings.strength * LAST_WEIGHT**progress if progress < 1 else 0

    def _draw_starts(self) -> Ints:
        return self._cloning.buffer.draw_starts(self._rng, self._sequences)


def imitation_loss(policy: Policy, shown: tuple[Demonstration[Tensor], ...]) -> Tensor | int:
    return sum(cloning_errors(policy, rows, noise) @ weights for rows, noise, weights in shown)
