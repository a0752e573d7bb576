"""Proximal policy optimisation (Schulman et al., 2017), with GAE (Schulman et al., 2016).

It departs from the paper as ML-Agents does, whose configurations are tuned for that: each column
of an action is clipped by itself, and each reward signal has a value head of its own. Steps that
were played with older weights are handled by decoupled PPO (Hilton et al., 2022). Two
guards are its own: `collapse_loss`, and the `PolicyDamping` for a policy that is already good.
"""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rollick.config.behavior import BehaviorSettings
from rollick.config.hyperparameters import OnPolicySettings, PPOSettings
from rollick.core.specs import BehaviorSpec
from rollick.core.statistics import Statistic
from rollick.core.steps import Array, Floats, Ints
from rollick.learn.cloning import Cloning
from rollick.learn.compute.device_cache import DeviceCache
from rollick.learn.compute.optimizer import Loss, Optimizer, mean, undone_on_failure
from rollick.learn.data.batches import TrajectoryBatch, no_floats, no_rows
from rollick.learn.data.buffers import SequenceBuffer
from rollick.learn.data.recurrent import chunks
from rollick.learn.data.returns import lambda_returns
from rollick.learn.data.tree import as_tensors, put, row_size, take
from rollick.learn.guards import PolicyDamping
from rollick.learn.learner import FINAL_LEARNING_RATE, Learner, LearnerContext, Pacing, scheduled
from rollick.learn.rewards.signals import RewardSignals
from rollick.learn.values.agent import (
    AgentValueEstimator,
    Experience,
    PolicyFeatures,
    ValueEstimator,
)

logger = logging.getLogger(__name__)

FINAL_EPSILON, FINAL_BETA = 0.1, 1e-5
MAX_IMPORTANCE = 4
MAX_PROBABILITY_DROP = 0.5
LAG = 0.875
"""While an update runs, the game plays this many times as many steps as it learns from."""


def clipped_loss(ratios: Tensor, advantage: Tensor, epsilon: Tensor) -> Tensor:
    """(n, columns) from (n, columns) and (n,). Each column of an action is clipped by itself."""
    gain = advantage[:, None]
    free, clipped = ratios * gain, ratios.detach().clamp(-epsilon + 1, epsilon + 1) * gain
    return -torch.where(free <= clipped, free, clipped)  # Far cheaper backwards than `minimum`.


def collapse_loss(log_probs: Tensor, old_log_probs: Tensor) -> Tensor:
    """Pull back each discrete choice (n, branches) that has lost too much of its probability.

    The clip stops pushing a choice down, but Adam's momentum carries on. Once a task is solved,
    the standardised advantages are only the critic's errors, and so one update can take a right
    choice from certain to impossible. It is then never tried again, and cannot be learnt back.
    """
    least = (old_log_probs.exp() - MAX_PROBABILITY_DROP).relu().log()
    return (least - log_probs).relu()


