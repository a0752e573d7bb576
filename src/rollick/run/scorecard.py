"""How a behavior is doing: its steps and episodes, counted as their batches arrive."""

import logging
import statistics
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from rollick.config.behavior import BehaviorSettings
from rollick.core.statistics import Aggregation, Statistic
from rollick.core.steps import Flags, Floats
from rollick.learn.data.batches import TrajectoryBatch
from rollick.learn.data.episodes import EpisodeSums
from rollick.run.summaries import GROUP_REWARD, REWARD, Summaries

logger = logging.getLogger(__name__)

RECENT_EPISODES = 100
BATCH_STEPS = 256
"""Enough to spread a batch's fixed cost thin, and few enough to keep the normaliser fresh."""


class Episodes(NamedTuple):
    """Those that ended in one batch.

    Attributes:
        returns: The sums of their agents' own rewards.
        group_returns: The sums of their group rewards.
        last_rewards: Both kinds together, for the last step alone.
        interrupted: Was cut short.
        with_group: No groupmate played on.
    """

    returns: Floats
    group_returns: Floats
    last_rewards: Floats
    interrupted: Flags
    with_group: Flags


class Scorecard:
    kept = ("_summaries", "_summarized_at", "_sums", "_recent", "_in_lesson")

    def __init__(
        self,
        summaries: Summaries,
        step: int,
        settings: BehaviorSettings,
        reward: float | None = None,
    ) -> None:
        """A resumed run's `reward` stands until an episode ends."""
        self.step = self._summarized_at = step
        self._saved_reward = reward
        self.training = False
        self._summaries, self._summary_steps = summaries, settings.summary_freq
        self._in_groups = settings.in_groups
        self._warned_of_groups = False
        self._sums = EpisodeSums()
        self.steady_reward: float | None = None
        """The same as `reward`, once there are enough episodes of this lesson to go by."""
        self._in_lesson = 0
        self._recent: deque[float] = deque(maxlen=RECENT_EPISODES)

    @property
    def reward(self) -> float | None:
        """The mean over the latest episodes, with the group's under MA-POCA."""
        return statistics.fmean(self._recent) if self._recent else self._saved_reward

    @property
    def steps_wanted(self) -> int:
        """How large the next batch may grow."""
        return min(BATCH_STEPS, steps_to_multiple(self.step, self._summary_steps))

    @property
    def summary_due(self) -> bool:
        return self.step - self.step % self._summary_steps > self._summarized_at

    def forget_rewards(self) -> None:
        self._in_lesson, self.steady_reward = 0, None

    def note(self, statistics: Iterable[Statistic]) -> None:
        self._summaries.add(statistics)

    def count(self, batch: TrajectoryBatch) -> Episodes:
        rows, last = batch.rows, batch.ends[batch.ended]
        per_row = np.stack([rows.reward, rows.group_reward, np.ones_like(rows.reward)], 1)
        returns, group_returns, lengths = self._sums.add(batch, per_row[1:][batch.is_step[:-1]]).T
        with_group = batch.ended_with_group[batch.ended]
        self.step += batch.steps
        self._recent += (returns + self._in_groups * group_returns).tolist()
        self._in_lesson += len(returns)
        self.steady_reward = self.reward if self._in_lesson >= RECENT_EPISODES else None
        self.note(
            [
                Statistic(REWARD, returns, Aggregation.HISTOGRAM),
                Statistic("Environment/Episode Length", lengths),
                Statistic("Policy/Entropy", rows.entropy[batch.is_step]),
            ]
        )
        if self._in_groups:
            self.note([Statistic(GROUP_REWARD, group_returns[with_group], Aggregation.HISTOGRAM)])
        elif group_returns.any() and not self._warned_of_groups:
            self._warned_of_groups = True
            logger.warning(
                "%s gets group rewards, which count as each agent's own. For agents that work "
                "together, use `trainer_type: poca`.",
                self._summaries.name,
            )
        last_rewards = rows.reward[last] + rows.group_reward[last]
        return Episodes(returns, group_returns, last_rewards, ~rows.terminal[last], with_group)

    def summarize(self, *standing: Statistic) -> None:
        """At the latest multiple of `summary_freq` if that is due, and otherwise at this step."""
        self.note(standing)
        step = self.step - self.step % self._summary_steps if self.summary_due else self.step
        self._summaries.write(step, self.training)
        self._summarized_at = self.step

    def close(self, *standing: Statistic) -> None:
        if self.step > self._summarized_at:
            self.summarize(*standing)


def steps_to_multiple(step: int, interval: int) -> int:
    return interval - step % interval
