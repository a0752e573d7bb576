"""Soft actor-critic (Haarnoja et al., 2018), made to learn from few steps.

Its critics have layer norm, as in RLPD (Ball et al., 2023), and learn from returns of several
steps. Entropy only keeps the policy's noise at a set size, and is no part of the critics' target.
"""

import copy
import math
from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from rollick.config.behavior import BehaviorSettings
from rollick.core.specs import BehaviorSpec
from rollick.core.statistics import Statistic
from rollick.core.steps import Array, Floats
from rollick.learn.actor_critic import AutoLearner
from rollick.learn.compute.averaging import Averaging
from rollick.learn.compute.optimizer import Loss, Optimizer, mean
from rollick.learn.data.batches import TrajectoryBatch, no_floats
from rollick.learn.data.buffers import SequenceBuffer
from rollick.learn.data.tree import as_tensors, put, row_bytes, take
from rollick.learn.imitation import Demonstration, imitation_loss
from rollick.learn.learner import LearnerContext, Pacing
from rollick.learn.sac import entropies
from rollick.nn.distribution import Distribution
from rollick.nn.heads import TanhGaussian
from rollick.nn.layers import join
from rollick.nn.twin_critic import TwinCritic

T = TypeVar("T")

RETURN_STEPS, HORIZON, BATCH_SIZE = 3, 8, 128
LEARNING_RATE, TAU, PESSIMISM = 1e-3, 0.02, 0.5
STEPS_PER_ROUND, CRITIC_BATCHES = 16, 2
"""At an `effort` of 1, so many game steps earn a round: some critic batches, and one actor's."""
WARM_UP_STEPS, STEPS_PER_UPDATE = 500, 64
MAX_REPLAY_ROWS, MAX_REPLAY_BYTES = 250_000, 200 * 10**6
TARGET_NOISE, FIRST_TEMPERATURE = 0.2, 0.01
TEMPERATURE_SPEED = 10
"""Adam moves a weight by about the learning rate, which is too slow for a logarithm."""


class Transitions(NamedTuple, Generic[T]):
    """Steps, each with what followed it.

    Attributes:
        action: (n, size) in the game's units.
        rewards: (n, RETURN_STEPS), and zero past the end of its trajectory.
        steps: (n,) how many of those are real.
        goes_on: (n,) its episode had not come to an end after them.
        outcome: (n,) the place in the replay of what was seen after them.
    """

    observations: tuple[T, ...]
    action: T
    rewards: T
    steps: T
    goes_on: T
    outcome: T


