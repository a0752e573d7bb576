"""ML-Agents' own count of episodes: each agent's, as it ends in a batch. The score is another."""

import logging
import statistics
from collections import deque
from typing import NamedTuple

import numpy as np

from rollick.core.state import Stateful
from rollick.core.statistics import Aggregation, Statistic
from rollick.core.steps import Flags, Floats, Ints
from rollick.learn.data.batches import TrajectoryBatch
from rollick.learn.data.episodes import EpisodeSums
from rollick.monitor.diagnosis.evidence import EPISODE_LENGTH, GROUP_REWARD, OWN_REWARD

logger = logging.getLogger(__name__)

RECENT_EPISODES = 100


class EndedEpisodes(NamedTuple):
    """The episodes that ended in one batch, which may be none. Columns are (episodes,).

    Attributes:
        returns: The sums of their agents' own rewards.
        group_returns: The sums of their group rewards.
        lengths: The numbers of their steps.
        began: How many decisions the behavior had made when each began.
        last_rewards: Both kinds of reward together, for the last step alone.
        interrupted: Whether each was cut short, as by a time limit.
        with_group: Whether each ended with its group, so that no groupmate played on.
    """

    returns: Floats
    group_returns: Floats
    lengths: Floats
    began: Ints
    last_rewards: Floats
    interrupted: Flags
    with_group: Flags


class EpisodeStats(Stateful):
    """Sums each agent's rewards over its episodes, for ML-Agents' charts and mean reward."""

    state_attributes = ("_recent",)

    def __init__(self, name: str, in_groups: bool) -> None:
        self.open_sums = EpisodeSums()
        self._name, self.in_groups = name, in_groups
        self._has_warned = False
        self._recent: deque[float] = deque(maxlen=RECENT_EPISODES)

    @property
    def reward(self) -> float | None:
        """The mean return of the latest episodes to end, with their groups' under MA-POCA."""
        return statistics.fmean(self._recent) if self._recent else None

    def add(self, batch: TrajectoryBatch) -> tuple[EndedEpisodes, list[Statistic]]:
        """Count a batch. Give the episodes that end in it, and its samples for the charts."""
        rows, last = batch.rows, batch.ends[batch.ended]
        per_row = np.stack([rows.reward, rows.group_reward, np.ones_like(rows.reward)], 1)
        own, shared, lengths = self.open_sums.add(batch, per_row[1:][batch.is_step[:-1]]).T
        with_group = batch.ended_with_group[batch.ended]
        self._recent += (own + shared if self.in_groups else own).tolist()
        recorded = [
            Statistic(OWN_REWARD, own, Aggregation.HISTOGRAM),
            Statistic(EPISODE_LENGTH, lengths),
            Statistic("Policy/Entropy", rows.entropy[batch.is_step]),
        ]
        if self.in_groups:
            recorded.append(Statistic(GROUP_REWARD, shared[with_group], Aggregation.HISTOGRAM))
        elif shared.any() and not self._has_warned:
            self._has_warned = True
            logger.warning(
                "%s gets group rewards, which count as each agent's own. For agents that work "
                "together, use `trainer_type: auto` or `poca`.",
                self._name,
            )
        ended = EndedEpisodes(
            returns=own,
            group_returns=shared,
            lengths=lengths,
            began=batch.began[batch.ended],
            last_rewards=rows.reward[last] + rows.group_reward[last],
            interrupted=~rows.terminal[last],
            with_group=with_group,
        )
        return ended, recorded
