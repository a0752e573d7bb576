"""One behavior that is being trained: when it learns, and when it is saved."""

from rollick.config.behavior import BehaviorSettings
from rollick.learn.learner import Learner
from rollick.nn.export import export
from rollick.run.collector import Collector
from rollick.run.hardware import threads_for, using_threads
from rollick.run.results import Progress
from rollick.run.scorecard import Scorecard, steps_to_multiple
from rollick.run.timers import Timers
from rollick.store.checkpoint import Checkpoint
from rollick.store.shelf import Shelf


class Trainee:
    def __init__(
        self,
        name: str,
        settings: BehaviorSettings,
        learner: Learner,
        card: Scorecard,
        shelf: Shelf,
        timers: Timers,
    ) -> None:
        self.name, self.learner, self.shelf = name, learner, shelf
        self._settings, self._card, self._timers = settings, card, timers
        self._weights = learner.policy.state_dict()
        self._threads = threads_for(learner.policy, settings.hyperparameters.batch_size)
        self._plan_checkpoint()

    @property
    def finished(self) -> bool:
        return self._card.step >= self._settings.max_steps

    @property
    def checkpoint_due(self) -> bool:
        return self._card.step >= self._next_checkpoint

    @property
    def progress(self) -> Progress:
        card, optimizer = self._card, self.learner.optimizer
        model = self.shelf.model if self.shelf.has_saved else None
        counts = (optimizer.steps, optimizer.batch_size)
        return Progress(card.step, self._settings.max_steps, card.reward, model, *counts)

    def advance(self, collector: Collector) -> None:
        """Take a block as soon as anything waits for it, and learn if it is time to."""
        milestone = min(self._next_checkpoint, self._settings.max_steps) - self._card.step
        wanted = min(self._card.steps_wanted, self.learner.steps_wanted, milestone)
        if collector.steps_ready(self.name) < max(1, wanted):
            return
        block = collector.seal(self.name)
        with self._timers["learning"]:
            self._card.note(self.learner.take(block))
            self._card.count(block, training=True)
            if not self.learner.steps_wanted and self._card.step <= self._settings.max_steps:
                with using_threads(self._threads):
                    for _ in self.learner.update(self._card.step / self._settings.max_steps):
                        pass
                self._card.note(self.learner.take_statistics())
            collector.set_weights(self.name, self._weights)

    def save(self) -> None:
        policy = self.learner.policy
        branches = policy.design.spec.actions.branches
        checkpoint = Checkpoint(self._card.step, self.learner.state(), branches)
        self.shelf.save(checkpoint, export(policy), self._card.reward)
        if self.learner.replay is not None:
            self.shelf.save_replay(self.learner.replay)
        self._plan_checkpoint()

    def _plan_checkpoint(self) -> None:
        step = self._card.step
        self._next_checkpoint = step + steps_to_multiple(step, self._settings.checkpoint_interval)
