"""A behavior that has no `max_steps` finishes once more steps would add little."""

import logging
import math

from rollick.core.episodes.score import Measurement, Score
from rollick.run.behavior import BehaviorTrainer
from rollick.run.events import EpisodesLogged, ScoreChanged, ScoresRestarted
from rollick.run.run import Run
from rollick.run.score import ending
from rollick.run.subscriber import BehaviorSubscriber

logger = logging.getLogger(__name__)

_NEARLY_ALL_POINTS = 0.9
_DECISIONS_WITHOUT_AN_END = 2000
"""Until each agent has made so many, a first ending may yet bring the reward that matters."""


class Plateau(BehaviorSubscriber):
    """Ends a behavior's training by the rules of `run/score/ending.py`.

    Before the last lesson it trains on while any other does, since that may pass the lesson.
    A run that is resumed after this has ended it goes on for at least as long again.
    """

    state_attributes = ("_ended_at",)

    def __init__(self, run: Run, behavior: BehaviorTrainer) -> None:
        super().__init__(run, behavior)
        self._board = behavior.scoreboard
        self._ended_at = 0
        self._is_long_enough = False
        if behavior.is_training and not behavior.settings.has_max_steps:
            self.subscribe(ScoresRestarted, self._start_again)
            self.subscribe(ScoreChanged, self._stop_if_level)
            self.subscribe(EpisodesLogged, self._stop_once_long_enough)

    def _start_again(self, event: ScoresRestarted) -> None:
        self._ended_at = 0

    def _stop_once_long_enough(self, event: EpisodesLogged) -> None:
        """Look at the score as soon as the run may end, since its next change may be far off."""
        was_long_enough, self._is_long_enough = self._is_long_enough, self._has_least_steps
        if self._is_long_enough and not was_long_enough:
            self._stop_if_level(event)

    @property
    def _has_least_steps(self) -> bool:
        return self.behavior.step - self._board.start >= max(ending.LEAST_STEPS, 2 * self._ended_at)

    def _stop_if_level(self, event: object) -> None:
        behavior = self.behavior
        if behavior.is_finished or not behavior.is_training:
            return
        reason = self._reason_to_stop()
        self._board.note_plateau(bool(reason))
        others = self.run.behaviors.values()
        is_alone = all(other.is_finished or other.scoreboard.has_levelled_off for other in others)
        if reason and (self._board.is_last_lesson or is_alone):
            logger.info(
                "%s %s, so its training ends. To go on, use --resume.", behavior.name, reason
            )
            behavior.finish_early()
            self._ended_at = behavior.step - self._board.start

    def _reason_to_stop(self) -> str | None:
        board, steps = self._board, self.behavior.step - self._board.start
        if not self._has_least_steps:
            return None
        log, first = self.behavior.episodes, board.first
        if not first or not (log.has_ends or log.decisions_each >= _DECISIONS_WITHOUT_AN_END):
            return None
        curve = [Measurement(x.step - board.start, x.score) for x in board.curve]
        baseline = self._baseline(first, curve)
        if ending.has_risen(curve, baseline.value, baseline.error):
            is_level = ending.has_levelled_off(curve, baseline.value, self._ceiling(curve))
            return "has levelled off" if is_level else None
        is_paid = not self._began_untrained and curve[-1].score.low > 0
        if curve[-1].step >= (ending.PATIENCE_IF_PAID if is_paid else ending.PATIENCE_WITHOUT_GAIN):
            return f"has not improved in {steps:,} steps"
        return None

    def _baseline(self, first: Score, curve: list[Measurement]) -> Score:
        """Give the score that a rise is counted from: the scoreboard's `first`, or a lower one.

        Play often gets worse before it gets better. Who wins nearly all has surely risen.
        """
        if curve[0].score.unit == "points" and curve[-1].score.low > _NEARLY_ALL_POINTS:
            return Score.of([0], "points")
        return min(first, *(x.score for x in curve[:3]), key=lambda score: score.value)

    def _ceiling(self, curve: list[Measurement]) -> float:
        """Give the most that the score could come to, as far as that is known."""
        if curve[0].score.unit == "points":
            return 1
        if curve[0].score.unit == "rating":
            return math.inf
        return float(self.behavior.episodes.settled.totals.max(initial=-math.inf))

    @property
    def _began_untrained(self) -> bool:
        start, settings = self.run.settings.checkpoint_settings, self.behavior.settings
        is_taught = start.initialize_from or settings.init_path or settings.behavioral_cloning
        return not (self._board.start or is_taught)