class OffPolicy(AutoLearner):
    gaussian = TanhGaussian

    def __init__(self, spec: BehaviorSpec, settings: BehaviorSettings, context: LearnerContext):
        super().__init__(spec, settings, context)
        self._size, width = spec.actions.continuous, self.policy.design.network.hidden_units
        inputs = sum(math.prod(sensor.shape) for sensor in spec.sensors) + self._size
        self._critic = TwinCritic(inputs, width)
        self._target = copy.deepcopy(self._critic).requires_grad_(False)
        first = torch.tensor([math.log(FIRST_TEMPERATURE) / TEMPERATURE_SPEED])
        self._temperature = nn.ParameterDict({"log": first})
        actor = self._actor_and(temperature=self._temperature)
        critic = nn.ModuleDict({"q": self._critic, "q_target": self._target})
        critic["return_scale"] = self._scale
        self._actor_optimizer = Optimizer("actor", self._actor_loss, actor)
        self._critic_optimizer = Optimizer("critic", self._critic_loss, critic.to(self._device))
        self.optimizers = [self._actor_optimizer, self._critic_optimizer, *self.optimizers]
        self._target_averaging = Averaging(self._target, self._critic)

        seen = tuple(no_floats(*sensor.shape) for sensor in spec.sensors)
        numbers = (no_floats(self._size), no_floats(RETURN_STEPS), no_floats(), no_floats())
        columns = Transitions(seen, *numbers, np.empty(0, np.int64))
        rows = min(MAX_REPLAY_ROWS, MAX_REPLAY_BYTES // row_bytes(columns))
        self.replay = self._replay = SequenceBuffer(columns, rows, 1, ram=context.ram)

    @classmethod
    def choose_pacing(cls, settings: BehaviorSettings) -> Pacing:
        return Pacing(HORIZON, lag=1)

    @property
    def steps_wanted(self) -> int:
        least = max(STEPS_PER_UPDATE, STEPS_PER_ROUND / self._effort)
        return max(0, math.ceil(least - self.steps_unused), WARM_UP_STEPS - len(self._replay))

    @torch.no_grad()
    def add_batch(self, batch: TrajectoryBatch) -> list[Statistic]:
        rows, ends = batch.rows, np.repeat(batch.ends, batch.lengths + 1)
        now, reward = np.arange(len(ends)), rows.reward + rows.group_reward
        ahead = now[:, None] + np.arange(1, RETURN_STEPS + 1)
        rewards = np.where(ahead <= ends[:, None], reward[np.minimum(ahead, ends[:, None])], 0)
        then, places = np.minimum(now + RETURN_STEPS, ends), self._replay.place(batch)
        followed = (rewards, then - now, ~rows.terminal[then], places[then])
        action = np.tanh(rows.action.continuous)
        put(self._replay.columns, places, Transitions(rows.observations, action, *followed))
        self._observe(batch, rewards[:, 0])
        return []

    def update(self, step: int) -> Iterator[float]:
        steps_per_round = STEPS_PER_ROUND / self._effort
        rounds, self.steps_unused = divmod(self.steps_unused, steps_per_round)
        self._prepare_actor(step)
        rate = self._learning_rate(step, LEARNING_RATE)
        real, own = np.ones(BATCH_SIZE, np.bool_), self.context.replicas.part(BATCH_SIZE, 1)
        for done in range(1, int(rounds) + 1):
            for _ in range(CRITIC_BATCHES):
                batch = take(self._replay.columns, self._replay.draw_starts(self._rng, BATCH_SIZE))
                outcomes = take(self._replay.columns.observations, batch.outcome)
                noise = self._rng.standard_normal((BATCH_SIZE, self._size), np.float32)
                inputs = (real, batch, outcomes, noise, self._bonuses(outcomes))
                self._critic_optimizer.step(rate, *take(inputs, own))
                self._target_averaging.move(TAU)
            shown = self._demonstrations(step)
            self._actor_optimizer.step(rate, *take((real, batch.observations, noise), own), *shown)
            self._update_policy(steps_per_round, step)
            if done == 1:
                self._exploration.step(real, outcomes)
            yield done / rounds

    def predict_returns(self, batch: TrajectoryBatch) -> Floats | None:
        seen = self.policy.normalizer(as_tensors(batch.rows.observations, self._device))
        action = self._distribution(seen).mean.tanh()
        values: Floats = (self._value(self._critic, seen, action) * self._scale.unit).numpy(
            force=True
        )
        return values

    def _bonuses(self, outcomes: tuple[Array, ...]) -> Floats:
        return self._exploration.forward(as_tensors(outcomes, self._device)).numpy(force=True)

    def _distribution(self, seen: list[Tensor]) -> Distribution:
        features = self._actor.backbone.encode(seen)
        return self._actor.distribution(features, features[:, :0])

    def _value(self, critic: TwinCritic, seen: list[Tensor], action: Tensor) -> Tensor:
        """(n,) halfway between the twins' mean and their lower one, which alone is too timid."""
        one, other = critic.forward(join([*seen, action])).unbind()
        return (one + other - PESSIMISM * (one - other).abs()) / 2

    def _critic_loss(
        self,
        shares: Tensor,
        batch: Transitions[Tensor],
        outcomes: tuple[Tensor, ...],
        noise: Tensor,
        bonuses: Tensor,
    ) -> Loss:
        with torch.no_grad():
            seen, gamma = self.policy.normalizer(outcomes), self._scale.gamma
            action = self._distribution(seen).sample_continuous(noise).tanh()
            discounts = gamma ** torch.arange(RETURN_STEPS, device=gamma.device)
            left = gamma**batch.steps
            target = self._scale(batch.rewards) @ discounts + (1 - left) * bonuses
            target += left * batch.goes_on * self._value(self._target, seen, action)
        estimates = self._critic(join([*self.policy.normalizer(batch.observations), batch.action]))
        error = mean((estimates - target).square().sum(0), shares)
        value = mean(target, shares) * self._scale.unit
        return Loss(error, {"Losses/Value Loss": error, "Policy/Extrinsic Value Estimate": value})

    def _actor_loss(
        self,
        shares: Tensor,
        observations: tuple[Tensor, ...],
        noise: Tensor,
        *shown: Demonstration[Tensor],
    ) -> Loss:
        seen = self.policy.normalizer(observations)
        distribution = self._distribution(seen)
        sampled = distribution.sample_continuous(noise)
        entropy = mean(entropies(distribution, sampled, noise), shares)
        value = mean(self._value(self._critic, seen, sampled.tanh()), shares)
        log_temperature = TEMPERATURE_SPEED * self._temperature["log"].sum()
        policy_loss = -(value + log_temperature.detach().exp() * entropy)
        wanted = self._size * math.log(TARGET_NOISE * math.sqrt(math.tau * math.e))
        total = policy_loss + log_temperature * (entropy.detach() - wanted)
        return Loss(total + imitation_loss(self._actor, shown), {"Losses/Policy Loss": policy_loss})
