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

from rollick.config.sections.behavior import BehaviorSettings
from rollick.core.errors import ConfigError
from rollick.core.specs import BehaviorSpec
from rollick.core.statistics import Statistic
from rollick.core.steps import Floats
from rollick.learn.actor_critic import ActorCritic
from rollick.learn.compute.averaging import Averaging
from rollick.learn.compute.optimizer import Loss, Optimizer, mean
from rollick.learn.data.batches import TrajectoryBatch, no_floats
from rollick.learn.data.buffers import SequenceBuffer
from rollick.learn.data.tree import as_arrays, as_tensors, put, row_bytes, take
from rollick.learn.imitation.cloning import Demonstration, imitation_loss
from rollick.learn.learner import LearnerContext
from rollick.learn.recipe import OffPolicyRecipe
from rollick.learn.rewards.exploration import Exploration
from rollick.learn.rewards.return_scale import ReturnScale
from rollick.learn.sac import entropies
from rollick.nn.distribution import Distribution
from rollick.nn.layers import join
from rollick.nn.twin_critic import TwinCritic

T = TypeVar("T")

MAX_REPLAY_BYTES = 200 * 10**6
CRITIC_WARM_UP_ROUNDS = 300
"""A trained actor waits this long for a critic that starts from nothing."""
TEMPERATURE_SPEED = 10
"""Adam moves a weight by about the learning rate, which is too slow for a logarithm."""


