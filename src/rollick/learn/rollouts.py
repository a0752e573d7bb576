"""The steps that the on-policy learner keeps, their advantages, and their minibatches."""

import itertools
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rollick.core.state import Stateful
from rollick.core.steps import Array, Flags, Ints
from rollick.learn.compute.device_cache import DeviceCache
from rollick.learn.context import LearnerContext
from rollick.learn.data.batches import (
    Rows,
    TrajectoryBatch,
    merged,
    merged_by_slot,
    no_floats,
    no_rows,
)
from rollick.learn.data.buffers import SequenceBuffer
from rollick.learn.data.ram import WINDOW_OPEN_BYTES
from rollick.learn.data.recurrent import chunks
from rollick.learn.data.returns import advantages
from rollick.learn.data.tree import as_arrays, as_tensors, put, row_bytes, row_size, take
from rollick.learn.recipe import OnPolicyRecipe
from rollick.learn.rewards.signals import RewardSignals
from rollick.learn.values.estimator import Experience, ValueEstimator
from rollick.nn.policy import Policy

logger = logging.getLogger(__name__)


class Minibatch(NamedTuple):
    """The n rows of one gradient step.

    Attributes:
        real: (n,) true for the rows that are not padding.
        outcomes: The row after each, if a learned reward signal needs them.
        group: What the critic needs beside them, for this replica's part of the rows.
    """

    real: Flags
    experience: Experience[Array]
    outcomes: Rows[Array] | None
    group: Any


