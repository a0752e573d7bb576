"""PPO that learns from its latest few rollouts, as in GePPO (Queeney et al., 2021).

It clips around the actor as it is at the start of an update, and corrects for the older policies
that played with V-trace (Espeholt et al., 2018). For groups, its critic is MA-POCA's.
"""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rollick.config.behavior import BehaviorSettings
from rollick.core.specs import BehaviorSpec
from rollick.core.statistics import Statistic
from rollick.core.steps import Array, Flags, Floats, Ints
from rollick.learn.actor_critic import AutoLearner
from rollick.learn.compute.device_cache import DeviceCache
from rollick.learn.compute.optimizer import Loss, Optimizer, mean
from rollick.learn.data.batches import Rows, TrajectoryBatch, merged, no_rows
from rollick.learn.data.recurrent import chunks
from rollick.learn.data.returns import vtrace_advantages
from rollick.learn.data.tree import as_tensors, map_leaves, row_bytes, row_size, take
from rollick.learn.imitation import Demonstration, imitation_loss
from rollick.learn.learner import LearnerContext, Pacing
from rollick.learn.on_policy import LAG, clipped_loss
from rollick.learn.rewards.signals import RewardSignals
from rollick.learn.values.agent import (
    AgentValueEstimator,
    Experience,
    PolicyFeatures,
    ValueEstimator,
)
from rollick.learn.values.group import GroupValueEstimator
from rollick.nn.heads import ClippedGaussian

ROLLOUT_STEPS, ROLLOUTS, BATCH_SIZE, HORIZON = 1024, 4, 256, 16
REUSE, COSTLY_REUSE = 8, 4
"""How often a step is learnt from at an `effort` of 1, and how often with pictures or groups."""
LEARNING_RATE, LAMBDA, EPSILON, BETA, MAX_IMPORTANCE = 6e-4, 0.95, 0.2, 0.02, 2
ADVANTAGE_FLOOR = 0.2
"""Advantages are divided by their spread plus this, or the critic's mere noise would steer."""


