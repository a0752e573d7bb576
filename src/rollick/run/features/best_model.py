"""`<Behavior>.best.onnx`: the weights that earned the highest mean reward."""

import time
from typing import Any

from rollick.run.behavior import BehaviorTrainer, Run
from rollick.run.episode_stats import RECENT_EPISODES
from rollick.run.events import BatchCollected, CheckpointStarting, LessonStarted, SummaryReady
from rollick.run.subscriber import BehaviorSubscriber


class BestModel(BehaviorSubscriber):
    state_attributes = ("_best",)

    def __init__(self, run: Run, behavior: BehaviorTrainer) -> None:
        super().__init__(run, behavior)
        self._best: dict[str, Any] = {}
        self._episodes = 0
        if behavior.is_training and not behavior.settings.self_play:  # Its rewards say nothing.
            self.subscribe(BatchCollected, self._count)
            self.subscribe(LessonStarted, self._forget)
            self.subscribe(SummaryReady, self._save_if_best)
            self.subscribe(CheckpointStarting, self._save_if_best)

    def _count(self, event: BatchCollected) -> None:
        self._episodes += len(event.episodes.scores)

    def _forget(self, event: LessonStarted) -> None:
        self._best, self._episodes = {}, 0

    def _save_if_best(self, event: object) -> None:
        behavior, reward = self.behavior, self.behavior.stats.reward
        if (
            behavior.is_training
            and self._episodes >= RECENT_EPISODES
            and (not self._best or reward > self._best["reward"])
        ):
            behavior.checkpoints.save_best(behavior.export(behavior.result.weights))
            self._best = {"steps": behavior.step, "reward": reward, "creation_time": time.time()}
