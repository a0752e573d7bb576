"""Soft actor-critic (Haarnoja et al., 2018), with a value network and its target.

As in ML-Agents, it adds the learned temperature of the later paper (Haarnoja et al., 2019), and
discrete branches by an expectation over their choices (Christodoulou, 2019).
"""

import copy
import itertools
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rollick.config.sections.behavior import BehaviorSettings
from rollick.config.sections.hyperparameters import SACSettings
from rollick.core.specs import ActionSpec, BehaviorSpec
from rollick.core.statistics import Statistic
from rollick.core.steps import Array, Flags, Floats
from rollick.learn.compute.averaging import Averaging
from rollick.learn.compute.device_cache import DeviceCache
from rollick.learn.compute.optimizer import Loss, Optimizer, mean
from rollick.learn.data.batches import Rows, TrajectoryBatch, no_floats, no_rows
from rollick.learn.data.buffers import SequenceBuffer
from rollick.learn.data.recurrent import RecurrentStates, in_chunks
from rollick.learn.data.tree import as_tensors, take
from rollick.learn.imitation.cloning import Cloning
from rollick.learn.learner import FINAL_LEARNING_RATE, Learner, LearnerContext, Pacing, scheduled
from rollick.learn.rewards.signals import RewardSignals
from rollick.nn.backbone import Backbone
from rollick.nn.critic import Critic
from rollick.nn.distribution import Distribution
from rollick.nn.encoders.observations import Encodings
from rollick.nn.heads import TanhGaussian
from rollick.nn.policy import PolicyDesign

T = TypeVar("T")
MIN_BURST_STEPS = 64
"""Taking in a batch has a fixed cost, so updates wait until this many steps have come."""
DELIVERY_STEPS = 16
"""Targets look one step ahead, so no step needs to wait for a long `time_horizon`."""
BRANCH_ENTROPY = 0.2
"""The entropy that a branch is steered to, as a fraction of the most that it can have."""


class ReplayRows(NamedTuple, Generic[T]):
    """Rows, with the value network's memory (n, size)."""

    rows: Rows[T]
    memory: T


class Temperatures(nn.Module):
    """What entropy is worth: one weight for all continuous actions, and one for each branch."""

    targets: Tensor
    mix: Tensor

    def __init__(self, actions: ActionSpec, initial: float) -> None:
        super().__init__()
        self._actions, branches = actions, len(actions.branches)
        self.logs = nn.Parameter(torch.full((1 + branches,), math.log(initial)))
        targets = [-actions.continuous, *(BRANCH_ENTROPY * math.log(n) for n in actions.branches)]
        mix = [1.0, *(1 / branches for _ in actions.branches)]
        self.register_buffer("targets", torch.tensor(targets, dtype=torch.float32), False)
        self.register_buffer("mix", torch.tensor(mix), False)

    def loss(self, entropies: Tensor) -> Tensor:
        """Give the loss (n,) that raises each weight while its entropy is below the target."""
        return (entropies.detach() - self.targets) @ (self.logs * self.mix)

    def metrics(self) -> dict[str, Tensor]:
        weights = self.logs.detach().exp()
        kinds = {"Continuous": weights[: bool(self._actions.continuous)], "Discrete": weights[1:]}
        return {f"Policy/{kind} Entropy Coeff": x.mean() for kind, x in kinds.items() if len(x)}


def entropies(distribution: Distribution, sampled: Tensor, noise: Tensor) -> Tensor:
    """Give (n, 1 + branches): -log π of the squashed continuous sample, then each branch's."""
    log_slope = 2 * (math.log(2) - sampled - functional.softplus(-2 * sampled))
    continuous = (log_slope - distribution.log_density(noise)).sum(1)
    return torch.stack([continuous, *distribution.branch_entropies()], 1)


