"""A behavior that has no `max_steps` finishes once its score has stopped rising."""

import logging
import math

from rollick.run.behavior import BehaviorTrainer, Run
from rollick.run.events import BatchCollected, LessonStarted, ScoreMeasured
from rollick.run.subscriber import BehaviorSubscriber

logger = logging.getLogger(__name__)

MIN_GAIN = 0.02
"""A score counts as a gain if it beats the last one by this part of the whole rise so far."""
MIN_PATIENCE, PATIENCE_PER_AGENT, PATIENCE_WITHOUT_REWARD = 200_000, 2000, 2_000_000


class Plateau(BehaviorSubscriber):
    """It waits for a gain for as many steps as it took to make the last one.

    In self-play it goes by the ELO. A new lesson, or a resume once it has stopped, starts afresh.
    """

    state_attributes = ("_lessons", "_began_at", "_gained_at", "_worst", "_best")

    def __init__(self, run: Run, behavior: BehaviorTrainer) -> None:
        super().__init__(run, behavior)
        self._lessons: dict[str, int] = {}
        self._agents = 1
        self._restart()
        if behavior.is_training and not behavior.settings.has_max_steps:
            self.subscribe(LessonStarted, self._note_lessons)
            self.subscribe(ScoreMeasured, self._note_score)
            self.subscribe(BatchCollected, self._stop_if_flat)

    def _restart(self) -> None:
        self._began_at = self._gained_at = self.behavior.step
        self._worst, self._best = math.inf, -math.inf

    def _note_lessons(self, event: LessonStarted) -> None:
        if event.numbers != self._lessons:
            self._lessons = event.numbers
            self._restart()

    def _note_score(self, event: ScoreMeasured) -> None:
        score = event.score if self.behavior.rating is None else self.behavior.rating
        self._worst = min(self._worst, score)
        if score - self._best > MIN_GAIN * (score - self._worst):
            self._best, self._gained_at = score, self.behavior.step

    def _stop_if_flat(self, event: BatchCollected) -> None:
        self._agents = max(self._agents, len(set(event.batch.slots.tolist())))
        patience = max(
            self._gained_at - self._began_at,
            MIN_PATIENCE if self._best > self._worst else PATIENCE_WITHOUT_REWARD,
            PATIENCE_PER_AGENT * self._agents,
        )
        if self.behavior.step - self._gained_at >= patience and not self.behavior.is_finished:
            logger.info(
                "%s has not improved since step %s, so its training ends. To go on, use --resume.",
                *(event.behavior, f"{self._gained_at:,}"),
            )
            self.behavior.stops_early = True
            self._restart()
