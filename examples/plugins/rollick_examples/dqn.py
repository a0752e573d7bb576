"""A trainer type: deep Q-learning (Mnih et al., 2015), for agents with one branch and no memory.

The policy's logits are the Q-values over a temperature. So it explores by sampling from them, and
its exported model needs nothing new.
"""

import copy

import torch

from rollick.learn import learner as rl


class DQNSettings(rl.Hyperparameters):
    batch_size: rl.Positive = 64
    buffer_size: rl.Positive = 50000
    steps_per_update: rl.Positive = 8
    temperature: rl.Rate = 0.1
    tau: rl.Fraction = 0.02


class DQN(rl.Learner):
    settings = DQNSettings

    def __init__(self, spec, settings, context):
        super().__init__(spec, settings, context)
        if spec.actions.continuous or spec.actions.branches[1:] or settings.network_settings.memory:
            raise rl.ConfigError("DQN needs one discrete branch, and no memory.")
        self.own, self.gamma = settings.hyperparameters, settings.reward_signals.extrinsic.gamma
        self.target = copy.deepcopy(self.policy).requires_grad_(False)
        networks = torch.nn.ModuleDict({"policy": self.policy, "target": self.target})
        self.optimizers = [rl.Optimizer("main", self.loss, networks.to(context.device))]
        self.buffer = rl.SequenceBuffer(rl.no_rows(self.policy.design), self.own.buffer_size, 1)

    @property
    def steps_wanted(self):
        return max(0, self.own.batch_size - self.steps_unused)

    def add_batch(self, batch):
        seen = rl.as_tensors((batch.rows.observations, batch.is_step), self.context.device)
        self.policy.normalizer.update(*seen)
        self.buffer.add(batch, batch.rows)
        self.steps_unused += batch.steps
        return []

    def update(self, step):
        count, self.steps_unused = divmod(self.steps_unused, self.own.steps_per_update)
        for done in range(1, count + 1):
            starts = self.buffer.draw_starts(self.context.rng, self.own.batch_size)
            now, then, real = self.buffer.span(starts)
            batch = (rl.take(self.buffer.columns, rows) for rows in (now, then))
            self.optimizers[0].step(self.own.learning_rate, real, *batch)
            for old, new in zip(self.target.parameters(), self.policy.parameters(), strict=True):
                old.lerp_(new.detach(), self.own.tau)
            yield done / count

    def loss(self, weights, now, then):
        best = torch.where(then.allowed, self.values(self.target, then), -1e8).amax(1)
        wanted = then.reward + then.group_reward + self.gamma * ~then.terminal * best
        taken = self.values(self.policy, now).gather(1, now.action.discrete).squeeze(1)
        error = rl.mean((taken - wanted).square(), weights)
        return rl.Loss(error, {"Losses/Q Loss": error})

    def values(self, network, rows):
        """Give the Q-values, as (n, choices)."""
        features = network.backbone.encode(self.policy.normalizer(rows.observations))
        return self.own.temperature * network.discrete.logits(features)
