"""`trainer_type: bc`: behavioral cloning (Pomerleau, 1991) alone, with no game running."""

from collections.abc import Iterator

import torch

from rollick.config.sections.behavior import BehaviorSettings
from rollick.core.specs import BehaviorSpec
from rollick.core.statistics import Statistic
from rollick.core.steps import Array, Ints
from rollick.learn.context import LearnerContext
from rollick.learn.data.batches import Rows, TrajectoryBatch, no_rows
from rollick.learn.data.buffers import SequenceBuffer
from rollick.learn.data.demonstrations import shuffled_batches, split_held_out
from rollick.learn.data.tree import as_tensors, take
from rollick.learn.imitation.cloning import Cloning, cloning_errors, distribution_for
from rollick.learn.learner import FINAL_LEARNING_RATE, Learner, Pacing, scheduled

LOSSES = {"Loss": "Losses/Training Loss", "Held-out Loss": "Losses/Held-out Loss"}
_BATCHES_PER_UPDATE, _LEAST_DEVIATION = 16, 0.01


class BC(Learner):
    """The learner of recordings alone. They repeat, so `max_steps` counts many passes."""

    def __init__(self, spec: BehaviorSpec, settings: BehaviorSettings, context: LearnerContext):
        super().__init__(spec, settings, context)
        self._settings, self._max_steps = settings.hyperparameters, settings.max_steps
        assert settings.behavioral_cloning
        size, rate = self._settings.batch_size, self._settings.learning_rate
        policy = self.policy.to(context.device)
        self._cloning = Cloning(policy, settings.behavioral_cloning, size, rate, context)
        self.optimizers = [self._cloning.optimizer]
        self._training, self._held_out = split_held_out(self._cloning.buffer)
        # A short run, or one with frequent summaries, needs more and smaller updates.
        shortest = min(settings.max_steps, settings.summary_freq) // _BATCHES_PER_UPDATE
        self._update_steps = max(size, min(shortest, size * _BATCHES_PER_UPDATE))
        length = settings.network_settings.sequence_length
        self._buffer = SequenceBuffer(no_rows(self.policy.design), size, length, grows=True)
        self._sequences = size // length

    @classmethod
    def choose_pacing(cls, settings: BehaviorSettings) -> Pacing:
        return Pacing(settings.time_horizon, lag=0)

    @property
    def steps_wanted(self) -> int:
        return max(0, self._update_steps - int(self.steps_unused))

    def add_batch(self, batch: TrajectoryBatch) -> list[Statistic]:
        seen = (batch.rows.observations, batch.is_step)
        self.policy.normalizer.update(*as_tensors(seen, self.context.device))
        self._buffer.add(batch, batch.rows)
        self.steps_unused += batch.steps
        return []

    def update(self, step: int) -> Iterator[float]:
        s, progress = self._settings, step / self._max_steps
        rate = scheduled(s.learning_rate, FINAL_LEARNING_RATE, s.learning_rate_schedule, progress)
        batches = shuffled_batches(self._buffer.starts(), self._sequences, self.context.rng)
        for done, starts in enumerate(batches, 1):
            self._cloning.step(rate, self._buffer, starts)
            yield done / len(batches)
        self._buffer.clear()
        self.steps_unused = 0
        self._evaluate()

    @torch.no_grad()
    def _evaluate(self) -> None:
        """Chart the cloning errors, and set the policy's noise to the size of its misses."""
        for tag, starts in zip(LOSSES.values(), (self._training, self._held_out), strict=True):
            if len(starts):
                rows, real = self._sample(starts)
                errors = cloning_errors(self.policy, rows, torch.zeros_like(rows.action.continuous))
                self.optimizers[0].chart({tag: errors[real].mean().item()})
        if head := self.policy.continuous:  # Descent is far slower.
            rows, real = self._sample(self._training)
            misses = head.scale(distribution_for(self.policy, rows).mean) - rows.action.continuous
            head.set_deviation(misses[real].square().mean(0).sqrt().clamp(min=_LEAST_DEVIATION))

    def _sample(self, starts: Ints) -> tuple[Rows[torch.Tensor], torch.Tensor]:
        recorded = self._cloning.buffer
        now, _, real = recorded.span(self.context.rng.choice(starts, 2 * self._sequences))
        rows: Rows[Array] = take(recorded.columns, now)
        return as_tensors(rows, self.context.device), as_tensors(real, self.context.device)
