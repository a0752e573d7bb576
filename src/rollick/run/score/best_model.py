"""Writing the best model and its checkpoint, and taking them up again after a resume."""

import time
from typing import Any

from rollick.checkpoints.best import read_best
from rollick.checkpoints.checkpoint import Checkpoint
from rollick.checkpoints.designs import read_design
from rollick.core.episodes.score import Score
from rollick.core.style import PlayStyle
from rollick.run.behavior import BehaviorTrainer
from rollick.run.episodes import Arrivals
from rollick.run.events import (
    BehaviorAdded,
    CheckpointStarting,
    ScoreChanged,
    ScoresRestarted,
    SummaryReady,
)
from rollick.run.run import Run
from rollick.run.score.scoreboard import Candidate, Snapshot
from rollick.run.subscriber import BehaviorSubscriber


class BestModel(BehaviorSubscriber):
    """Keeps a behavior's best model on disk. Its state is for `training_status.json`."""

    state_attributes = ("_best",)

    def __init__(self, run: Run, behavior: BehaviorTrainer) -> None:
        super().__init__(run, behavior)
        self._board, self._files = behavior.scoreboard, behavior.checkpoints
        self._best: dict[str, Any] = {}
        self._written: tuple[Candidate, PlayStyle] | None = None
        if behavior.is_training:
            self.subscribe(BehaviorAdded, self._take_up)
            self.subscribe(ScoresRestarted, self._discard)
            self.subscribe(SummaryReady, self._write_if_new)
            self.subscribe(CheckpointStarting, self._write_if_new)
            self.subscribe(ScoreChanged, self._write_if_final)

    def _take_up(self, event: BehaviorAdded) -> None:
        """On a resume, read the best model's checkpoint, which may be newer than the run's."""
        if not self.run.settings.checkpoint_settings.resume:
            return
        saved = read_best(self.run.folder.behavior(event.behavior))
        if not saved or saved.values["best"]["conditions"] != self._board.conditions:
            self._best = {}
            self._files.back_up_best()
            self._files.discard_best()
            return
        self._board.inherit(_candidate(saved))
        self._write_if_new(event)

    def _discard(self, event: ScoresRestarted) -> None:
        if self._written:
            self._best, self._written = {}, None
            self._files.discard_best()

    def _write_if_final(self, event: ScoreChanged) -> None:
        if not self.behavior.is_training:
            self._write_if_new(event)

    def _write_if_new(self, event: object) -> None:
        if (best := self._board.shipped) is None:
            return
        style = best.style or self.behavior.style
        if (best, style) == self._written:
            return
        snapshot, score = best.snapshot, best.score
        facts = {
            "conditions": self._board.conditions,
            "score": tuple(score),
            "is_measured": best.is_measured,
            "in_training": best.in_training,
            "mean_return": best.mean_return and tuple(best.mean_return),
            "results": best.results,
            "arrivals": best.arrivals and tuple(best.arrivals),
            "is_final_model": self._files.ships_best,
        }
        values = {"best": facts}
        checkpoint = self.behavior.checkpoint(snapshot.step, snapshot.tensors, values, style)
        self._files.save_best(checkpoint, self.behavior.export(snapshot.weights, style))
        self._written = (best, style)
        self._best = {"steps": snapshot.step, "reward": score.value, "creation_time": time.time()}


def _candidate(saved: Checkpoint) -> Candidate:
    facts = saved.values["best"]
    return Candidate(
        Snapshot(saved.step, 0, dict(saved.tensors)),
        Score(*facts["score"]),
        is_measured=facts["is_measured"],
        in_training=facts["in_training"],
        mean_return=facts["mean_return"] and Score(*facts["mean_return"]),
        results=facts["results"],
        is_inherited=True,
        style=read_design(saved.values["design"]).style if facts["is_measured"] else None,
        arrivals=Arrivals(*facts["arrivals"]) if facts.get("arrivals") else None,
    )
