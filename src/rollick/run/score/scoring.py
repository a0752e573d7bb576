"""Scoring a behavior's play in training, and noting the models that its scores stand for."""

import logging
import math

from rollick.core.episodes.score import Measurement, Score
from rollick.core.episodes.spacing import most_crowded
from rollick.run.behavior import BehaviorTrainer
from rollick.run.episodes import Cohort
from rollick.run.events import (
    BatchCollected,
    EpisodesLogged,
    LessonStarted,
    ScoreChanged,
    ScoresRestarted,
    SnapshotTaken,
    TrainingEnded,
)
from rollick.run.run import Run
from rollick.run.score.scoreboard import Snapshot
from rollick.run.subscriber import BehaviorSubscriber

logger = logging.getLogger(__name__)

_UPDATE_STEPS, _UPDATE_SHARE = (250, 5000), 0.02
"""The log is brought up to date after this part of the lesson so far, within these bounds."""
_SNAPSHOT_STEPS, _SNAPSHOT_SHARE, _MOST_SNAPSHOTS = 500, 0.04, 6
_DECISIONS_AHEAD = 2
"""The game is ahead of its trainer, and each agent may make so many before a lesson reaches it."""
_CHANGED_GAME = 0.25
"""After a resume, a fall by this part of the whole rise is no play of the same weights."""


class Scoring(BehaviorSubscriber):
    """Keeps the behavior's episode log and its scoreboard up to date."""

    transient_attributes = (
        "_updated_at",
        "_scored_at",
        "_asked_at",
        "_started_at",
        "_snapshots",
        "_is_resumed",
    )

    def __init__(self, run: Run, behavior: BehaviorTrainer) -> None:
        super().__init__(run, behavior)
        self._log, self._board = behavior.episodes, behavior.scoreboard
        self._updated_at = self._scored_at = self._asked_at = behavior.step
        self._started_at = (behavior.step, run.time)
        self._snapshots = [behavior.snapshot]
        self._is_resumed = bool(self._board.conditions)
        self.subscribe(LessonStarted, self._note_conditions)
        self.subscribe(BatchCollected, self._update_if_due)
        self.subscribe(SnapshotTaken, lambda event: self._keep(behavior.snapshot))
        self.subscribe(TrainingEnded, self._score_the_rest)

    def _note_conditions(self, event: LessonStarted) -> None:
        """Start the log and the scoreboard afresh, if any condition of the score is new."""
        self._board.note_lesson(event.is_last)
        settings, collector = self.behavior.settings, self.run.collector
        parameters = {name: (event.numbers[name], str(x)) for name, x in event.parameters.items()}
        yardstick = settings.evaluation and settings.evaluation.model_dump()
        conditions = repr((parameters, self._board.method, yardstick))
        if smoothness := self.behavior.design.style.smoothness:
            conditions += f" with a smoothness of {smoothness}"
        if conditions == self._board.conditions:
            return
        if self.run.time > self._started_at[1]:
            agents = sum(len(collector.open_episodes(name)) for name in self.run.behaviors)
            ahead = _DECISIONS_AHEAD * agents + collector.decisions_in_flight
            self._log.restart(self.run.time + ahead)
        if self.behavior.is_training:
            self._is_resumed = False
            self._restart(conditions)

    def _restart(self, conditions: str) -> None:
        self._scored_at = self.behavior.step
        self._board.restart(self.behavior.step, conditions)
        self.run.events.publish(ScoresRestarted(self.behavior.name))

    def _update_if_due(self, event: BatchCollected) -> None:
        step = self.behavior.step
        least, most = _UPDATE_STEPS
        in_lesson = step - self._board.start
        if step - self._asked_at >= max(_SNAPSHOT_STEPS, _SNAPSHOT_SHARE * in_lesson):
            self._asked_at = step
            self.behavior.request_snapshot()
        is_due = step - self._updated_at >= min(max(least, _UPDATE_SHARE * in_lesson), most)
        if is_due or not self.behavior.is_training:
            self._updated_at = step
            self._update_log()
            if not (self.behavior.is_training and self._has_comparable_play):
                return
            if cohort := self._log.take_cohort(step - self._scored_at, in_lesson):
                self._scored_at = step
                self._record(cohort)

    @property
    def _has_comparable_play(self) -> bool:
        """Whether the log's unit can be trusted. After a resume, no episode may have ended yet."""
        before = self._board.latest_in_training
        return self._log.is_unit_sure or not before or before.unit == "rate"

    def _update_log(self) -> None:
        name, collector = self.behavior.name, self.run.collector
        ended, playing = collector.take_episodes(name), collector.open_episodes(name)
        if self._log.add(ended, playing, self.run.time) and self.behavior.is_training:
            self._board.forget()
            self.run.events.publish(ScoresRestarted(name))
        self.run.events.publish(EpisodesLogged(name, ended))

    def _record(self, cohort: Cohort) -> None:
        if self._is_resumed and self._is_of_another_game(cohort.score):
            logger.info(
                "%s scores quite unlike before the resume, so the game seems to have changed. "
                "Its earlier models are no longer compared with the new ones.",
                self.behavior.name,
            )
            self.behavior.checkpoints.back_up_best()
            self._restart(self._board.conditions)
        self._is_resumed = False
        step = max(self._board.start, self._step_at(cohort.middle))
        self._board.add_training(Measurement(step, cohort.score))
        self._nominate(cohort)

    def _is_of_another_game(self, score: Score) -> bool:
        before = self._board.latest_in_training
        if not before or self.behavior.settings.self_play:
            return False
        if before.unit != score.unit:
            return True
        rise = before.value - min(x.score.value for x in self._board.training)
        return before.low - score.high > _CHANGED_GAME * rise

    def _nominate(self, cohort: Cohort) -> None:
        # An average trails the play that it is made of.
        time = cohort.end if self._board.method == "trials" else cohort.middle
        nearest = min(self._snapshots, key=lambda snapshot: abs(snapshot.time - time))
        self._snapshots = [x for x in self._snapshots if x.time >= nearest.time]
        self._board.nominate(nearest, cohort.score, cohort.arrivals)
        self.run.events.publish(ScoreChanged(self.behavior.name))

    def _score_the_rest(self, event: TrainingEnded) -> None:
        """Score the last play. The checkpoint is from before, so a resume is not affected."""
        self._update_log()
        self._keep(self.behavior.snapshot)
        if self._has_comparable_play and (cohort := self._log.last_cohort()):
            self._record(cohort)
        self._board.prefer_final(self.behavior.snapshot)
        self.run.events.publish(ScoreChanged(self.behavior.name))

    def _keep(self, snapshot: Snapshot) -> None:
        self._snapshots.append(snapshot)
        if len(self._snapshots) > _MOST_SNAPSHOTS:
            del self._snapshots[most_crowded([x.time for x in self._snapshots])]

    def _step_at(self, time: float) -> int:
        """Estimate the behavior's step at a time of the run, which counts others' decisions too."""
        first_step, first_time = self._started_at
        share = (time - first_time) / max(1, self.run.time - first_time)
        return first_step + math.ceil(share * (self.behavior.step - first_step))