class Transitions(NamedTuple, Generic[T]):
    """Steps, each with what followed it.

    Attributes:
        action: (n, size) in the game's units.
        rewards: (n, return_steps), and zero past the end of its trajectory.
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


class OffPolicy(ActorCritic[OffPolicyRecipe]):
    """The learner that replays its past steps, for vector sensors and continuous actions."""

    _scale: ReturnScale
    _exploration: Exploration

    def __init__(
        self,
        spec: BehaviorSpec,
        recipe: OffPolicyRecipe,
        settings: BehaviorSettings,
        context: LearnerContext,
    ) -> None:
        if not (recipe.tanh and recipe.largest_return and recipe.pretraining_batches):
            raise ConfigError(
                "Its recipe needs `tanh`, `largest_return` and `pretraining_batches`."
            )
        super().__init__(spec, recipe, settings, context)
        self._warm_up_left = 0
        self._size, width = spec.actions.continuous, self.policy.design.network.hidden_units
        inputs = sum(math.prod(sensor.shape) for sensor in spec.sensors) + self._size
        self._critic = TwinCritic(inputs, width)
        self._target = copy.deepcopy(self._critic).requires_grad_(False)
        first = torch.tensor([math.log(recipe.first_temperature) / TEMPERATURE_SPEED])
        self._temperature = nn.ParameterDict({"log": first})
        actor = self._with_actor(temperature=self._temperature)
        critic = nn.ModuleDict({"q": self._critic, "q_target": self._target})
        critic["return_scale"] = self._scale
        self._actor_optimizer = Optimizer("actor", self._actor_loss, actor)
        self._critic_optimizer = Optimizer("critic", self._critic_loss, critic.to(self._device))
        self.optimizers = [self._actor_optimizer, self._critic_optimizer, *self._side_optimizers()]
        self._target_averaging = Averaging(self._target, self._critic)

        columns = Transitions(
            observations=tuple(no_floats(*sensor.shape) for sensor in spec.sensors),
            action=no_floats(self._size),
            rewards=no_floats(recipe.return_steps),
            steps=no_floats(),
            goes_on=no_floats(),
            outcome=np.empty(0, np.int64),
        )
        rows = min(recipe.buffer_size, MAX_REPLAY_BYTES // row_bytes(columns))
        self.replay = self._replay = SequenceBuffer(columns, rows, 1, ram=context.ram)

    @property
    def state_attributes(self) -> list[str]:
        return [*super().state_attributes, "_warm_up_left"]

    @property
    def steps_wanted(self) -> int:
        least = max(self.recipe.steps_per_update, self.recipe.steps_per_round)
        missing = self.recipe.warm_up_steps - len(self._replay)
        return max(0, math.ceil(least - self.steps_unused), missing)

    def warm_up_critic(self, is_clone: bool) -> None:
        self._warm_up_left = CRITIC_WARM_UP_ROUNDS

    @torch.no_grad()
    def add_batch(self, batch: TrajectoryBatch) -> list[Statistic]:
        rows, ends = batch.rows, np.repeat(batch.ends, batch.lengths + 1)
        now, reward = np.arange(len(ends)), rows.reward + rows.group_reward
        ahead = now[:, None] + np.arange(1, self.recipe.return_steps + 1)
        rewards = np.where(ahead <= ends[:, None], reward[np.minimum(ahead, ends[:, None])], 0)
        then, places = np.minimum(now + self.recipe.return_steps, ends), self._replay.place(batch)
        followed = (rewards, then - now, ~rows.terminal[then], places[then])
        action = np.tanh(rows.action.continuous)
        put(self._replay.columns, places, Transitions(rows.observations, action, *followed))
        self._observe_inputs(*as_tensors((rows.observations, batch.is_step), self._device))
        self._observe_rewards(batch, rewards[:, 0])
        self.steps_unused += batch.steps
        return []

    def update(self, step: int) -> Iterator[float]:
        recipe, size = self.recipe, self.recipe.batch_size
        rounds, self.steps_unused = divmod(self.steps_unused, recipe.steps_per_round)
        self._prepare_actor(step)
        rate = self._learning_rate(step)
        real, own = np.ones(size, np.bool_), self.context.replicas.part(size, 1)
        for done in range(1, int(rounds) + 1):
            for _ in range(recipe.critic_batches):
                batch = take(self._replay.columns, self._replay.draw_starts(self._rng, size))
                outcomes = take(self._replay.columns.observations, batch.outcome)
                noise = self._rng.standard_normal((size, self._size), np.float32)
                bonuses = as_arrays(self._exploration.bonus(as_tensors(outcomes, self._device)))
                self._critic_optimizer.step(
                    rate, *take((real, batch, outcomes, noise, bonuses), own)
                )
                self._target_averaging.move(recipe.tau)
            if self._warm_up_left:
                self._warm_up_left -= 1
            else:
                inputs = take((real, batch.observations, noise), own)
                self._actor_optimizer.step(rate, *inputs, *self._demonstrations(step))
                self._update_policy(recipe.steps_per_round, step)
            if done == 1:
                self._exploration.step(real, outcomes)
            yield done / rounds

    def predict_returns(self, batch: TrajectoryBatch) -> Floats | None:
        seen = self.policy.normalizer(as_tensors(batch.rows.observations, self._device))
        action = self._distribution(seen).mean.tanh()
        return (self._value(self._critic, seen, action) * self._scale.unit).numpy(force=True)

    def _distribution(self, seen: list[Tensor]) -> Distribution:
        features = self._actor.backbone.encode(seen)
        return self._actor.distribution(features, features[:, :0])

    def _value(self, critic: TwinCritic, seen: list[Tensor], action: Tensor) -> Tensor:
        """Give values (n,) between the twins' mean and their lower one, which is too timid."""
        one, other = critic.forward(join([*seen, action])).unbind()
        return (one + other - self.recipe.pessimism * (one - other).abs()) / 2

    def _critic_loss(
        self,
        weights: Tensor,
        batch: Transitions[Tensor],
        outcomes: tuple[Tensor, ...],
        noise: Tensor,
        bonuses: Tensor,
    ) -> Loss:
        with torch.no_grad():
            seen, gamma = self.policy.normalizer(outcomes), self._scale.gamma
            action = self._distribution(seen).sample_continuous(noise).tanh()
            discounts = gamma ** torch.arange(self.recipe.return_steps, device=gamma.device)
            left = gamma**batch.steps
            target = self._scale.scaled(batch.rewards) @ discounts + (1 - left) * bonuses
            target += left * batch.goes_on * self._value(self._target, seen, action)
        estimates = self._critic(join([*self.policy.normalizer(batch.observations), batch.action]))
        error = mean((estimates - target).square().sum(0), weights)
        value = mean(target, weights) * self._scale.unit
        return Loss(error, {"Losses/Value Loss": error, "Policy/Extrinsic Value Estimate": value})

    def _actor_loss(
        self,
        weights: Tensor,
        observations: tuple[Tensor, ...],
        noise: Tensor,
        *shown: Demonstration[Tensor],
    ) -> Loss:
        seen = self.policy.normalizer(observations)
        distribution = self._distribution(seen)
        sampled = distribution.sample_continuous(noise)
        entropy = mean(entropies(distribution, sampled, noise), weights)
        value = mean(self._value(self._critic, seen, sampled.tanh()), weights)
        log_temperature = TEMPERATURE_SPEED * self._temperature["log"].sum()
        policy_loss = -(value + log_temperature.detach().exp() * entropy)
        wanted = self._size * math.log(self.recipe.target_noise * math.sqrt(math.tau * math.e))
        total = policy_loss + log_temperature * (entropy.detach() - wanted)
        for demonstration in shown:
            total = total + imitation_loss(self._actor, demonstration)
        return Loss(total, {"Losses/Policy Loss": policy_loss})