class OnPolicy(AutoLearner):
    state_attributes = (*AutoLearner.state_attributes, "_batches", "_rollouts", "_signals")
    gaussian = ClippedGaussian

    def __init__(self, spec: BehaviorSpec, settings: BehaviorSettings, context: LearnerContext):
        super().__init__(spec, settings, context)
        self._length = settings.network_settings.sequence_length
        self._has_pictures = any(sensor.is_picture for sensor in spec.sensors)
        is_costly = self._has_pictures or spec.in_groups
        self._reuse = self._effort * (COSTLY_REUSE if is_costly else REUSE)
        self._signals = RewardSignals(self.policy, settings.reward_signals, context)
        self._estimator = self._build_estimator()
        networks = self._actor_and(critic=self._estimator.network, return_scale=self._scale)
        self.optimizer = Optimizer("main", self._loss, networks)
        learned = [signal.optimizer for signal in self._signals.learned]
        self.optimizers = [self.optimizer, *learned, *self.optimizers]
        self._batches: list[TrajectoryBatch] = []
        self._rollouts: deque[TrajectoryBatch] = deque(maxlen=ROLLOUTS)
        if context.ram:
            step_bytes = row_bytes(no_rows(self.policy.design))
            context.ram.reserve_buffer(ROLLOUTS * ROLLOUT_STEPS, step_bytes, on_policy=True)

    @classmethod
    def choose_pacing(cls, settings: BehaviorSettings) -> Pacing:
        return Pacing(max(HORIZON, settings.network_settings.sequence_length), LAG)

    @property
    def steps_wanted(self) -> int:
        return max(0, ROLLOUT_STEPS - int(self.steps_unused))

    @torch.no_grad()
    def add_batch(self, batch: TrajectoryBatch) -> list[Statistic]:
        rewards = self._signals.on_arrival(*as_tensors((batch.rows, batch.is_step), self._device))
        self._observe(batch, rewards.sum(1).numpy(force=True))
        self._batches.append(batch)
        return self._signals.chart(batch, rewards, {})

    def update(self, step: int) -> Iterator[float]:
        total = max(1, round(self._reuse * self.steps_unused / BATCH_SIZE))
        steps_per_batch = self.steps_unused / total
        self._rollouts.append(merged(self._batches))
        self._batches, self.steps_unused = [], 0
        self._signals.set_extrinsic_gamma(self._scale.gamma)

        self._prepare_actor(step)
        rate, minibatches = self._learning_rate(step, LEARNING_RATE), self._minibatches()
        for done in range(1, total + 1):
            real, batch, outcomes, group = next(minibatches)
            own = self.context.replicas.part(len(real) // self._length, self._length)
            shown = self._demonstrations(step)
            self.optimizer.step(rate, real[own], take(batch, own), group, *shown)
            self._update_policy(steps_per_batch, step)
            if done % ROLLOUTS == 0:
                self._signals.update(real, batch.rows, outcomes)
            if done % (2 * ROLLOUTS) == 0:
                self._exploration.step(real, batch.rows.observations)
            yield done / total

    def predict_returns(self, batch: TrajectoryBatch) -> Floats | None:
        values = self._estimator.values(batch, as_tensors(batch.rows, self._device))
        return self._signals.extrinsic_part(values * self._scale.unit)

    def _build_estimator(self) -> ValueEstimator:
        """Convolutions are too costly to have twice, so with pictures the critic shares them."""
        return AgentValueEstimator(self._actor, self._signals, shared=self._has_pictures)

    def _minibatches(self) -> Iterator[tuple[Array, Experience[Array], Rows[Array], Any]]:
        """Go round the kept rollouts for ever, with the critic's newest advantages each time.

        Yields:
            Which rows are no padding, the rows, their outcomes, and their groups.
        """
        window = merged(self._rollouts).by_slot()
        now, real = window.padded_sequences(self._length)
        cache = DeviceCache(window.rows, self._device)
        rows = as_tensors(cache.columns, self._device)
        log_probs = self._log_probs(cache, now, real)
        log_ratios = (log_probs - window.rows.log_probs).sum(1)
        importance = np.exp(log_ratios.clip(max=math.log(MAX_IMPORTANCE)))
        bonuses = self._exploration(rows.observations).roll(-1)
        size = min(max(1, BATCH_SIZE // self._length), len(now))
        own = self.context.replicas.part(size, self._length)
        while True:
            notes = (*self._estimate(window, rows, importance, bonuses), importance)
            keys = self._estimator.minibatch_keys(now[:, 0])
            order = np.argsort(self._rng.permutation(keys.max() + 1)[keys], kind="stable")
            order = order[: len(order) // size * size]
            shape = (-1, size * self._length)
            batches, flags = now[order].reshape(shape), real[order].reshape(shape)
            groups = self._estimator.group_inputs(cache.columns, batches[:, own])
            for places, is_real, group in zip(batches, flags, groups, strict=True):
                played = cache.take(places)._replace(log_probs=log_probs[places])
                outcomes = cache.take(places + 1) if self._signals.learned else played
                yield is_real, Experience(played, *take(notes, places)), outcomes, group

    @torch.no_grad()
    def _log_probs(self, cache: DeviceCache[Rows[Array]], now: Ints, real: Flags) -> Array:
        """Give each step's log-probabilities (rows, columns) under the actor as it is now."""
        log_probs = np.zeros(cache.columns.log_probs.shape, np.float32)
        for part in chunks(len(now), self._length * row_size(cache.columns), self._device):
            places, is_real = now[part].ravel(), real[part].ravel()
            rows = as_tensors(cache.take(places), self._device)
            memory = rows.memory[:: self._length]
            distribution, _ = self._actor(rows.observations, rows.allowed, memory)
            found = distribution.log_probs(rows.action).numpy(force=True)
            log_probs[places[is_real]] = found[is_real]
        return log_probs

    @torch.no_grad()
    def _estimate(
        self, window: TrajectoryBatch, rows: Rows[Tensor], importance: Array, bonuses: Tensor
    ) -> Any:
        """Give the advantage, the returns, the baselines and the critic's memory of each row."""
        columns = (window.is_step, window.goes_on, importance)
        is_step, goes_on, ratios = as_tensors(columns, self._device)
        traces = ratios.clamp(max=1).where(is_step, 1)
        places = np.arange(len(traces))
        rows, values, baselines, memory, _ = self._estimator.estimate(window, rows, places)
        rewards = self._scale(self._signals.rewards_after(rows))
        rewards[:, 0] += (1 - self._scale.gamma) * bonuses
        discounts = self._signals.discounts(rows.terminal.roll(-1))
        gains = vtrace_advantages(rewards, discounts, values, traces, is_step, goes_on, LAMBDA)

        advantage = (values + gains - baselines).sum(1)
        spread, centre = torch.std_mean(advantage[is_step], correction=0)
        advantage = (advantage - centre) / (spread + ADVANTAGE_FLOOR)
        value = float(values[is_step, 0].mean() * self._scale.unit)
        self.optimizer.chart(
            {f"Policy/{self._signals.names[0].capitalize()} Value Estimate": value}
        )
        estimates = (advantage, values + traces[:, None] * gains, baselines, memory)
        return map_leaves(lambda x: x.numpy(force=True), estimates)

    def _loss(
        self, shares: Tensor, batch: Experience[Tensor], group: Any, *shown: Demonstration[Tensor]
    ) -> Loss:
        rows, epsilon = batch.rows, shares.new_full((), EPSILON)
        seen = self._actor.normalizer(rows.observations)
        features, _ = self._actor.backbone(seen, rows.memory[:: self._length])
        distribution = self._actor.distribution(features, rows.allowed)
        ratios = (distribution.log_probs(rows.action) - rows.log_probs).sum(1, keepdim=True).exp()
        advantage = batch.importance * batch.advantage
        policy_loss = mean(clipped_loss(ratios, advantage, epsilon), shares)
        critic = self._estimator.loss(shares, batch, PolicyFeatures(seen, features), group, epsilon)
        total = policy_loss + critic.total - BETA * mean(distribution.entropy(), shares)
        total += imitation_loss(self._actor, shown)
        return Loss(total, {"Losses/Policy Loss": policy_loss.abs()} | critic.metrics)


class GroupOnPolicy(OnPolicy):
    @classmethod
    def choose_pacing(cls, settings: BehaviorSettings) -> Pacing:
        return super().choose_pacing(settings)._replace(in_groups=True)

    def _build_estimator(self) -> ValueEstimator:
        return GroupValueEstimator(self._actor, self._signals.names)
