"""The actor-critic that replays its past steps, for continuous, discrete and hybrid actions.

It learns in rounds. Each draws some trajectories from the replay, and estimates their TD(λ) returns
once. The critic then takes several gradient steps towards those returns, and the actor follows it:

- Continuous actions climb the critic's slope, as in soft actor-critic (Haarnoja et al., 2018).
  Entropy only keeps their noise at a set size, and is no part of the critic's target.
- Each discrete choice has an advantage, which is centred on the prior: a slow average of the actor.
  The actor takes a step of mirror descent from that prior (Tomar et al., 2022).

Older policies chose the replayed actions. So the advantages of their choices are taken out of the
later rewards in a return, which needs no importance weights (Pan and Schölkopf, 2024).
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
from rollick.core.steps import Array, Flags, Floats
from rollick.learn.actor_critic import ActorCritic, layers_of
from rollick.learn.compute.averaging import Averaging
from rollick.learn.compute.capture import Captured
from rollick.learn.compute.optimizer import Loss, Optimizer, mean
from rollick.learn.data.batches import OpponentsBatch, TrajectoryBatch
from rollick.learn.data.replay import Replay, Transitions
from rollick.learn.data.returns import advantages
from rollick.learn.data.tree import as_arrays, as_tensors, take
from rollick.learn.imitation.cloning import Demonstration, imitation_loss
from rollick.learn.learner import LearnerContext
from rollick.learn.recipe import OffPolicyRecipe
from rollick.learn.rewards.exploration import Exploration, RewardRate
from rollick.learn.rewards.return_scale import ReturnScale
from rollick.learn.sac import entropies
from rollick.nn.distribution import Action, Distribution, encode_action
from rollick.nn.layers import join
from rollick.nn.policy import Policy
from rollick.nn.roles import PRIOR
from rollick.nn.twin_critic import TwinCritic

T = TypeVar("T")

CRITIC_WARM_UP_ROUNDS = 75
"""A trained actor waits this long for a critic that starts from nothing."""
MAX_SAVED_ROUNDS = 200
"""Rewards earn rounds, but no more than these are saved up for a time without any."""
TEMPERATURE_SPEED = 10
"""Adam moves a weight by about the learning rate, which is too slow for a logarithm."""


class Estimates(NamedTuple, Generic[T]):
    """What the critic and the prior make of a round's rows, before it has changed either.

    Attributes:
        seen: The observations, normalised.
        features: (n, width) the critic's encoding of them.
        values: (n,) under the prior.
        swerves: (n, size) how far the actor's continuous actions lie beyond both neighbours.
        log_priors: (n, choices).
        advantages: (n, choices). In each branch, their mean under the prior is 0.
        chosen: (n, choices) the choices that were made, one-hot, less their prior probabilities.
            Its product with any advantages gives that of the action, centred.
    """

    seen: tuple[T, ...]
    features: T
    values: T
    swerves: T
    log_priors: T
    advantages: T
    chosen: T


class Prices(NamedTuple, Generic[T]):
    """What a nat is worth to the actor's choices, and a swerve costs. The recipe explains each."""

    kl: T
    entropy: T
    barrier: T
    swerve: T


