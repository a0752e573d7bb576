"""A trainer type: deep Q-learning, for agents with one branch and no memory.

The policy's logits are the Q-values over a temperature. So it explores by sampling from them, and
its exported model needs nothing new.
"""

import copy

import torch

from rollick import RollickError
from rollick.config.hyperparameters import Hyperparameters
from rollick.config.values import Fraction, Positive, Rate
from rollick.learn.compute.optimizer import Loss, Optimizer, mean
from rollick.learn.data.batches import no_rows
from rollick.learn.data.buffers import SequenceBuffer
from rollick.learn.data.tree import as_tensors, put, take


class DQNSettings(Hyperparameters):
    batch_size: Positive = 64
    buffer_size: Positive = 50000
    steps_per_update: Positive = 8
    temperature: Rate = 0.1
    tau: Fraction = 0.02


class DQN:
    """A `rollick.learn.learner.Learner`."""

    settings = DQNSettings
    horizon, lag, replay, kept = 16, 1, None, ("rng",)

    def __init__(self, policy, settings, context):
        if (
            policy.continuous
            or len(policy.design.spec.actions.branches) > 1
            or policy.backbone.memory
        ):
            raise RollickError("DQN needs one discrete branch, and no memory.")
        self.policy, self.own, self.rng, self.device = (
            policy,
            settings.hyperparameters,
            context.rng,
            context.device,
        )
        self.gamma, self.target = settings.reward_signals.extrinsic.gamma, copy.deepcopy(policy)
        networks = torch.nn.ModuleDict(
            {"policy": policy, "target": self.target.requires_grad_(False)}
        )
        self.optimizers = [Optimizer("main", self.loss, networks.to(self.device))]
        self.buffer, self.steps_unused = (
            SequenceBuffer(no_rows(policy.design), self.own.buffer_size, 1),
            0,
        )

    @property
    def steps_wanted(self):
        return max(0, self.own.batch_size - self.steps_unused)

    def take(self, batch):
        self.policy.normalizer.update(
            *as_tensors((batch.rows.observations, batch.is_step), self.device)
        )
        put(self.buffer.columns, self.buffer.place(batch), batch.rows)
        self.steps_unused += batch.steps
        return []

    def update(self, step):
        count, self.steps_unused = divmod(self.steps_unused, self.own.steps_per_update)
        for done in range(1, count + 1):
            now, then, real = self.buffer.span(
                self.buffer.draw_starts(self.rng, self.own.batch_size)
            )
            batch = (take(self.buffer.columns, rows) for rows in (now, then))
            self.optimizers[0].step(self.own.learning_rate, real, *batch)
            for follower, leader in zip(
                self.target.parameters(), self.policy.parameters(), strict=True
            ):
                follower.lerp_(leader.detach(), self.own.tau)
            yield done / count

    def loss(self, shares, now, then):
        best = torch.where(then.allowed, self.values(self.target, then), -1e8).amax(1)
        wanted = then.reward + then.group_reward + self.gamma * ~then.terminal * best
        taken = self.values(self.policy, now).gather(1, now.action.discrete).squeeze(1)
        error = mean((taken - wanted).square(), shares)
        return Loss(error, {"Losses/Q Loss": error})

    def values(self, network, rows):
        """(n, choices)."""
        features = network.backbone.encode(self.policy.normalizer(rows.observations))
        return self.own.temperature * network.discrete.logits(features)
