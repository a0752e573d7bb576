"""Proximal policy optimisation (Schulman et al., 2017), for `ppo`, `poca` and `auto`.

With groups, its critic is MA-POCA's (Cohen et al., 2022). Steps that were played with older weights
are handled by decoupled PPO (Hilton et al., 2022): it clips around the actor as that is at the
start of an update, and weighs each step by its importance ratio.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rollick.config.sections.behavior import BehaviorSettings
from rollick.core.specs import BehaviorSpec
from rollick.core.statistics import Statistic
from rollick.core.steps import Floats
from rollick.learn.actor_critic import ActorCritic
from rollick.learn.compute.optimizer import Loss, Optimizer, mean, undone_on_failure
from rollick.learn.data.batches import Rows, TrajectoryBatch
from rollick.learn.data.tree import as_tensors, take
from rollick.learn.guards import PolicyDamping, collapse_loss
from rollick.learn.imitation.cloning import Demonstration, imitation_loss
from rollick.learn.learner import LearnerContext, scheduled
from rollick.learn.recipe import OnPolicyRecipe
from rollick.learn.rewards.signals import RewardSignals
from rollick.learn.rollouts import RolloutBuffer, RolloutWindow
from rollick.learn.values.agent import AgentValueEstimator
from rollick.learn.values.estimator import Experience, PolicyFeatures, ValueEstimator
from rollick.learn.values.group import GroupValueEstimator

FINAL_EPSILON, FINAL_BETA = 0.1, 1e-5
LAG = 0.875
"""While an update runs, the game plays this many times as many steps as it learns from."""


def clipped_loss(ratios: Tensor, advantage: Tensor, epsilon: Tensor) -> Tensor:
    """Give PPO's loss (n, columns), from probability ratios (n, columns) and advantages (n,)."""
    gain = advantage[:, None]
    free, clipped = ratios * gain, ratios.detach().clamp(-epsilon + 1, epsilon + 1) * gain
    return -torch.where(free <= clipped, free, clipped)  # Far cheaper backwards than `minimum`.