class OffPolicy(ActorCritic[OffPolicyRecipe]):
    """The learner that `auto` gives most agents."""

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
        self._actions, self._warm_up_left, self._rounds_earned = spec.actions, 0, 0.0
        self._reward_rate = RewardRate()
        self._critic = TwinCritic(self.policy.design, recipe.critics)
        self._prior = copy.deepcopy(self._actor).requires_grad_(False)
        self._prior_averaging = Averaging(self._prior, self._actor)
        first = torch.tensor([math.log(recipe.first_temperature) / TEMPERATURE_SPEED])
        self._temperature = nn.ParameterDict({"log": first})
        actor = self._with_actor(temperature=self._temperature, **{PRIOR: layers_of(self._prior)})
        critic = nn.ModuleDict({"q": self._critic, "return_scale": self._scale}).to(self._device)
        self._actor_optimizer = Optimizer("actor", self._actor_loss, actor)
        self._critic_optimizer = Optimizer("critic", self._critic_loss, critic)
        self.optimizers = [self._actor_optimizer, self._critic_optimizer, *self._side_optimizers()]
        self._estimate = Captured(self._estimates, self._device)
        self.replay = self._replay = Replay(
            self.policy.design, recipe.buffer_size, recipe.horizon, context.ram
        )

    @property
    def state_attributes(self) -> list[str]:
        return [*super().state_attributes, "_warm_up_left", "_rounds_earned", "_reward_rate"]

    @property
    def steps_wanted(self) -> int:
        least = max(self.recipe.steps_per_update, self.recipe.steps_per_round / self.recipe.effort)
        missing = self.recipe.warm_up_steps - len(self._replay)
        return max(0, math.ceil(least - self.steps_unused), missing)

    @property
    def gives_way(self) -> bool:
        """Whether PPO should take over. Led by the bonus alone, its choices find a goal sooner."""
        return bool(self._actions.branches) and self._exploration.dearth > self.recipe.max_dearth

    def warm_up_critic(self, is_clone: bool) -> None:
        self._warm_up_left = CRITIC_WARM_UP_ROUNDS

    @torch.no_grad()
    def add_batch(self, batch: TrajectoryBatch) -> list[Statistic]:
        rewards = self._replay.add_batch(batch)
        if isinstance(batch, OpponentsBatch):  # It pays for no rounds, so `effort` costs the same.
            return []
        self._observe_inputs(*as_tensors((batch.rows.observations, batch.is_step), self._device))
        found = self._observe_rewards(batch, rewards)
        self.steps_unused += batch.steps
        self._rounds_earned += batch.steps / self.recipe.steps_per_round
        self._rounds_earned += found * self.recipe.rounds_per_reward
        self._reward_rate.add(batch.steps, found)
        return []

    def update(self, step: int) -> Iterator[float]:
        steps, rounds = self._take_rounds()
        if self._prepare_actor(step):
            self._prior_averaging.move(1)
        rate = self._learning_rate(step)
        # More rounds on the same steps say less that is new, so each keeps more of what is known.
        novelty = min(1, steps / rounds / self.recipe.steps_per_round)
        prior_rate = self.recipe.prior_rate * math.sqrt(novelty)
        self._critic_optimizer.weight_decay = self.recipe.weight_decay * math.sqrt(novelty)
        # They also pass values back sooner, so a return can do with fewer noisy rewards.
        lambd = self.recipe.lambd * novelty**self.recipe.shortening
        for done in range(rounds):
            for share in self._round(rate, lambd, step, explores=not done):
                yield (done + share) / rounds
            self._warm_up_left = max(0, self._warm_up_left - 1)
            self._prior_averaging.move(prior_rate)
            self._update_policy(steps / rounds, step)

    def predict_returns(self, batch: TrajectoryBatch) -> Floats | None:
        observations, allowed = as_tensors(
            (batch.rows.observations, batch.rows.allowed), self._device
        )
        seen = self.policy.normalizer(observations)
        continuous = _distribution(self._actor, seen, allowed).mean.tanh()
        values, _ = self._critic(self._critic.encode(seen), continuous)
        return (self._cautious(values) * self._scale.unit).numpy(force=True)

    def _take_rounds(self) -> tuple[float, int]:
        """Use up the new steps. Give how many those were, and the rounds that they pay for.

        With few steps or few rewards in the replay, more rounds would only learn those by heart.
        So an effort above 1 grows with the replay, and must also have been earned by rewards.
        """
        effort = min(self.recipe.effort, max(1, len(self._replay) / self.recipe.rows_per_effort))
        steps_per_round = self.recipe.steps_per_round / effort
        allowed, self.steps_unused = divmod(self.steps_unused, steps_per_round)
        rounds = int(min(allowed, max(1, self._rounds_earned)))
        self._rounds_earned = min(self._rounds_earned - rounds, MAX_SAVED_ROUNDS)
        return allowed * steps_per_round, rounds

    def _round(self, rate: float, lambd: float, step: int, explores: bool) -> Iterator[float]:
        """Learn from one draw of trajectories, and yield the share of that which is done."""
        recipe, shape = self.recipe, (self.recipe.critic_batches, self.recipe.batch_size)
        rows, is_step = self._replay.draw(self._rng, math.prod(shape), recipe.recency)
        estimates = self._estimate(rows, is_step, self._noise(len(is_step)))
        returns = as_arrays(self._returns(rows, is_step, estimates, lambd))
        estimates = as_arrays(estimates)
        prices = self._prices(
            *take((estimates.log_priors, estimates.advantages, rows.allowed), is_step), step
        )
        batches = np.resize(self._rng.permutation(np.flatnonzero(is_step)), shape)
        real, own = np.ones(recipe.batch_size, np.bool_), self.context.replicas.part(shape[1], 1)
        for index, batch in enumerate(batches):
            inputs = (estimates.seen, rows.action.continuous, estimates.chosen, returns)
            self._critic_optimizer.step(rate, real[own], *take(inputs, batch[own]))
            if index % recipe.actor_interval == 0 and not self._warm_up_left:
                actor_inputs = take((estimates, rows.allowed), batch[own])
                noise, shown = self._noise(len(batch))[own], self._demonstrations(step)
                self._actor_optimizer.step(rate, real[own], *actor_inputs, noise, prices, *shown)
            yield (index + 1) / len(batches)
        if explores:
            self._exploration.step(real, take(rows.observations, batches[0]))

    def _noise(self, count: int) -> Array:
        return self._rng.standard_normal((count, self._actions.continuous), np.float32)

    def _cautious(self, values: Tensor) -> Tensor:
        """Give values (n,) between the critics' mean and their lowest, which is too timid."""
        return values.mean(0).lerp(values.amin(0), self.recipe.pessimism)

    @torch.no_grad()
    def _estimates(
        self, rows: Transitions[Tensor], is_step: Tensor, noise: Tensor
    ) -> Estimates[Tensor]:
        seen = self.policy.normalizer(rows.observations)
        prior = _distribution(self._prior, seen, rows.allowed)
        features = self._critic.encode(seen)
        values, by_choice = self._critic(features, prior.sample_continuous(noise).tanh())
        none = noise[:, :0]
        branches = zip(
            by_choice.mean(0).split([*self._actions.branches] or [0], 1),
            prior.branches,
            strict=False,
        )
        centred = [x - (x * log_prior.exp()).sum(1, keepdim=True) for x, log_prior in branches]
        log_priors = join([none, *prior.branches])
        one_hots = encode_action(Action(none, rows.action.discrete), self._actions)
        return Estimates(
            seen=tuple(seen),
            features=features,
            values=self._cautious(values),
            swerves=self._swerves(seen, rows.allowed, is_step) if self.recipe.steadiness else none,
            log_priors=log_priors,
            advantages=join([none, *centred]),
            chosen=one_hots - log_priors.exp(),
        )

    def _swerves(self, seen: list[Tensor], allowed: Tensor, is_step: Tensor) -> Tensor:
        now = _distribution(self._actor, seen, allowed).mean.tanh()
        before = torch.where(is_step.roll(1)[:, None], now.roll(1, 0), now)
        after = now.roll(-1, 0)
        return now - now.clamp(before.minimum(after), before.maximum(after))

    def _returns(
        self, rows: Transitions[Array], is_step: Flags, estimates: Estimates[Tensor], lambd: float
    ) -> Tensor:
        """Give each row's return (n,), for its own action and the prior's after it."""
        tensors = as_tensors((rows.observations, rows.reward, rows.goes_on, is_step), self._device)
        observations, rewards, goes_on, steps = tensors
        gamma, bonuses = self._scale.gamma, self._exploration.bonus(observations).roll(-1)
        rewards = self._scale.scaled(rewards) + (1 - gamma) * bonuses
        skill = self.recipe.correction * (estimates.chosen * estimates.advantages).sum(1)
        values, discounts = estimates.values[:, None], gamma * goes_on[:, None]
        luck = advantages((rewards - skill)[:, None], discounts, values, steps, lambd)
        return (values + luck)[:, 0] + skill

    def _prices(self, log_priors: Array, gains: Array, allowed: Flags, step: int) -> Prices[Array]:
        """Set a round's prices by its steps' advantages and priors. All three are (n, choices).

        A unit is the advantage's deviation within a step, so it is of no account whether a game's
        choices matter much or little. Entropy is cheap for a prior that is still close to random.
        """
        recipe, priors = self.recipe, np.exp(log_priors)
        unit = np.sqrt((priors * np.square(gains)).sum(1)).mean() + recipe.advantage_floor
        branches = np.split(allowed, np.cumsum(self._actions.branches)[:-1], 1)
        most_entropy = sum(np.log(branch.sum(1).clip(1)).sum() for branch in branches)
        certainty = 1 + (priors * log_priors).sum() / max(most_entropy, 1)
        entropy = recipe.entropy * (certainty**2 + 0.5 ** (step / recipe.entropy_half_life))
        # A few rewards are easily learnt by heart, and a certain actor then finds few more.
        entropy *= 1 + recipe.scarce_entropy * self._reward_rate.shortfall(recipe.scarce_steps)
        # The exploration bonus soon makes the actor certain, even of places that it has not seen.
        barrier = recipe.barrier * (1 + self._exploration.strength) ** 2
        swerve = recipe.steadiness * np.clip(2 * step / recipe.steadying_steps - 1, 0, 1)
        prices = (unit * recipe.kl, unit * entropy, barrier, swerve)
        return Prices(*(np.array(price, np.float32) for price in prices))

    def _critic_loss(
        self,
        weights: Tensor,
        seen: tuple[Tensor, ...],
        continuous: Tensor,
        chosen: Tensor,
        returns: Tensor,
    ) -> Loss:
        values, by_choice = self._critic(self._critic.encode(seen), continuous)
        if self._actions.branches:
            values = values + (by_choice * chosen).sum(2)
        error = mean((values - returns).square().sum(0), weights)
        value = mean(returns, weights) * self._scale.unit
        return Loss(error, {"Losses/Value Loss": error, "Policy/Extrinsic Value Estimate": value})

    def _actor_loss(
        self,
        weights: Tensor,
        estimates: Estimates[Tensor],
        allowed: Tensor,
        noise: Tensor,
        prices: Prices[Tensor],
        *shown: Demonstration[Tensor],
    ) -> Loss:
        distribution = _distribution(self._actor, list(estimates.seen), allowed)
        policy_losses, others = [], [imitation_loss(self._actor, x) for x in shown]
        if self._actions.continuous:
            sampled = distribution.sample_continuous(noise)
            values, _ = self._critic(estimates.features, sampled.tanh())
            entropy = mean(entropies(distribution._replace(branches=[]), sampled, noise), weights)
            log_temperature = TEMPERATURE_SPEED * self._temperature["log"].sum()
            value = mean(self._cautious(values), weights)
            policy_losses.append(-(value + log_temperature.detach().exp() * entropy))
            if self.recipe.steadiness:
                # This has the slope of their squares, and does not hold the actor where it is.
                swerving = 2 * (distribution.mean.tanh() * estimates.swerves).sum(1)
                others.append(prices.swerve * mean(swerving, weights))
            wanted = math.log(self.recipe.target_noise * math.sqrt(math.tau * math.e))
            others.append(log_temperature * (entropy.detach() - self._actions.continuous * wanted))
        if self._actions.branches:
            log_probs = join(distribution.branches)
            costs = prices.kl * (log_probs - estimates.log_priors) + prices.entropy * log_probs
            costs = costs - estimates.advantages
            policy_losses.append(mean((log_probs.exp() * costs).sum(1), weights))
            others.append(-prices.barrier * mean((log_probs * allowed).mean(1), weights))
        policy_loss = sum(policy_losses[1:], policy_losses[0])
        return Loss(sum(others, policy_loss), {"Losses/Policy Loss": policy_loss})


def _distribution(network: Policy, seen: list[Tensor], allowed: Tensor) -> Distribution:
    return network.distribution(network.backbone.encode(seen), allowed)
