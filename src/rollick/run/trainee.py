"""One behavior that is being trained: when it learns, and when the game gets its new weights."""

from rollick.config.behavior import BehaviorSettings
from rollick.learn.blocks import Block
from rollick.run import tasks
from rollick.run.collector import Collector
from rollick.run.hardware import threads_for
from rollick.run.scorecard import Scorecard, steps_to_multiple
from rollick.run.tasks import Enrolment, News
from rollick.run.workshop import Job, Workshop

LAG = 0.5
"""While the learner works, the game plays this fraction of the steps that it is working on."""


class Trainee:
    """The game is paced against the learner, and gets its weights after a fixed number of steps.

    So no pause is long, and the result does not depend on which of the two is quicker.
    """

    def __init__(
        self,
        name: str,
        settings: BehaviorSettings,
        enrolment: Enrolment,
        card: Scorecard,
        collector: Collector,
        workshop: Workshop,
        lag: float,
    ) -> None:
        self.news = enrolment.news
        self._name, self._settings, self._card = name, settings, card
        self._collector, self._workshop, self._lag = collector, workshop, lag
        self._threads = threads_for(enrolment.design, settings.hyperparameters.batch_size)
        self._blocks: list[Block] = []
        self._job: Job[News] | None = None
        self._started_at, self._swap_after = 0, 0.0
        self.plan_checkpoint()

    @property
    def at_rest(self) -> bool:
        return self._job is None

    @property
    def finished(self) -> bool:
        return self._card.step >= self._settings.max_steps

    @property
    def checkpoint_due(self) -> bool:
        return self._card.step >= self._next_checkpoint

    @property
    def steps_wanted(self) -> int:
        """A block is sealed as soon as anything waits for it."""
        step = self._card.step
        wanted = min(self._card.steps_wanted, self._settings.max_steps - step)
        if self.at_rest:
            return min(
                wanted, self.news.steps_wanted - self._steps_held, self._next_checkpoint - step
            )
        return wanted

    def plan_checkpoint(self) -> None:
        step = self._card.step
        self._next_checkpoint = step + steps_to_multiple(step, self._settings.checkpoint_interval)

    def receive(self, block: Block) -> None:
        self._blocks.append(block)

    def start_work(self) -> None:
        """Hand the learner what has come, if it is free."""
        step, held = self._card.step, self._steps_held
        updates = held >= self.news.steps_wanted and step <= self._settings.max_steps
        if self.at_rest and (self._blocks or updates):
            work = (self._blocks, self._threads, step if updates else None)
            self._job, self._blocks = self._workshop.submit(tasks.learn, self._name, *work), []
            self._started_at = self._collector.decisions[self._name]
            if updates:
                self._swap_after = self._lag * (self.news.steps_unused + held)
            else:  # It has to be free again in time for the update.
                self._swap_after = self._lag * min(held, self.news.steps_wanted - held)

    def keep_pace(self) -> bool:
        """Give the learner a moment, if it is behind the game. Says whether it has caught up."""
        if not self._job:
            return True
        played = self._collector.decisions[self._name] - self._started_at
        is_time = played >= self._swap_after or self.finished
        if not self._job.has_reached(1 if is_time else played / self._swap_after):
            self._job.attend()
            return False
        if is_time:
            self.news, self._job = self._job.wait(), None
            self._card.note(self.news.statistics)
            self._collector.set_weights(self._name, self.news.weights)
        return True

    @property
    def _steps_held(self) -> int:
        return sum(block.steps for block in self._blocks)
