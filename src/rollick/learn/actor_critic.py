"""What both of `auto`'s methods do with observations, rewards, recordings and the actor."""

import copy
import math
from typing import ClassVar

from torch import nn

from rollick.config.behavior import BehaviorSettings
from rollick.core.specs import BehaviorSpec
from rollick.core.steps import Array, Floats
from rollick.learn.auto import choose_first_weights, choose_network
from rollick.learn.compute.averaging import Averaging
from rollick.learn.data.batches import TrajectoryBatch
from rollick.learn.data.tree import as_tensors
from rollick.learn.imitation import Demonstration, Imitation
from rollick.learn.learner import Learner, LearnerContext
from rollick.learn.rewards.exploration import Exploration
from rollick.learn.rewards.return_scale import ReturnScale
from rollick.nn.heads import ClippedGaussian, TanhGaussian
from rollick.nn.policy import ACTOR, PolicyDesign, Weights

AVERAGED_SHARE, MAX_AVERAGED_STEPS = 0.05, 25_000
SLOWING_STEPS = 200_000
"""Past about this step, the learning rate falls with the square root of the step."""


class AutoLearner(Learner):
    """The actor learns and plays. The policy, which is exported, is the actor's running average.

    Each update leaves some of its noise in the actor, and the average cancels that out. No schedule
    depends on `max_steps`, so a run can always be made longer.

    A subclass puts its own optimisers, the actor's first, before those already in `optimizers`.
    """

    state_attributes: tuple[str, ...] = ("_rng", "_open_episodes", "steps_unused")
    gaussian: ClassVar[type[ClippedGaussian | TanhGaussian]]

    def __init__(self, spec: BehaviorSpec, settings: BehaviorSettings, context: LearnerContext):
        super().__init__(spec, settings, context)
        choose_first_weights(self.policy)
        policy = self.policy.to(context.device)
        self._rng, self._device, self._effort = context.rng, context.device, settings.effort or 1
        self._actor = copy.deepcopy(policy)
        self._actor.normalizer = policy.normalizer
        self._averaging = Averaging(policy, self._actor)
        self._scale = ReturnScale(settings.given_gamma)
        self._open_episodes = self._scale.open_episodes
        recordings = settings.behavioral_cloning
        self._imitation = Imitation(policy, settings, context) if recordings else None
        is_guided = recordings or list(settings.reward_signals.active) != ["extrinsic"]
        self._exploration = Exploration(policy, context.device, wanted=not is_guided)
        self.optimizers = [x.optimizer for x in (self._exploration, self._imitation) if x]

    @classmethod
    def policy_design(cls, spec: BehaviorSpec, settings: BehaviorSettings) -> PolicyDesign:
        return PolicyDesign(spec, choose_network(spec, settings.network_settings), cls.gaussian)

    def acting_weights(self) -> Weights:
        return (self._actor if self.optimizers[0].has_stepped else self.policy).weights()

    def _actor_and(self, **others: nn.Module) -> nn.Module:
        """Name an optimiser's networks. The normaliser is left out, since the policy holds it."""
        layers = {name: x for name, x in self._actor.named_children() if name != "normalizer"}
        return nn.ModuleDict({ACTOR: nn.ModuleDict(layers), **others}).to(self._device)

    def _observe(self, batch: TrajectoryBatch, rewards: Floats) -> None:
        """Adapt to a batch, in which each row's action has earned one of `rewards` (rows,)."""
        observations, is_step = as_tensors((batch.rows.observations, batch.is_step), self._device)
        self.policy.normalizer.start_from(observations)
        self.policy.normalizer.update(observations, is_step)
        self._scale.update(batch, rewards.tolist())
        self._exploration.count_rewards(batch)
        self.steps_unused += batch.steps

    def _prepare_actor(self, step: int) -> None:
        """What recordings or another run have taught is at first only in the policy."""
        has_pretrained = self._imitation and self._imitation.pretrain_once(step)
        if has_pretrained or not self.optimizers[0].has_stepped:
            self._actor.load_state_dict(self.policy.state_dict())

    def _update_policy(self, new_steps: float, step: int) -> None:
        """Take in what some more game steps have taught. It averages over the end of the run."""
        averaged = min(AVERAGED_SHARE * step, MAX_AVERAGED_STEPS)
        self._averaging.move(new_steps / max(averaged, new_steps))

    def _learning_rate(self, step: int, first_rate: float) -> float:
        """Give this update's learning rate, and chart what has been chosen."""
        rate = first_rate / math.sqrt(1 + step / SLOWING_STEPS)
        chosen = {"Learning Rate": rate, "Gamma": float(self._scale.gamma)}
        chosen["Exploration Strength"] = self._exploration.strength
        self.optimizers[0].chart({f"Policy/{title}": x for title, x in chosen.items()})
        return rate

    def _demonstrations(self, step: int) -> list[Demonstration[Array]]:
        return self._imitation.draw(step) if self._imitation else []
