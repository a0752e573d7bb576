"""Proximal policy optimisation, in the form that ML-Agents' configurations are tuned for."""

import logging
from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from rollick.config.behavior import BehaviorSettings
from rollick.config.hyperparameters import PPOSettings
from rollick.core.statistics import Statistic
from rollick.core.steps import Array, Ints
from rollick.learn.blocks import Block, Rows, no_floats, no_rows
from rollick.learn.learner import FINAL_LEARNING_RATE, scheduled
from rollick.learn.optimizer import Loss, Optimizer, mean
from rollick.learn.recall import Recall, in_chunks
from rollick.learn.returns import lambda_returns
from rollick.learn.rewards import Streams
from rollick.learn.table import Table
from rollick.learn.tree import as_tensors, take
from rollick.nn.body import Body
from rollick.nn.critic import Critic
from rollick.nn.policy import Policy

logger = logging.getLogger(__name__)

T = TypeVar("T")
FINAL_EPSILON, FINAL_BETA = 0.1, 1e-5


class Experience(NamedTuple, Generic[T]):
    """Rows, with their advantage (n,), returns (n, streams) and the critic's memory (n, size)."""

    rows: Rows[T]
    advantage: T
    returns: T
    memory: T


def clipped_loss(ratios: Tensor, advantage: Tensor, epsilon: Tensor) -> Tensor:
    """(n, columns) from (n, columns) and (n,). Each column of an action is clipped by itself."""
    gain = advantage[:, None]
    return -torch.minimum(ratios * gain, ratios.clamp(1 - epsilon, 1 + epsilon) * gain)


class PPO:
    replay = None

    def __init__(
        self,
        policy: Policy,
        settings: BehaviorSettings,
        rng: np.random.Generator,
        device: torch.device,
    ) -> None:
        assert isinstance(settings.hyperparameters, PPOSettings)
        self._settings, network = settings.hyperparameters, settings.network_settings
        self._rng, self._device, self._length = rng, device, network.sequence_length
        self._streams = Streams(settings.reward_signals, device)

        self.policy, sensors = policy, policy.design.spec.sensors
        body = policy.body if self._settings.shared_critic else Body(sensors, network)
        self.critic = Critic(body, self._streams.names)
        self._networks = nn.ModuleDict({"policy": self.policy, "critic": self.critic}).to(device)
        self.optimizer = Optimizer(self._loss, self._networks)
        self._recall = Recall(body.memory, self._length)

        notes = (no_floats(), no_floats(len(self._streams.names)), no_floats(network.memory_size))
        columns = Experience(no_rows(self.policy.design), *notes)
        self._buffer = Table(columns, self._settings.buffer_size * 5 // 4, self._length)
        self._held = 0  # Steps, and the padding of their sequences.
        self._schedules: list[Statistic] = []
        if self._settings.batch_size > self._settings.buffer_size:
            logger.warning("`batch_size` is above `buffer_size`, so an epoch is one batch.")

    @property
    def steps_wanted(self) -> int:
        return max(0, self._settings.buffer_size + 1 - self._held)

    @torch.no_grad()
    def take(self, block: Block) -> list[Statistic]:
        rows, is_step = as_tensors((block.rows, block.is_step), self._device)
        self.policy.normalizer.update(rows.observations, is_step)
        features, memory = self._recall(in_chunks(self._think, rows.observations), block)
        values = self.critic.heads(features)

        rewards = self._streams.of_block(rows)
        discounts = self._streams.discounts(rows.terminal.roll(-1))
        returns = lambda_returns(rewards, discounts, values, is_step, self._settings.lambd)
        notes = ((returns - values).mean(1), returns, memory)

        self._buffer.grow_for(block)
        self._buffer.add(block, Experience(block.rows, *(x.numpy(force=True) for x in notes)))
        self._held += len(block.sequences(self._length).starts) * self._length
        return self._streams.chart(block, rewards, {"Value Estimate": values})

    def update(self, progress: float) -> Iterator[float]:
        rate, epsilon, beta = self._schedule(progress)
        starts, columns = self._buffer.starts(), self._buffer.columns
        everything = self._buffer.span(starts)
        _standardize(columns.advantage, everything.now[everything.real])

        size = min(max(1, self._settings.batch_size // self._length), len(starts))
        used = len(starts) // size * size
        epochs = [self._rng.permutation(starts)[:used] for _ in range(self._settings.num_epoch)]
        batches = self._buffer.span(np.reshape(epochs, (-1, size)))
        for done, (now, _, real) in enumerate(zip(*batches, strict=True), 1):
            self.optimizer.step(rate, real, take(columns, now), epsilon, beta)
            yield done / len(batches.now)
        self._buffer.clear()
        self._held = 0

    def take_statistics(self) -> list[Statistic]:
        schedules, self._schedules = self._schedules, []
        return schedules + self.optimizer.take_statistics()

    def state(self) -> dict[str, Tensor]:
        return self._networks.state_dict() | self.optimizer.state("adam")

    def _loss(self, real: Tensor, batch: Experience[Tensor], epsilon: Tensor, beta: Tensor) -> Loss:
        rows, starts = batch.rows, slice(None, None, self._length)
        seen = self.policy.normalizer(rows.observations)
        features, _ = self.policy.body(seen, rows.memory[starts])
        distribution = self.policy.distribution(features, rows.allowed)
        ratios = (distribution.log_probs(rows.action) - rows.log_probs).exp()
        if self._settings.shared_critic:
            values = self.critic.heads(features)
        else:
            values = self.critic(seen, batch.memory[starts])

        policy_loss = mean(clipped_loss(ratios, batch.advantage, epsilon), real)
        value_loss = mean((batch.returns - values).square(), real)
        total = policy_loss + 0.5 * value_loss - beta * mean(distribution.entropy(), real)
        charted = {"Losses/Policy Loss": policy_loss.abs(), "Losses/Value Loss": value_loss}
        return Loss(total, charted)

    def _think(self, observations: tuple[Tensor, ...]) -> Tensor:
        body = self.critic.body
        return body.think(body.senses(self.policy.normalizer(observations)))

    def _schedule(self, progress: float) -> tuple[float, np.float32, np.float32]:
        s = self._settings
        rate = scheduled(s.learning_rate, FINAL_LEARNING_RATE, s.learning_rate_schedule, progress)
        epsilon = scheduled(s.epsilon, FINAL_EPSILON, s.epsilon_schedule, progress)
        beta = scheduled(s.beta, FINAL_BETA, s.beta_schedule, progress)
        charted = {"Learning Rate": rate, "Epsilon": epsilon, "Beta": beta}
        self._schedules += [Statistic(f"Policy/{title}", x) for title, x in charted.items()]
        return rate, np.float32(epsilon), np.float32(beta)


def _standardize(column: Array, places: Ints) -> None:
    values = column[places].astype(np.float64)
    column[places] = (values - values.mean()) / (values.std() + 1e-10)
