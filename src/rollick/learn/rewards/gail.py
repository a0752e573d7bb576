"""Generative adversarial imitation (Ho and Ermon, 2016): a reward for steps like the expert's.

It adds a gradient penalty (Gulrajani et al., 2017) and, with `use_vail`, the variational
bottleneck of Peng et al. (2019).
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from rollick.config.sections.signals import GAILSettings
from rollick.core.specs import BehaviorSpec
from rollick.core.steps import Array, Flags
from rollick.learn.compute.optimizer import Loss, Optimizer, mean
from rollick.learn.context import LearnerContext
from rollick.learn.data.batches import Rows
from rollick.learn.data.demonstrations import demonstrations
from rollick.learn.data.tree import take
from rollick.nn.distribution import Action, encode_action
from rollick.nn.encoders.signals import Encoder
from rollick.nn.layers import Linear, he_linear
from rollick.nn.normalizer import as_floats
from rollick.nn.policy import Policy
from rollick.nn.roles import Role

TINY = 1e-7
PENALTY_WEIGHT = 10
BOTTLENECK_WIDTH, BOTTLENECK_NATS, BOTTLENECK_RATE = 128, 0.5, 0.0005


class Discriminator(nn.Module):
    """Tells an expert's steps from the policy's. With VAIL, it has a noisy bottleneck."""

    role = Role.SIGNAL
    beta: Tensor

    def __init__(self, spec: BehaviorSpec, settings: GAILSettings) -> None:
        super().__init__()
        self._sensors = len(spec.sensors)
        extra = spec.actions.continuous + spec.actions.choices + 1 if settings.use_actions else 0
        self.encoder = Encoder(spec.sensors, settings.network_settings, extra)
        self.noise_width = BOTTLENECK_WIDTH if settings.use_vail else 0
        self.bottleneck = None
        if settings.use_vail:
            self.bottleneck = he_linear(self.encoder.width, BOTTLENECK_WIDTH, 0.1)
            self.deviation = nn.Parameter(torch.ones(BOTTLENECK_WIDTH))
            self.register_buffer("beta", torch.tensor(0.0))
        self.classifier = Linear(self.noise_width or self.encoder.width, 1)
        self.classifier.weight.detach().mul_(0.2)

    def forward(
        self, inputs: Sequence[Tensor], noise: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Give the odds (n,) of an expert, and the features, from the sensors and any actions."""
        features = noisy = self.encoder(inputs[: self._sensors], *inputs[self._sensors :])
        if self.bottleneck:
            features = self.bottleneck(features)
            noisy = features if noise is None else features + self.deviation * noise
        return self.classifier(noisy).squeeze(1).sigmoid(), features


class GAIL:
    """The reward signal `gail`."""

    heeds_endings = True

    def __init__(self, policy: Policy, settings: GAILSettings, context: LearnerContext) -> None:
        self._policy, self._settings, self._rng = policy, settings, context.rng
        self._expert = demonstrations(context.recordings(settings.demo_path), policy.design, 1)
        self._discriminator = Discriminator(policy.design.spec, settings).to(context.device)
        self.optimizer = Optimizer("gail", self._loss, nn.ModuleDict({"gail": self._discriminator}))
        seen = [
            torch.as_tensor(x, device=context.device) for x in self._expert.columns.observations
        ]
        self._discriminator.encoder.normalizer.update(seen, torch.as_tensor(self._expert.starts()))

    def reward(self, now: Rows[Tensor], then: Rows[Tensor]) -> Tensor:
        odds, _ = self._discriminator.forward(self._inputs(self._squashed(now), then.terminal))
        return -(1 - odds * (1 - TINY)).log()

    def observe(self, observations: tuple[Tensor, ...], is_step: Tensor) -> None:
        """Ignore a batch: only the expert's observations feed the normaliser."""

    def update(self, real: Flags, now: Rows[Array], then: Rows[Array]) -> None:
        count, expert = len(real), self._expert
        steps, outcomes, _ = expert.span(expert.draw_starts(self._rng, count))
        shown = (take(expert.columns, steps), expert.columns.terminal[outcomes])
        shapes = [seen.shape for seen in now.observations]
        if self._settings.use_actions:
            shapes.append((count, now.action.continuous.shape[1] + now.allowed.shape[1] + 1))
        blends = tuple(self._rng.random(shape, np.float32) for shape in shapes)
        noise = self._rng.standard_normal((3 * count, self._discriminator.noise_width), np.float32)
        self.optimizer.step(
            self._settings.learning_rate, real, (now, then.terminal), shown, blends, noise
        )

    def _loss(
        self,
        weights: Tensor,
        played: tuple[Rows[Tensor], Tensor],
        shown: tuple[Rows[Tensor], Tensor],
        blends: tuple[Tensor, ...],
        noise: Tensor,
    ) -> Loss:
        ours, theirs = self._inputs(self._squashed(played[0]), played[1]), self._inputs(*shown)
        both = [torch.cat(pair) for pair in zip(ours, theirs, strict=True)]
        odds, features = self._discriminator(both, noise[len(weights) :])
        policy_odds, expert_odds = odds.chunk(2)
        cross_entropy = -mean((expert_odds + TINY).log() + (1 - policy_odds + TINY).log(), weights)

        between = [
            torch.lerp(*three).requires_grad_() for three in zip(ours, theirs, blends, strict=True)
        ]
        penalty = PENALTY_WEIGHT * mean(
            (self._slope(between, noise[: len(weights)]) - 1).square(), weights
        )
        total = cross_entropy + penalty
        metrics = {
            "Losses/GAIL Loss": cross_entropy,
            "Policy/GAIL Policy Estimate": mean(policy_odds, weights),
            "Policy/GAIL Expert Estimate": expert_odds.mean(),
            "Policy/GAIL Grad Mag Loss": penalty,
        }
        if self._discriminator.bottleneck:
            variance, beta = self._discriminator.deviation.square(), self._discriminator.beta
            divergence = (variance - 1 - variance.log()).sum() + mean(
                features.square().sum(1), weights.repeat(2) / 2
            )
            excess = divergence - BOTTLENECK_NATS
            total = total + beta.clone() * excess
            beta.add_(excess.detach().nan_to_num(0, 0), alpha=BOTTLENECK_RATE).clamp_(min=0)
            metrics |= {"Losses/GAIL KL Loss": divergence, "Policy/GAIL Beta": beta}
        return Loss(total, metrics)

    def _slope(self, inputs: list[Tensor], noise: Tensor) -> Tensor:
        """Give the length (n,) of the gradient of the odds, over all inputs."""
        odds, _ = self._discriminator(inputs, noise)
        slopes = torch.autograd.grad(odds.sum(), inputs, create_graph=True)
        return (torch.stack([x.square().flatten(1).sum(1) for x in slopes]).sum(0) + TINY).sqrt()

    def _squashed(self, rows: Rows[Tensor]) -> Rows[Tensor]:
        """Give the rows with their actions in the game's units, as the expert's are."""
        return rows._replace(
            action=Action(self._policy.squash(rows.action.continuous), rows.action.discrete)
        )

    def _inputs(self, rows: Rows[Tensor], ended: Tensor) -> list[Tensor]:
        inputs = list(map(as_floats, rows.observations))
        if self._settings.use_actions:
            action = encode_action(rows.action, self._policy.design.spec.actions)
            inputs.append(torch.cat([action, ended[:, None]], 1))
        return inputs
