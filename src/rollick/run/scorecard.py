"""How a behavior is doing: its steps and episodes, counted as their blocks arrive."""

import statistics
from collections import deque
from collections.abc import Iterable

import numpy as np

from rollick.core.statistics import Aggregation, Statistic
from rollick.learn.blocks import Block
from rollick.learn.episodes import EpisodeSums
from rollick.run.summaries import REWARD, Summaries

RECENT_EPISODES = 100
BLOCK_STEPS = 256
"""Enough to spread a block's fixed cost thin, and few enough to keep the normaliser fresh."""


class Scorecard:
    def __init__(self, summaries: Summaries, step: int, summary_steps: int) -> None:
        self.step = self._summarized_at = step
        self._summaries, self._summary_steps = summaries, summary_steps
        self._training = False
        self._episodes = EpisodeSums()
        self._recent: deque[float] = deque(maxlen=RECENT_EPISODES)

    @property
    def reward(self) -> float | None:
        """The mean over the latest episodes."""
        return statistics.fmean(self._recent) if self._recent else None

    @property
    def steps_wanted(self) -> int:
        """How large the next block may grow."""
        return min(BLOCK_STEPS, steps_to_multiple(self.step, self._summary_steps))

    def note(self, statistics: Iterable[Statistic]) -> None:
        self._summaries.add(statistics)

    def count(self, block: Block, training: bool) -> None:
        rewards = block.rows.reward[1:][block.is_step[:-1]]
        returns, lengths = self._episodes.add(block, np.c_[rewards, np.ones_like(rewards)]).T
        self._recent += returns.tolist()
        self.note(
            [
                Statistic(REWARD, returns, Aggregation.HISTOGRAM),
                Statistic("Environment/Episode Length", lengths),
                Statistic("Policy/Entropy", block.rows.entropy[block.is_step]),
            ]
        )
        self._training = training
        due = block.steps >= steps_to_multiple(self.step, self._summary_steps)
        self.step += block.steps
        if due:
            self._summaries.write(self.step - self.step % self._summary_steps, training)
            self._summarized_at = self.step

    def close(self) -> None:
        if self.step > self._summarized_at:
            self._summaries.write(self.step, self._training)
        self._summaries.close()


def steps_to_multiple(step: int, interval: int) -> int:
    return interval - step % interval
