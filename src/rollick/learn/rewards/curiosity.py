"""Curiosity (Pathak et al., 2017): a reward for outcomes that a forward model fails to predict."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from rollick.config.sections.signals import LearnedSignalSettings
from rollick.core.steps import Array, Flags
from rollick.learn.compute.optimizer import Loss, Optimizer, mean
from rollick.learn.context import LearnerContext
from rollick.learn.data.batches import Rows
from rollick.nn.distribution import Action, encode_action
from rollick.nn.encoders.signals import Encoder
from rollick.nn.layers import Linear, Stack, dense
from rollick.nn.policy import Policy
from rollick.nn.roles import Role

WIDTH = 256
FORWARD_WEIGHT, INVERSE_WEIGHT = 2, 8


class CuriosityModel(nn.Module):
    """An encoder, a model of the next encoding, and a model of the action between two."""

    role = Role.SIGNAL
    has_learnt: Tensor

    def __init__(self, policy: Policy, settings: LearnedSignalSettings) -> None:
        super().__init__()
        spec = policy.design.spec
        self.encoder = Encoder(spec.sensors, settings.network_settings)
        width, action_width = self.encoder.width, spec.actions.continuous + spec.actions.choices
        self.forward_model = Stack(*dense(width + action_width, WIDTH, 1), Linear(WIDTH, width))
        self.inverse_model = Stack(*dense(2 * width, WIDTH, 1), Linear(WIDTH, action_width))
        self.register_buffer("has_learnt", torch.tensor(False))


class Curiosity:
    """The reward signal `curiosity`."""

    heeds_endings = False

    def __init__(
        self, policy: Policy, settings: LearnedSignalSettings, context: LearnerContext
    ) -> None:
        self._policy, self._actions, self._rate = (
            policy,
            policy.design.spec.actions,
            settings.learning_rate,
        )
        self._most = 1 / abs(settings.strength) if settings.strength else math.inf
        self._model = CuriosityModel(policy, settings).to(context.device)
        self.optimizer = Optimizer(
            "curiosity", self._loss, nn.ModuleDict({"curiosity": self._model})
        )

    def reward(self, now: Rows[Tensor], then: Rows[Tensor]) -> Tensor:
        before, after = map(self._model.encoder, (now.observations, then.observations))
        error = self._prediction_error(before, self._action(now), after)
        return error.clamp(max=self._most) * self._model.has_learnt

    def observe(self, observations: tuple[Tensor, ...], is_step: Tensor) -> None:
        self._model.encoder.normalizer.update(observations, is_step)

    def update(self, real: Flags, now: Rows[Array], then: Rows[Array]) -> None:
        self.optimizer.step(self._rate, real, now, then.observations)
        self._model.has_learnt.fill_(True)

    def _loss(self, weights: Tensor, now: Rows[Tensor], outcomes: tuple[Tensor, ...]) -> Loss:
        both = [torch.cat(pair) for pair in zip(now.observations, outcomes, strict=True)]
        (before, after), action = self._model.encoder(both).chunk(2), self._action(now)
        sizes = [self._actions.continuous, *self._actions.branches]
        continuous, *branches = self._model.inverse_model(torch.cat([before, after], 1)).split(
            sizes, 1
        )
        misses = (continuous - action.continuous).square().sum(1)
        for index, logits in enumerate(branches):
            misses = misses + functional.cross_entropy(
                logits, action.discrete[:, index], reduction="none"
            )

        forward, inverse = (
            mean(self._prediction_error(before, action, after), weights),
            mean(misses, weights),
        )
        metrics = {
            "Losses/Curiosity Forward Loss": forward,
            "Losses/Curiosity Inverse Loss": inverse,
        }
        return Loss(FORWARD_WEIGHT * forward + INVERSE_WEIGHT * inverse, metrics)

    def _prediction_error(self, before: Tensor, action: Action[Tensor], after: Tensor) -> Tensor:
        predicted: Tensor = self._model.forward_model(
            torch.cat([before, encode_action(action, self._actions)], 1)
        )
        return 0.5 * (predicted - after).square().sum(1)

    def _action(self, rows: Rows[Tensor]) -> Action[Tensor]:
        """Give actions at the scale that tuned strengths assume: for PPO, 3 times the game's."""
        scale = self._policy.design.gaussian.LIMIT
        return Action(self._policy.squash(rows.action.continuous) * scale, rows.action.discrete)
