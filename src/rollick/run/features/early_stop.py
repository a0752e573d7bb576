"""`stop_at_reward`: a behavior finishes once it is good enough, in the last lesson."""

import logging

from rollick.run.behavior import BehaviorTrainer, Run
from rollick.run.events import LessonStarted, ScoreMeasured
from rollick.run.subscriber import BehaviorSubscriber

logger = logging.getLogger(__name__)


class EarlyStop(BehaviorSubscriber):
    def __init__(self, run: Run, behavior: BehaviorTrainer) -> None:
        super().__init__(run, behavior)
        self._is_last_lesson = True
        self.subscribe(LessonStarted, self._note_lesson)
        self.subscribe(ScoreMeasured, self._stop_if_reached)

    def _note_lesson(self, event: LessonStarted) -> None:
        self._is_last_lesson = event.is_last

    def _stop_if_reached(self, event: ScoreMeasured) -> None:
        wanted = self.behavior.settings.stop_at_reward
        if wanted is not None and event.score >= wanted and self._is_last_lesson:
            self.behavior.stops_early = True
            logger.info("%s has reached its `stop_at_reward`.", event.behavior)
