"""`stop_at_reward`: a behavior finishes once its best model is good enough, in the last lesson."""

import logging

from rollick.run.behavior import BehaviorTrainer, Run
from rollick.run.events import LessonStarted, ScoreChanged
from rollick.run.subscriber import BehaviorSubscriber

logger = logging.getLogger(__name__)


class EarlyStop(BehaviorSubscriber):
    """Stops once the whole interval reaches the reward. One of many looks would by mere luck."""

    def __init__(self, run: Run, behavior: BehaviorTrainer) -> None:
        super().__init__(run, behavior)
        self._is_last_lesson = True
        if behavior.settings.stop_at_reward is not None:
            self.subscribe(LessonStarted, self._note_lesson)
            self.subscribe(ScoreChanged, self._stop_if_reached)

    def _note_lesson(self, event: LessonStarted) -> None:
        self._is_last_lesson = event.is_last

    def _stop_if_reached(self, event: ScoreChanged) -> None:
        behavior, best = self.behavior, self.behavior.scoreboard.shipped
        if not (best and best.is_measured and behavior.is_training) or behavior.is_finished:
            return
        wanted, earned = behavior.settings.stop_at_reward, best.mean_return or best.score
        is_comparable = self._is_last_lesson and behavior.episodes.is_unit_sure
        if wanted is not None and earned.low >= wanted and is_comparable:
            behavior.finish_early()
            logger.info("%s has reached its `stop_at_reward`.", event.behavior)
