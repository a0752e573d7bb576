"""`stop_at_reward`: a behavior finishes once its best model is good enough, in the last lesson."""

import logging

from rollick.run.behavior import BehaviorTrainer
from rollick.run.events import ScoreChanged
from rollick.run.run import Run
from rollick.run.subscriber import BehaviorSubscriber

logger = logging.getLogger(__name__)


class EarlyStop(BehaviorSubscriber):
    """Ends a behavior's training once its best model's whole interval reaches `stop_at_reward`.

    The estimate alone would reach it by mere luck, in one of many looks.
    """

    def __init__(self, run: Run, behavior: BehaviorTrainer) -> None:
        super().__init__(run, behavior)
        if behavior.settings.stop_at_reward is not None:
            self.subscribe(ScoreChanged, self._stop_if_reached)

    def _stop_if_reached(self, event: ScoreChanged) -> None:
        behavior, best = self.behavior, self.behavior.scoreboard.shipped
        if not (best and best.is_measured and behavior.is_training) or behavior.is_finished:
            return
        wanted, earned = behavior.settings.stop_at_reward, best.mean_return or best.score
        is_comparable = behavior.scoreboard.is_last_lesson and behavior.episodes.is_unit_sure
        if wanted is not None and earned.low >= wanted and is_comparable:
            behavior.finish_early()
            logger.info("%s has reached its `stop_at_reward`.", event.behavior)
