"""What both of Rollick's own learners do with observations, rewards, recordings and the actor."""

import copy
import math
from typing import Generic, TypeVar

from torch import Tensor, nn

from rollick.config.sections.behavior import BehaviorSettings
from rollick.core.specs import BehaviorSpec
from rollick.core.state import Stateful
from rollick.core.steps import Array, Floats
from rollick.learn.compute.averaging import Averaging
from rollick.learn.compute.optimizer import Optimizer
from rollick.learn.data.batches import TrajectoryBatch
from rollick.learn.imitation.cloning import Cloning, Demonstration
from rollick.learn.learner import FINAL_LEARNING_RATE, Learner, LearnerContext, scheduled
from rollick.learn.recipe import ActorCriticRecipe
from rollick.learn.rewards.exploration import Exploration
from rollick.learn.rewards.return_scale import ReturnScale
from rollick.nn.heads import ClippedGaussian
from rollick.nn.policy import Policy, Weights
from rollick.nn.roles import ACTOR, POLICY

R = TypeVar("R", bound=ActorCriticRecipe)


class ActorCritic(Learner, Generic[R]):
    """The base of `OnPolicy` and `OffPolicy`, with each part that their recipe asks for.

    The actor learns and plays. The policy, which is exported, is either the actor itself or its
    running average. Each update leaves some of its noise in the actor, and an average cancels that.
    """

    def __init__(
        self, spec: BehaviorSpec, recipe: R, settings: BehaviorSettings, context: LearnerContext
    ) -> None:
        self.recipe, self.context, self._max_steps = recipe, context, settings.max_steps
        self._rng, self._device = context.rng, context.device
        self.policy = self._actor = _first_policy(spec, recipe).to(self._device)
        self._averaging = self._scale = self._exploration = self._cloning = None
        if recipe.averaged_share:
            self._actor = copy.deepcopy(self.policy)
            self._actor.normalizer = self.policy.normalizer
            self._averaging = Averaging(self.policy, self._actor)
        self._reward_states: list[Stateful] = []
        if recipe.largest_return:
            self._scale = ReturnScale(recipe).to(self._device)
            self._exploration = Exploration(self.policy, recipe, context)
            self._reward_states = [self._scale.window, self._exploration.finder]
        if settings.behavioral_cloning:
            sizes = (recipe.cloning_batch_size, recipe.cloning_rate)
            self._cloning = Cloning(self.policy, settings.behavioral_cloning, *sizes, context)

    @property
    def state_attributes(self) -> list[str]:
        return ["_rng", "_reward_states", "steps_unused"]

    def acting_weights(self) -> Weights:
        return (self._actor if self.optimizers[0].has_stepped else self.policy).weights()

    def _side_optimizers(self) -> list[Optimizer]:
        return [part.optimizer for part in (self._exploration, self._cloning) if part]

    def _with_actor(self, **others: nn.Module) -> nn.Module:
        """Name an optimiser's networks."""
        if not self._averaging:
            return nn.ModuleDict({POLICY: self.policy, **others}).to(self._device)
        return nn.ModuleDict({ACTOR: layers_of(self._actor), **others}).to(self._device)

    def _observe_inputs(self, observations: tuple[Tensor, ...], is_step: Tensor) -> None:
        if self.recipe.adapts_to_inputs:
            constants = self.policy.normalizer.start_from(observations)
            for network in (self.policy, self._actor):
                network.backbone.ignore(constants)
        self.policy.normalizer.update(observations, is_step)

    def _observe_rewards(self, batch: TrajectoryBatch, rewards: Floats) -> int:
        """Adapt to a batch, in which each row's action has earned one of `rewards` (rows,).

        Returns:
            How many of its outcomes give the agent something to learn from.
        """
        if not (self._scale and self._exploration):
            return 0
        self._scale.update(batch, rewards.tolist())
        return self._exploration.count_rewards(batch)

    def _prepare_actor(self, step: int) -> bool:
        """Give the actor what recordings or another run have taught the policy, if that is due."""
        is_due = not self.optimizers[0].has_stepped
        if self._cloning and self.recipe.pretraining_batches:
            is_due |= self._cloning.pretrain_once(step, self.recipe.pretraining_batches)
        if is_due and self._averaging:
            self._actor.load_state_dict(self.policy.state_dict())
        return is_due

    def _update_policy(self, new_steps: float, step: int) -> None:
        """Move an averaged policy towards the actor, for what these game steps have taught."""
        if self._averaging:
            averaged = min(self.recipe.averaged_share * step, self.recipe.max_averaged_steps)
            self._averaging.move(new_steps / max(averaged, new_steps))

    def _learning_rate(self, step: int) -> float:
        """Give this update's learning rate, and chart it with all else that adapts."""
        first, schedule = self.recipe.learning_rate, self.recipe.learning_rate_schedule
        if schedule == "inverse_sqrt":
            rate = first / math.sqrt(1 + step / self.recipe.slowing_steps)
        else:
            rate = scheduled(first, FINAL_LEARNING_RATE, schedule, step / self._max_steps)
        charted = {"Policy/Learning Rate": rate}
        if self._scale and self._exploration:
            charted["Policy/Gamma"] = float(self._scale.gamma)
            charted["Policy/Exploration Strength"] = self._exploration.strength
        self.optimizers[0].chart(charted)
        return rate

    def _demonstrations(self, step: int) -> list[Demonstration[Array]]:
        """Give the recorded steps for the actor's next loss, if that is to imitate any."""
        return self._cloning.draw(step) if self._cloning and self.recipe.pretraining_batches else []


def layers_of(copy_of_policy: Policy) -> nn.Module:
    """Give all of a policy's copy but the normaliser, which the policy itself holds."""
    children = copy_of_policy.named_children()
    return nn.ModuleDict({name: child for name, child in children if name != "normalizer"})


def _first_policy(spec: BehaviorSpec, recipe: ActorCriticRecipe) -> Policy:
    policy = Policy(recipe.design(spec))
    if recipe.goal_variance:
        policy.backbone.amplify_goals(recipe.goal_variance)
    if isinstance(policy.continuous, ClippedGaussian):
        policy.continuous.log_deviation.detach().fill_(recipe.first_log_deviation)
    return policy
