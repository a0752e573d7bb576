"""Reward streams: each signal has its own strength, discount and value head."""

from collections.abc import Callable
from typing import Any, Protocol

import torch
from torch import Tensor

from rollick.config.sections.signals import RewardSignalSettings
from rollick.core.state import Stateful
from rollick.core.statistics import Statistic
from rollick.core.steps import Array, Flags, Floats
from rollick.learn.compute.optimizer import Optimizer
from rollick.learn.context import LearnerContext
from rollick.learn.data.batches import Rows, TrajectoryBatch
from rollick.learn.data.episodes import EpisodeSums
from rollick.learn.data.recurrent import in_chunks
from rollick.learn.data.tree import take
from rollick.learn.rewards.curiosity import Curiosity
from rollick.learn.rewards.gail import GAIL
from rollick.learn.rewards.rnd import RND
from rollick.nn.policy import Policy


class Signal(Protocol):
    """A source of rewards."""

    heeds_endings: bool
    """No more of this reward is to be had once an episode has come to its end."""

    def reward(self, now: Rows[Tensor], then: Rows[Tensor]) -> Tensor:
        """Give the rewards (n,) for steps and their outcomes."""


class LearnedSignal(Signal, Protocol):
    """A source of rewards that trains a network of its own."""

    optimizer: Optimizer

    def observe(self, observations: tuple[Tensor, ...], is_step: Tensor) -> None:
        """Take in the observations of a batch that has arrived."""

    def update(self, real: Flags, now: Rows[Array], then: Rows[Array]) -> None:
        """Take one gradient step, on a batch of the policy's."""


class Extrinsic:
    """The game's own reward."""

    heeds_endings = True

    def reward(self, now: Rows[Tensor], then: Rows[Tensor]) -> Tensor:
        return then.reward + then.group_reward


_LEARNED: dict[str, Callable[[Policy, Any, LearnerContext], LearnedSignal]] = {
    "curiosity": Curiosity,
    "gail": GAIL,
    "rnd": RND,
}


class RewardSignals(Stateful):
    """A behavior's reward signals, side by side as streams."""

    state_attributes = ("_episodes",)

    def __init__(
        self, policy: Policy, settings: RewardSignalSettings, context: LearnerContext
    ) -> None:
        active, device = settings.active, context.device
        learned = {k: _LEARNED[k](policy, s, context) for k, s in active.items() if k in _LEARNED}
        self.names, self.learned = list(active), list(learned.values())
        self._signals: list[Signal] = [learned.get(name) or Extrinsic() for name in active]
        self._strengths = torch.tensor([s.strength for s in active.values()], device=device)
        self._gammas = torch.tensor([s.gamma for s in active.values()], device=device)
        self._heed = torch.tensor([s.heeds_endings for s in self._signals], device=device)
        self.all_heed_endings = bool(self._heed.all())
        self._episodes = EpisodeSums()

    def rewards(self, now: Rows[Tensor], then: Rows[Tensor]) -> Tensor:
        """Give the rewards (n, streams) for steps and their outcomes, times their strengths."""
        raw = [signal.reward(now, then) for signal in self._signals]
        return torch.stack(raw, 1) * self._strengths

    def discounts(self, terminal: Tensor) -> Tensor:
        """Give how much (n, streams) the value of each of these outcomes counts."""
        return self._gammas * ~(terminal[:, None] & self._heed)

    def set_extrinsic_gamma(self, gamma: Tensor) -> None:
        if "extrinsic" in self.names:
            self._gammas[self.names.index("extrinsic")] = gamma

    def extrinsic_part(self, values: Tensor) -> Floats | None:
        """From values (n, streams), give those of the game's own reward, in its own units."""
        if "extrinsic" not in self.names:
            return None
        index = self.names.index("extrinsic")
        return (values[:, index] / (float(self._strengths[index]) or 1)).numpy(force=True)

    def on_arrival(self, rows: Rows[Tensor], is_step: Tensor) -> Tensor:
        """Show a batch to the signals. Gives (rows, streams), which count where a row is a step."""
        for signal in self.learned:
            signal.observe(rows.observations, is_step)
        return self.rewards_after(rows)

    def rewards_after(self, rows: Rows[Tensor]) -> Tensor:
        """Give the rewards (rows, streams) for the actions in a batch's rows."""
        pairs = (take(rows, slice(-1)), take(rows, slice(1, None)))
        rewards = in_chunks(lambda pair: self.rewards(*pair), pairs)
        return torch.cat([rewards, rewards[:1]])

    def update(self, real: Flags, now: Rows[Array], then: Rows[Array]) -> None:
        for signal in self.learned:
            signal.update(real, now, then)

    def chart(
        self, batch: TrajectoryBatch, rewards: Tensor, estimates: dict[str, Tensor]
    ) -> list[Statistic]:
        """Give the statistics of rewards and estimates (rows, streams), by their tags' ends."""
        metrics = {title: x.numpy(force=True)[batch.is_step] for title, x in estimates.items()}
        metrics["Reward"] = self._episodes.add(batch, rewards.numpy(force=True)[batch.is_step])
        return [
            Statistic(f"Policy/{name.capitalize()} {title}", samples[:, index])
            for title, samples in metrics.items()
            for index, name in enumerate(self.names)
        ]
