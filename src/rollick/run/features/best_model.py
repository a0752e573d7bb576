"""`<Behavior>.best.onnx`: the weights that have earned the highest score in the present lesson."""

import time
import zlib
from typing import Any

from rollick.run.behavior import BehaviorTrainer, Run
from rollick.run.events import (
    BehaviorAdded,
    CheckpointStarting,
    LessonStarted,
    ScoreMeasured,
    SummaryReady,
)
from rollick.run.subscriber import BehaviorSubscriber
from rollick.store.files import back_up, newest, reading


class BestModel(BehaviorSubscriber):
    state_attributes = ("_best", "_checksum", "_lessons")

    def __init__(self, run: Run, behavior: BehaviorTrainer) -> None:
        super().__init__(run, behavior)
        self._path = run.folder.best_model(behavior.name)
        self._best: dict[str, Any] = {}
        self._checksum: int | None = None
        self._lessons: dict[str, int] | None = None
        self._latest: ScoreMeasured | None = None
        if behavior.is_training and not behavior.settings.self_play:  # Its rewards say nothing.
            self.subscribe(BehaviorAdded, self._check_file)
            self.subscribe(LessonStarted, self._start_afresh)
            self.subscribe(ScoreMeasured, self._remember)
            self.subscribe(SummaryReady, self._save_if_best)
            self.subscribe(CheckpointStarting, self._save_if_best)

    def _check_file(self, event: BehaviorAdded) -> None:
        """After a kill, or `--resume-from`, the file may be newer than what is known of it."""
        if not (path := newest(self._path)).exists():
            self._best = {}
        elif self.run.settings.checkpoint_settings.resume:
            with reading(path) as file:
                is_known = self._best and self._checksum in (None, zlib.crc32(file.read()))
            if not is_known:
                back_up(self._path)
                self._best = {}

    def _start_afresh(self, event: LessonStarted) -> None:
        if self._lessons not in (None, event.numbers) and self.behavior.is_training:
            self._best, self._latest = {}, None
            self.behavior.checkpoints.discard_best()
        self._lessons = event.numbers

    def _remember(self, event: ScoreMeasured) -> None:
        self._latest = event

    def _save_if_best(self, event: object) -> None:
        latest, self._latest = self._latest, None
        # Of equal scores the later wins, since a score has a ceiling and skill may not.
        if latest and (not self._best or latest.score >= self._best["reward"]):
            self.behavior.checkpoints.save_best(model := self.behavior.export(latest.weights))
            self._best = {
                "steps": latest.step,
                "reward": latest.score,
                "creation_time": time.time(),
            }
            self._checksum = zlib.crc32(model)