class OnPolicy(ActorCritic[OnPolicyRecipe]):
    """The learner that gathers a rollout, and then takes clipped gradient steps on it."""

    def __init__(
        self,
        spec: BehaviorSpec,
        recipe: OnPolicyRecipe,
        settings: BehaviorSettings,
        context: LearnerContext,
    ) -> None:
        super().__init__(spec, recipe, settings, context)
        self._length = recipe.network.sequence_length
        self._signals = RewardSignals(self.policy, settings.reward_signals, context)
        self.estimator: ValueEstimator
        if recipe.in_groups:
            self.estimator = GroupValueEstimator(self._actor, self._signals.names, context.ram)
        else:
            self.estimator = AgentValueEstimator(self._actor, self._signals, recipe.shared_critic)
        networks: dict[str, nn.Module] = {"critic": self.estimator.network}
        if self._scale:
            networks["return_scale"] = self._scale
        self.optimizer = Optimizer("main", self._loss, self._with_actor(**networks))
        learned = [signal.optimizer for signal in self._signals.learned]
        self.optimizers = [self.optimizer, *learned, *self._side_optimizers()]
        self._damping = PolicyDamping(self._actor, recipe.easing_updates)
        kind = RolloutWindow if recipe.keeps_rollouts else RolloutBuffer
        self.rollouts = kind(
            recipe, self._actor, self.estimator, self._signals, self._rewards, context
        )

    @property
    def state_attributes(self) -> list[str]:
        return [*super().state_attributes, "rollouts", "estimator", "_signals", "_damping"]

    @property
    def steps_wanted(self) -> int:
        return max(0, self.rollouts.growth * self.recipe.rollout_steps - int(self.steps_unused))

    def warm_up_critic(self, is_clone: bool) -> None:
        self._damping.warm_up(is_clone)

    @torch.no_grad()
    def add_batch(self, batch: TrajectoryBatch) -> list[Statistic]:
        rows, is_step = as_tensors((batch.rows, batch.is_step), self._device)
        rows = self.estimator.credited(batch, rows)
        self._observe_inputs(rows.observations, is_step)
        rewards = self._signals.on_arrival(rows, is_step)
        self._observe_rewards(batch, rewards.sum(1).numpy(force=True))
        estimates = self.rollouts.add(batch, rows, rewards)
        self.steps_unused = self.rollouts.new_steps
        return self._signals.chart(batch, rewards, estimates)

    def update(self, step: int) -> Iterator[float]:
        self._prepare_actor(step)
        # One huge reward is in the returns of many steps, of which not all overflow.
        with undone_on_failure(self.optimizers):
            yield from self._learn(step)
        if (values := self.rollouts.end_update()) is not None:
            tag = f"Policy/{self._signals.names[0].capitalize()} Value Estimate"
            self.optimizer.chart({tag: float(self._in_game_units(values)[0])})
        self.steps_unused = 0
        self.rollouts.growth = 2 ** sum(step >= x for x in self.recipe.doubling_steps)

    def predict_returns(self, batch: TrajectoryBatch) -> Floats | None:
        values = self.estimator.values(batch, as_tensors(batch.rows, self._device))
        return self._signals.extrinsic_part(self._in_game_units(values))

    def _learn(self, step: int) -> Iterator[float]:
        recipe, progress = self.recipe, step / self._max_steps
        rate = self._learning_rate(step)
        epsilon = scheduled(recipe.epsilon, FINAL_EPSILON, recipe.epsilon_schedule, progress)
        beta = scheduled(recipe.beta, FINAL_BETA, recipe.beta_schedule, progress)
        self.optimizer.chart({"Policy/Epsilon": epsilon, "Policy/Beta": beta})
        self._damping.begin_update(progress)
        if self._scale:
            self._signals.set_extrinsic_gamma(self._scale.gamma)

        count, minibatches = self.rollouts.begin_update()
        clonings = []
        if self._cloning and not recipe.pretraining_batches:
            clonings = self._cloning.plan(step)
        total = count + len(clonings)
        for index, (real, batch, outcomes, group) in enumerate(minibatches):
            own = self.context.replicas.part(len(real) // self._length, self._length)
            inputs = (take(batch, own), group, np.float32(epsilon), np.float32(beta))
            with self._damping.damped():
                self.optimizer.step(rate, real[own], *inputs, *self._demonstrations(step))
            self._update_policy(self.steps_unused / count, step)
            if outcomes and index % recipe.signal_interval == 0:
                self._signals.update(real, batch.rows, outcomes)
            if self._exploration and index % recipe.exploration_interval == 0:
                self._exploration.step(real, batch.rows.observations)
            yield (index + 1) / total
        for done, clone in enumerate(clonings, count + 1):
            clone()
            yield done / total

    def _loss(
        self,
        weights: Tensor,
        batch: Experience[Tensor],
        group: Any,
        epsilon: Tensor,
        beta: Tensor,
        *shown: Demonstration[Tensor],
    ) -> Loss:
        rows = batch.rows
        seen = self._actor.normalizer(rows.observations)
        features, _ = self._actor.backbone(seen, rows.memory[:: self._length])
        distribution = self._actor.distribution(features, rows.allowed)
        log_probs = distribution.log_probs(rows.action)
        log_ratios = log_probs - rows.log_probs
        if self.recipe.clips_jointly:
            log_ratios = log_ratios.sum(1, keepdim=True)
        clipped = clipped_loss(log_ratios.exp(), batch.advantage, epsilon)
        policy_loss = mean(batch.importance * clipped, weights)
        if branches := len(distribution.branches):
            chosen = (log_probs[:, -branches:], rows.log_probs[:, -branches:])
            policy_loss = policy_loss + mean(collapse_loss(*chosen), weights)
        critic = self.estimator.loss(weights, batch, PolicyFeatures(seen, features), group, epsilon)
        total = policy_loss + critic.total - beta * mean(distribution.entropy(), weights)
        for demonstration in shown:
            total = total + imitation_loss(self._actor, demonstration)
        return Loss(total, {"Losses/Policy Loss": policy_loss.abs()} | critic.metrics)

    def _rewards(self, rows: Rows[Tensor], rewards: Tensor) -> Tensor:
        """Turn the signals' rewards (rows, streams) into those that the critic learns."""
        if not (self._scale and self._exploration):
            return rewards
        scaled = self._scale.scaled(rewards)
        scaled[:, 0] += (1 - self._scale.gamma) * self._exploration.bonus(rows.observations).roll(
            -1
        )
        return scaled

    def _in_game_units(self, values: Tensor) -> Tensor:
        return values * self._scale.unit if self._scale else values