class PPO(Learner):
    state_attributes = ("_rng", "_buffer", "_estimator", "_signals", "_damping", "steps_unused")

    def __init__(self, spec: BehaviorSpec, settings: BehaviorSettings, context: LearnerContext):
        super().__init__(spec, settings, context)
        assert isinstance(settings.hyperparameters, OnPolicySettings)
        self._settings, self._max_steps = settings.hyperparameters, settings.max_steps
        policy, self._rng = self.policy, context.rng
        self._length = settings.network_settings.sequence_length
        self._signals = RewardSignals(policy, settings.reward_signals, context)
        self._estimator = self._build_estimator()
        networks = nn.ModuleDict({"policy": policy, "critic": self._estimator.network})
        self.optimizer = Optimizer("main", self._loss, networks.to(context.device))
        self._damping = PolicyDamping(policy, self._estimator.network)
        self._cloning = Cloning.beside(policy, settings, context)
        others = filter(None, [*self._signals.learned, self._cloning])
        self.optimizers = [self.optimizer, *(other.optimizer for other in others)]

        per_stream = no_floats(len(self._signals.names))
        notes = (no_floats(), per_stream, per_stream, no_floats(self._estimator.memory_size))
        rows = no_rows(policy.design)
        columns = Experience(rows, *notes, rows.log_probs)
        self._buffer = SequenceBuffer(
            columns, self._settings.buffer_size, self._length, grows=True, ram=context.ram
        )
        if self._settings.batch_size > self._settings.buffer_size:
            logger.warning("`batch_size` is above `buffer_size`, so an epoch is one batch.")

    @classmethod
    def choose_pacing(cls, settings: BehaviorSettings) -> Pacing:
        return Pacing(settings.time_horizon, LAG)

    @property
    def steps_wanted(self) -> int:
        return max(0, self._settings.buffer_size + 1 - int(self.steps_unused))

    @torch.no_grad()
    def add_batch(self, batch: TrajectoryBatch) -> list[Statistic]:
        places = self._buffer.place(batch)
        # As in ML-Agents, the padding of a sequence counts towards `buffer_size`.
        self.steps_unused += len(batch.sequences(self._length).starts) * self._length

        rows, is_step = as_tensors((batch.rows, batch.is_step), self.context.device)
        self.policy.normalizer.update(rows.observations, is_step)
        rows, values, baselines, memory, metrics = self._estimator.estimate(batch, rows, places)
        rewards = self._signals.on_arrival(rows, is_step)
        discounts = self._signals.discounts(rows.terminal.roll(-1))
        returns = lambda_returns(rewards, discounts, values, is_step, self._settings.lambd)
        notes = ((returns - baselines).mean(1), returns, baselines, memory)
        put(self._buffer.columns, places, (batch.rows, *(x.numpy(force=True) for x in notes), 1))
        return self._signals.chart(batch, rewards, metrics)

    def update(self, step: int) -> Iterator[float]:
        # One huge reward is in the returns of many steps, of which not all overflow.
        with undone_on_failure(self.optimizers):
            yield from self._learn(step)
        self._buffer.clear()
        self.steps_unused = 0

    def predict_returns(self, batch: TrajectoryBatch) -> Floats | None:
        rows = as_tensors(batch.rows, self.context.device)
        return self._signals.extrinsic_part(self._estimator.values(batch, rows))

    def _build_estimator(self) -> ValueEstimator:
        assert isinstance(self._settings, PPOSettings)
        return AgentValueEstimator(self.policy, self._signals, self._settings.shared_critic)

    def _learn(self, step: int) -> Iterator[float]:
        rate, epsilon, beta = self._schedule(step / self._max_steps)
        self._damping.begin_update(step / self._max_steps)
        starts, columns = self._buffer.starts(), self._buffer.columns
        everything = self._buffer.span(starts)
        _standardize(columns.advantage, everything.now[everything.real])

        if self.context.lags:
            self._recentre(starts)

        size = min(max(1, self._settings.batch_size // self._length), len(starts))
        used = len(starts) // size * size
        epochs = [self._shuffled(starts)[:used] for _ in range(self._settings.num_epoch)]
        batches = self._buffer.span(np.reshape(epochs, (-1, size)))
        own = self.context.replicas.part(size, self._length)
        cache = DeviceCache(take(columns, slice(len(self._buffer))), self.context.device)
        group_inputs = self._estimator.group_inputs(cache.columns.rows, batches.now[:, own])
        clonings = self._cloning.plan(step) if self._cloning else []
        total = len(batches.now) + len(clonings)
        for done, (now, then, real, group) in enumerate(
            zip(*batches, group_inputs, strict=True), 1
        ):
            batch = cache.take(now[own])
            with self._damping.damped():
                self.optimizer.step(rate, real[own], batch, group, epsilon, beta)
            if self._signals.learned:
                whole = batch if own == slice(None) else cache.take(now)
                self._signals.update(real, whole.rows, cache.take(then).rows)
            yield done / total
        for done, clone in enumerate(clonings, len(batches.now) + 1):
            clone()
            yield done / total

    def _loss(
        self, shares: Tensor, batch: Experience[Tensor], group: Any, epsilon: Tensor, beta: Tensor
    ) -> Loss:
        rows = batch.rows
        seen = self.policy.normalizer(rows.observations)
        features, _ = self.policy.backbone(seen, rows.memory[:: self._length])
        distribution = self.policy.distribution(features, rows.allowed)
        log_probs = distribution.log_probs(rows.action)
        clipped = clipped_loss((log_probs - rows.log_probs).exp(), batch.advantage, epsilon)
        policy_loss = mean(batch.importance * clipped, shares)
        if branches := len(distribution.branches):
            chosen = (log_probs[:, -branches:], rows.log_probs[:, -branches:])
            policy_loss = policy_loss + mean(collapse_loss(*chosen), shares)
        critic = self._estimator.loss(shares, batch, PolicyFeatures(seen, features), group, epsilon)
        total = policy_loss + critic.total - beta * mean(distribution.entropy(), shares)
        return Loss(total, {"Losses/Policy Loss": policy_loss.abs()} | critic.metrics)

    @torch.no_grad()
    def _recentre(self, starts: Ints) -> None:
        """Clip around today's weights, and weigh old steps by how likely they are under those.

        A clip around the weights that acted would undo the update that ran meanwhile.
        """
        columns, device = self._buffer.columns, self.context.device
        for part in chunks(len(starts), self._length * row_size(columns.rows), device):
            now, _, real = self._buffer.span(starts[part])
            rows = as_tensors(take(columns.rows, now), device)
            distribution, _ = self.policy(
                rows.observations, rows.allowed, rows.memory[:: self._length]
            )
            log_probs = distribution.log_probs(rows.action)
            importance = (log_probs - rows.log_probs).exp().clamp(max=MAX_IMPORTANCE)
            fresh = (log_probs.numpy(force=True), importance.numpy(force=True))
            put((columns.rows.log_probs, columns.importance), now[real], take(fresh, real))

    def _shuffled(self, starts: Ints) -> Ints:
        minibatch_keys = self._estimator.minibatch_keys(starts)
        ranks = self._rng.permutation(minibatch_keys.max() + 1)
        return starts[np.argsort(ranks[minibatch_keys], kind="stable")]

    def _schedule(self, progress: float) -> tuple[float, np.float32, np.float32]:
        s = self._settings
        rate = scheduled(s.learning_rate, FINAL_LEARNING_RATE, s.learning_rate_schedule, progress)
        epsilon = scheduled(s.epsilon, FINAL_EPSILON, s.epsilon_schedule, progress)
        beta = scheduled(s.beta, FINAL_BETA, s.beta_schedule, progress)
        metrics = {"Learning Rate": rate, "Epsilon": epsilon, "Beta": beta}
        self.optimizer.chart({f"Policy/{title}": x for title, x in metrics.items()})
        return rate, np.float32(epsilon), np.float32(beta)


def _standardize(column: Array, places: Ints) -> None:
    values = column[places].astype(np.float64)
    column[places] = (values - values.mean()) / (values.std() + 1e-10)
