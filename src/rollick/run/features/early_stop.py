"""`stop_at_reward`: a behavior finishes once it is good enough."""

import logging

from rollick.run.behavior import BehaviorTrainer, Run
from rollick.run.episode_stats import RECENT_EPISODES
from rollick.run.events import BatchCollected
from rollick.run.subscriber import BehaviorSubscriber

logger = logging.getLogger(__name__)


class EarlyStop(BehaviorSubscriber):
    def __init__(self, run: Run, behavior: BehaviorTrainer) -> None:
        super().__init__(run, behavior)
        self._episodes = 0
        self.subscribe(BatchCollected, self._stop_if_reached)

    def _stop_if_reached(self, event: BatchCollected) -> None:
        self._episodes += len(event.episodes.scores)
        behavior, wanted = self.behavior, self.behavior.settings.stop_at_reward
        is_sure = behavior.is_training and self._episodes >= RECENT_EPISODES
        if is_sure and wanted is not None and (behavior.stats.reward or 0) >= wanted:
            behavior.stops_early = True
            logger.info("%s has reached its `stop_at_reward`.", behavior.name)
