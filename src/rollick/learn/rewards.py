"""Reward streams: each signal has its own strength, discount and value head."""

from typing import Protocol

import torch
from torch import Tensor

from rollick.config.signals import RewardSignals
from rollick.core.statistics import Statistic
from rollick.learn.blocks import Block, Rows
from rollick.learn.episodes import EpisodeSums
from rollick.learn.recall import in_chunks
from rollick.learn.tree import take


class Signal(Protocol):
    heeds_endings: bool
    """No more of this reward is to be had once an episode has come to its end."""

    def reward(self, now: Rows[Tensor], then: Rows[Tensor]) -> Tensor:
        """(n,) for steps and their outcomes."""


class Extrinsic:
    """The game's own reward."""

    heeds_endings = True

    def reward(self, now: Rows[Tensor], then: Rows[Tensor]) -> Tensor:
        return then.reward + then.group_reward


class Streams:
    def __init__(self, settings: RewardSignals, device: torch.device) -> None:
        active = settings.active
        self.names = list(active)
        self._signals: list[Signal] = [Extrinsic() for _ in active]
        self._strengths = torch.tensor([s.strength for s in active.values()], device=device)
        self._gammas = torch.tensor([s.gamma for s in active.values()], device=device)
        self._heed = torch.tensor([s.heeds_endings for s in self._signals], device=device)
        self._episodes = EpisodeSums()

    def rewards(self, now: Rows[Tensor], then: Rows[Tensor]) -> Tensor:
        """(n, streams)."""
        raw = [signal.reward(now, then) for signal in self._signals]
        return torch.stack(raw, 1) * self._strengths

    def discounts(self, terminal: Tensor) -> Tensor:
        """(n, streams): how much the value of these outcomes counts."""
        return self._gammas * ~(terminal[:, None] & self._heed)

    def of_block(self, rows: Rows[Tensor]) -> Tensor:
        """(rows, streams) for each row's action. Where a row is no step, it means nothing."""
        pairs = (take(rows, slice(-1)), take(rows, slice(1, None)))
        rewards = in_chunks(lambda pair: self.rewards(*pair), pairs)
        return torch.cat([rewards, rewards[:1]])

    def chart(self, block: Block, rewards: Tensor, estimates: dict[str, Tensor]) -> list[Statistic]:
        """From columns (rows, streams). The keys of `estimates` are the endings of their tags."""
        charted = {title: x.numpy(force=True)[block.is_step] for title, x in estimates.items()}
        charted["Reward"] = self._episodes.add(block, rewards.numpy(force=True)[block.is_step])
        return [
            Statistic(f"Policy/{name.capitalize()} {title}", samples[:, index])
            for title, samples in charted.items()
            for index, name in enumerate(self.names)
        ]