class SAC(Learner):
    """`trainer_type: sac`, with ML-Agents' networks and losses."""

    def __init__(self, spec: BehaviorSpec, settings: BehaviorSettings, context: LearnerContext):
        super().__init__(spec, settings, context)
        assert isinstance(settings.hyperparameters, SACSettings)
        policy, network = self.policy, settings.network_settings
        self._settings, self._max_steps = settings.hyperparameters, settings.max_steps
        self._rng, self._device = context.rng, context.device
        self._actions, self._length = spec.actions, network.sequence_length
        sequences = self._settings.batch_size // self._length
        self._own_part = context.replicas.part(sequences, self._length)
        self._signals = RewardSignals(policy, settings.reward_signals, context)

        def critic(inputs: int = 0, outputs: int = 1) -> Critic:
            return Critic(Backbone(spec.sensors, network, inputs), self._signals.names, outputs)

        self.q = [critic(spec.actions.continuous, max(1, spec.actions.choices)) for _ in range(2)]
        self.value = critic()
        self.target = copy.deepcopy(self.value).requires_grad_(False)
        self.temperatures = Temperatures(spec.actions, self._settings.init_entcoef)
        networks = {"policy": self.policy, "q1": self.q[0], "q2": self.q[1], "value": self.value}
        networks |= {"target": self.target, "temperatures": self.temperatures}
        self.optimizer = Optimizer("main", self._loss, nn.ModuleDict(networks).to(self._device))
        self.optimizers = [self.optimizer, *(signal.optimizer for signal in self._signals.learned)]
        self._cloning = None
        if settings.behavioral_cloning:
            sizes = (self._settings.batch_size, self._settings.learning_rate)
            self._cloning = Cloning(policy, settings.behavioral_cloning, *sizes, context)
            self.optimizers.append(self._cloning.optimizer)
        self._target_averaging = Averaging(self.target, self.value)
        self._recurrent = RecurrentStates(self.value.backbone.memory, self._length)
        offsets = list(itertools.accumulate(spec.actions.branches, initial=0))[:-1]
        self._branch_offsets = torch.tensor(offsets, dtype=torch.int64, device=self._device)

        # A run cannot fill more rows than two a step, and a batch needs some to be drawn from.
        capacity = min(self._settings.buffer_size, 2 * settings.max_steps)
        columns = ReplayRows(no_rows(self.policy.design), no_floats(network.memory_size))
        capacity = max(capacity, 2 * self._settings.batch_size)
        self._buffer = SequenceBuffer(columns, capacity, self._length, ram=context.ram)
        self._buffer.on_loaded = self._count_saved_steps
        self.replay = self._buffer if self._settings.save_replay_buffer else None
        self.steps_unused = -self._settings.buffer_init_steps
        self._steps_unused_by_signals = 0.0

    @classmethod
    def policy_design(cls, spec: BehaviorSpec, settings: BehaviorSettings) -> PolicyDesign:
        return PolicyDesign(spec, settings.network_settings, TanhGaussian)

    @classmethod
    def choose_pacing(cls, settings: BehaviorSettings) -> Pacing:
        length = settings.network_settings.sequence_length
        return Pacing(min(settings.time_horizon, length * -(-DELIVERY_STEPS // length)), lag=1)

    @property
    def state_attributes(self) -> list[str]:
        names = ["_rng", "_recurrent", "_signals"]
        # Without its replay, a resumed run has to gather `buffer_init_steps` again.
        if self._settings.save_replay_buffer:
            names += ["steps_unused", "_steps_unused_by_signals"]
        return names

    @property
    def steps_wanted(self) -> int:
        burst = max(MIN_BURST_STEPS, self._settings.steps_per_update)
        missing = self._settings.batch_size - len(self._buffer)
        return max(0, missing, math.ceil(burst - self.steps_unused))

    @torch.no_grad()
    def add_batch(self, batch: TrajectoryBatch) -> list[Statistic]:
        rows, is_step = as_tensors((batch.rows, batch.is_step), self._device)
        self.policy.normalizer.update(rows.observations, is_step)
        features, memory = self._recurrent(in_chunks(self._encode, rows.observations), batch)
        places = self._buffer.add(batch, (batch.rows, memory.numpy(force=True)))
        self._cache.refresh(places)
        self.steps_unused += batch.steps
        rewards, values = self._signals.on_arrival(rows, is_step), self.value.heads(features)
        return self._signals.chart(batch, rewards, {"Value": values})

    def update(self, step: int) -> Iterator[float]:
        s, progress = self._settings, step / self._max_steps
        rate = scheduled(s.learning_rate, FINAL_LEARNING_RATE, s.learning_rate_schedule, progress)
        self.optimizer.chart({"Policy/Learning Rate": rate})
        count, self.steps_unused = divmod(self.steps_unused, s.steps_per_update)
        for done in range(1, int(count) + 1):
            real, batch, outcomes = self._draw()
            noise = self._rng.standard_normal((len(real), self._actions.continuous), np.float32)
            self.optimizer.step(rate, *take((real, batch, outcomes, noise), self._own_part))
            self._target_averaging.move(s.tau)
            if self._cloning:
                for clone in self._cloning.plan(step):
                    clone()
            if self._signals.learned:
                self._update_signals()
            yield done / count

    def predict_returns(self, batch: TrajectoryBatch) -> Floats | None:
        embeddings = in_chunks(self._encode, as_tensors(batch.rows.observations, self._device))
        features, _ = RecurrentStates(self.value.backbone.memory, self._length)(embeddings, batch)
        return self._signals.extrinsic_part(self.value.heads(features))

    def _count_saved_steps(self) -> None:
        """Count a saved replay towards `buffer_init_steps`, though no updates are owed for it."""
        self.steps_unused = min(0, self._buffer.steps_added - self._settings.buffer_init_steps)

    def _update_signals(self) -> None:
        self._steps_unused_by_signals += self._settings.steps_per_update
        while self._steps_unused_by_signals >= self._settings.reward_signal_steps_per_update:
            self._steps_unused_by_signals -= self._settings.reward_signal_steps_per_update
            real, batch, outcomes = self._draw()
            self._signals.update(real, batch.rows, outcomes)

    @cached_property
    def _cache(self) -> DeviceCache[ReplayRows[Array]]:
        """The replay on the learner's device. It is made late, after any saved one was read."""
        return DeviceCache(self._buffer.columns, self._device)

    def _draw(self) -> tuple[Flags, ReplayRows[Array], Rows[Array]]:
        buffer, sequences = self._buffer, self._settings.batch_size // self._length
        now, then, real = buffer.span(buffer.draw_starts(self._rng, sequences))
        return real, self._cache.take(now), self._cache.take(then).rows

    def _loss(
        self, weights: Tensor, batch: ReplayRows[Tensor], then: Rows[Tensor], noise: Tensor
    ) -> Loss:
        now, starts = batch.rows, slice(None, None, self._length)
        seen = self.policy.normalizer(now.observations)
        features, _ = self.policy.backbone(seen, now.memory[starts])
        distribution = self.policy.distribution(features, now.allowed)
        sampled = distribution.sample_continuous(noise)
        entropy = entropies(distribution, sampled, noise)
        bonuses = entropy * self.temperatures.logs.detach().exp()

        embeddings = self.value.backbone.encode(seen)
        values = self.value.heads(
            self.value.backbone.run_memory(embeddings, batch.memory[starts])[0]
        )
        with torch.no_grad():
            _, memory = self.value.backbone.run_memory(embeddings[starts], batch.memory[starts])
            ahead = self.target(self.policy.normalizer(then.observations), memory)
            q_target = self._signals.rewards(now, then)
            q_target += self._signals.discounts(then.terminal) * ahead

        q_losses, expected = [], []
        for critic in self.q:
            encoded = critic.backbone.observation_encoder(seen)
            taken = self._q(critic, encoded, now.action.continuous.tanh())
            q_losses.append(0.5 * mean((q_target - self._chosen(taken, now)).square(), weights))
            with _frozen(critic):
                fresh = self._q(critic, encoded.detach(), sampled.tanh())
            expected.append(_expectation(fresh, distribution))

        branches = len(self._actions.branches)
        soft_value = torch.minimum(*expected) / max(1, branches)
        soft_value = soft_value + (bonuses @ self.temperatures.mix)[:, None]
        value_loss = 0.5 * mean((values - soft_value.detach()).square(), weights)
        kinds = bool(self._actions.continuous) + bool(branches)  # Q counts once for each.
        policy_loss = -mean(kinds * expected[0].mean(1) + bonuses.sum(1), weights)

        losses = {"Policy": policy_loss, "Value": value_loss, "Q1": q_losses[0], "Q2": q_losses[1]}
        total = sum(losses.values(), mean(self.temperatures.loss(entropy), weights))
        metrics = {f"Losses/{title} Loss": loss for title, loss in losses.items()}
        return Loss(total, metrics | self.temperatures.metrics())

    def _q(self, critic: Critic, encoded: Encodings[Tensor], continuous: Tensor) -> Tensor:
        """Give Q values (n, streams, choices), or (n, streams, 1). Memory starts at zero."""
        blank = continuous.new_zeros(len(continuous) // self._length, critic.backbone.memory_size)
        features, _ = critic.backbone.run_memory(
            critic.backbone.run_trunk(encoded, continuous), blank
        )
        return critic.heads.forward(features).view(len(features), len(self._signals.names), -1)

    def _chosen(self, q: Tensor, rows: Rows[Tensor]) -> Tensor:
        """Give the Q values (n, streams) of the choices that were made, averaged over branches."""
        if not self._actions.branches:
            return q.squeeze(2)
        choices = rows.action.discrete + self._branch_offsets
        return q.gather(2, choices[:, None].expand(-1, q.shape[1], -1)).mean(2)

    def _encode(self, observations: tuple[Tensor, ...]) -> Tensor:
        return self.value.backbone.encode(self.policy.normalizer(observations))


def _expectation(q: Tensor, distribution: Distribution) -> Tensor:
    """Give the Q value (n, streams) that the policy can expect, summed over its branches."""
    if not distribution.branches:
        return q.squeeze(2)
    return (q * torch.cat(distribution.branches, 1).exp()[:, None]).sum(2)


@contextmanager
def _frozen(network: nn.Module) -> Iterator[None]:
    """Let gradients pass through a network within the block, and leave its weights alone."""
    network.requires_grad_(False)
    try:
        yield
    finally:
        network.requires_grad_(True)