class Rollouts(Stateful, ABC):
    """A store of recent steps, which serves them with their advantages.

    Attributes:
        new_steps: Those that have come since the last update.
        growth: Rollouts and minibatches are this many times as large as the recipe's first ones.
    """

    def __init__(
        self,
        recipe: OnPolicyRecipe,
        actor: Policy,
        estimator: ValueEstimator,
        signals: RewardSignals,
        shaped: Callable[[Rows[Tensor], Tensor], Tensor],
        context: LearnerContext,
    ) -> None:
        """Start empty. `shaped` turns the signals' rewards into those that the critic learns."""
        self._recipe, self._actor, self._estimator = recipe, actor, estimator
        self._signals, self._shaped, self._context = signals, shaped, context
        self._length, self.new_steps = recipe.network.sequence_length, 0
        self.growth = 1
        self._allocate()

    @property
    def _batch_size(self) -> int:
        return self.growth * self._recipe.batch_size

    @abstractmethod
    def _allocate(self) -> None: ...

    @abstractmethod
    def add(self, batch: TrajectoryBatch, rows: Rows[Tensor], rewards: Tensor) -> dict[str, Tensor]:
        """Keep a batch. Give any estimates (rows, streams) to chart, by the ends of their tags."""

    @abstractmethod
    def begin_update(self) -> tuple[int, Iterator[Minibatch]]:
        """Give how many minibatches an update has, and an iterator over them."""

    @abstractmethod
    def end_update(self) -> Tensor | None:
        """Give the mean value (streams,), if it was estimated in the update and not on arrival."""

    def _epoch(self, starts: Ints) -> Ints:
        """Shuffle the sequences that start at these places, as indices (minibatches, sequences)."""
        keys = self._estimator.minibatch_keys(starts)
        order = np.argsort(self._context.rng.permutation(keys.max() + 1)[keys], kind="stable")
        size = min(max(1, self._batch_size // self._length), len(starts))
        return order[: len(order) // size * size].reshape(-1, size)

    def _group_inputs(self, stored: Rows[Array], now: Ints) -> Iterator[Any]:
        own = self._context.replicas.part(now.shape[1] // self._length, self._length)
        return self._estimator.group_inputs(stored, now[:, own])

    @torch.no_grad()
    def _recentred(self, stored: Rows[Array], now: Ints, real: Flags) -> tuple[Array, Array]:
        """Give the actor's present log-probabilities, and the importance ratios that go with them.

        A clip around the weights that acted would undo the updates that ran since. `now` and `real`
        are (sequences, length), and the results have a row for each real step.
        """
        device, parts = self._context.device, []
        for part in chunks(len(now), self._length * row_size(stored), device):
            rows = as_tensors(take(stored, now[part].ravel()), device)
            memory = rows.memory[:: self._length]
            distribution, _ = self._actor(rows.observations, rows.allowed, memory)
            log_probs = distribution.log_probs(rows.action)
            log_ratios = log_probs - rows.log_probs
            if self._recipe.clips_jointly:
                log_ratios = log_ratios.sum(1, keepdim=True)
            parts.append((log_probs, log_ratios.exp().clamp(max=self._recipe.max_importance)))
        log_probs, importance = as_arrays(tuple(map(torch.cat, zip(*parts, strict=True))))
        return log_probs[real.ravel()], importance[real.ravel()]

    def _standardize(self, advantage: Array, steps: Ints | Flags) -> None:
        values = advantage[steps].astype(np.float64)
        advantage[steps] = (values - values.mean()) / (values.std() + self._recipe.advantage_floor)


class RolloutBuffer(Rollouts):
    """One rollout, with advantages by GAE (Schulman et al., 2016), estimated as steps arrive."""

    state_attributes = ("buffer", "new_steps", "growth")

    def _allocate(self) -> None:
        rows, per_stream = no_rows(self._actor.design), no_floats(len(self._signals.names))
        columns = Experience(
            rows,
            advantage=no_floats(),
            returns=per_stream,
            baselines=per_stream,
            memory=no_floats(self._estimator.memory_size),
            importance=no_floats(1) if self._recipe.clips_jointly else rows.log_probs,
        )
        self.buffer = SequenceBuffer(
            columns, self._recipe.buffer_size, self._length, grows=True, ram=self._context.ram
        )
        if self._recipe.batch_size > self._recipe.buffer_size:
            logger.warning("`batch_size` is above `buffer_size`, so an epoch is one batch.")

    def add(self, batch: TrajectoryBatch, rows: Rows[Tensor], rewards: Tensor) -> dict[str, Tensor]:
        places = self.buffer.place(batch)
        # As in ML-Agents, the padding of a sequence counts towards `buffer_size`.
        self.new_steps += len(batch.sequences(self._length).starts) * self._length
        values, baselines, memory, metrics = self._estimator.estimate(batch, rows, places)
        discounts = self._signals.discounts(rows.terminal.roll(-1))
        is_step = as_tensors(batch.is_step, self._context.device)
        rewards = self._shaped(rows, rewards)
        returns = values + advantages(rewards, discounts, values, is_step, self._recipe.lambd)
        estimates = as_arrays(((returns - baselines).mean(1), returns, baselines, memory))
        put(self.buffer.columns, places, (batch.rows, *estimates, 1))
        return metrics

    def begin_update(self) -> tuple[int, Iterator[Minibatch]]:
        starts, columns = self.buffer.starts(), self.buffer.columns
        now, _, real = self.buffer.span(starts[:, None])
        self._standardize(columns.advantage, now[real])
        if self._context.lags:
            recentred = self._recentred(columns.rows, now, real)
            put((columns.rows.log_probs, columns.importance), now[real], recentred)
        epochs = [self._epoch(starts) for _ in range(max(1, round(self._recipe.reuse)))]
        spans = self.buffer.span(starts[np.concatenate(epochs)])
        cache = DeviceCache(take(columns, slice(len(self.buffer))), self._context.device)
        groups, has_signals = (
            self._group_inputs(cache.columns.rows, spans.now),
            self._signals.learned,
        )
        return len(spans.now), (
            Minibatch(real, cache.take(now), cache.take(then).rows if has_signals else None, group)
            for now, then, real, group in zip(*spans, groups, strict=True)
        )

    def end_update(self) -> None:
        self.buffer.clear()
        self.new_steps = 0


class RolloutWindow(Rollouts):
    """The latest few rollouts, as in GePPO (Queeney et al., 2021).

    Each epoch estimates their advantages anew, and corrects for the older policies that played
    them with V-trace (Espeholt et al., 2018).
    """

    state_attributes = ("_new", "_rollouts", "new_steps", "growth")

    def _allocate(self) -> None:
        self._new: list[TrajectoryBatch] = []
        self._rollouts: list[TrajectoryBatch] = []
        self._mean_values: Tensor | None = None
        step_bytes = row_bytes(no_rows(self._actor.design))
        # Hundreds of agents bring far more steps than a rollout waits for, all at once.
        self._max_steps = max(
            5 * self._recipe.buffer_size // 4, 2 * WINDOW_OPEN_BYTES // step_bytes
        )
        if self._context.ram:
            self._context.ram.reserve_window(self._recipe.buffer_size, self._max_steps, step_bytes)

    def add(self, batch: TrajectoryBatch, rows: Rows[Tensor], rewards: Tensor) -> dict[str, Tensor]:
        self._new.append(batch)
        self.new_steps += batch.steps
        return {}

    def begin_update(self) -> tuple[int, Iterator[Minibatch]]:
        self._rollouts.append(merged(self._new))
        self._new = []
        del self._rollouts[: -max(1, self._recipe.buffer_size // self._recipe.rollout_steps)]
        while self._rollouts[1:] and sum(x.steps for x in self._rollouts) > self._max_steps:
            del self._rollouts[0]
        count = max(1, round(self._recipe.reuse * self.new_steps / self._batch_size))
        return count, itertools.islice(self._minibatches(merged_by_slot(self._rollouts)), count)

    def end_update(self) -> Tensor | None:
        self.new_steps = 0
        return self._mean_values

    def _minibatches(self, window: TrajectoryBatch) -> Iterator[Minibatch]:
        """Go round the window for ever, with the critic's newest advantages each time."""
        sequences, is_real = window.padded_sequences(self._length)
        cache = DeviceCache(window.rows, self._context.device)
        rows = self._estimator.credited(window, as_tensors(cache.columns, self._context.device))
        recentred = self._recentred(cache.columns, sequences, is_real)
        log_probs, importance = (np.ones((len(window.is_step), x.shape[1]), "f") for x in recentred)
        put((log_probs, importance), sequences[is_real], recentred)
        while True:
            estimates = (*self._estimate(window, rows, importance), importance)
            order = self._epoch(sequences[:, 0])
            batches = sequences[order].reshape(len(order), -1)
            flags = is_real[order].reshape(len(order), -1)
            groups = self._group_inputs(cache.columns, batches)
            for now, real, group in zip(batches, flags, groups, strict=True):
                played = cache.take(now)._replace(log_probs=log_probs[now])
                outcomes = cache.take(now + 1) if self._signals.learned else None
                yield Minibatch(real, Experience(played, *take(estimates, now)), outcomes, group)

    @torch.no_grad()
    def _estimate(self, window: TrajectoryBatch, rows: Rows[Tensor], importance: Array) -> Any:
        """Give the advantage, the returns, the baselines and the critic's memory of each row."""
        columns = (window.is_step, window.goes_on, importance.prod(1).clip(max=1))
        is_step, goes_on, traces = as_tensors(columns, self._context.device)
        values, baselines, memory, _ = self._estimator.estimate(
            window, rows, np.arange(len(traces))
        )
        self._mean_values = values[is_step].mean(0)
        rewards = self._shaped(rows, self._signals.rewards_after(rows))
        discounts, lambd = self._signals.discounts(rows.terminal.roll(-1)), self._recipe.lambd
        gains = advantages(rewards, discounts, values, is_step, lambd, traces, goes_on)
        returns = values + traces[:, None] * gains
        estimates = as_arrays(((values + gains - baselines).sum(1), returns, baselines, memory))
        self._standardize(estimates[0], window.is_step)
        return estimates
