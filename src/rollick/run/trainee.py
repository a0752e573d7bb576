"""One behavior that is being trained: when it learns, and when the game gets its new weights."""

from rollick.config.run import RunSettings
from rollick.learn.blocks import Block
from rollick.run import tasks
from rollick.run.collector import Collector
from rollick.run.hardware import threads_for
from rollick.run.scorecard import Scorecard, steps_to_multiple
from rollick.run.tasks import Enrolment, News
from rollick.run.workshop import Job, Workshop

HEAD_START = 0.5
"""The part of its lag that the game plays before it heeds the learner, who begins with no news."""


class Trainee:
    """The game is paced against the learner, and gets its weights after a fixed number of steps.

    So no pause is long, and the result does not depend on which of the two is quicker.
    """

    kept = ("news", "_coming", "_blocks", "_started_at", "_swap_after")

    def __init__(
        self,
        name: str,
        settings: RunSettings,
        enrolment: Enrolment,
        card: Scorecard,
        collector: Collector,
        workshop: Workshop,
    ) -> None:
        self.news = enrolment.news
        """That whose weights the game has."""
        self.design, self._name, self._card = enrolment.design, name, card
        self._settings, learning = settings.behaviors[name], settings.torch_settings
        self._collector, self._workshop = collector, workshop
        self._lag = 0 if learning.no_overlap else enrolment.lag
        busy = 0 if learning.no_overlap else collector.games_here
        batch_size = self._settings.hyperparameters.batch_size
        self._threads = max(1, threads_for(self.design, batch_size, busy) // learning.learners)
        self._blocks: list[Block] = []
        self._job: Job[News] | None = None
        self._coming: News | None = None
        """That of a job which has ended before its time."""
        self._started_at, self._swap_after = 0, 0.0
        self.seconds_learning = 0.0
        self.plan_checkpoint()

    @property
    def at_rest(self) -> bool:
        return not (self._job or self._coming)

    @property
    def finished(self) -> bool:
        return self._card.step >= self._settings.max_steps or self.is_good_enough

    @property
    def is_good_enough(self) -> bool:
        wanted = self._settings.stop_at_reward
        return (
            wanted is not None
            and (reward := self._card.steady_reward) is not None
            and reward >= wanted
        )

    @property
    def checkpoint_due(self) -> bool:
        return self._card.step >= self._next_checkpoint

    @property
    def steps_wanted(self) -> int:
        """A block is sealed as soon as anything waits for it."""
        stop = min(self._settings.max_steps, self._next_checkpoint)
        wanted = min(self._card.steps_wanted, stop - self._card.step)
        return min(wanted, self.news.steps_wanted - self._steps_held) if self.at_rest else wanted

    def plan_checkpoint(self) -> None:
        step = self._card.step
        self._next_checkpoint = step + steps_to_multiple(step, self._settings.checkpoint_interval)

    def receive(self, block: Block) -> None:
        self._blocks.append(block)

    def start_work(self) -> None:
        """Hand the learner what has come, if it is free."""
        held = self._steps_held
        updates = held >= self.news.steps_wanted
        if self.at_rest and (self._blocks or updates):
            work = (self._blocks, self._threads, self._card.step if updates else None)
            self._job, self._blocks = self._workshop.submit(tasks.learn, self._name, *work), []
            self._started_at = self._collector.decisions[self._name]
            if updates:
                self._swap_after = self._lag * (self.news.steps_unused + held)
            else:  # It has to be free again in time for the update.
                self._swap_after = self._lag * min(held, self.news.steps_wanted - held)

    def keep_pace(self) -> bool:
        """Give the learner a moment, if it is behind the game. Says whether it has caught up."""
        played = self._collector.decisions[self._name] - self._started_at
        is_time = played >= self._swap_after
        owed = 1 if is_time else (played / self._swap_after - HEAD_START) / (1 - HEAD_START)
        if not self.catch_up(owed):
            return False
        if is_time:
            self.swap()
        return True

    def catch_up(self, fraction: float = 1) -> bool:
        """Likewise, for that much of its job."""
        if self._job and not self._job.has_reached(fraction):
            self._job.attend()
            return False
        if self._job and self._job.results:
            self._coming, self._job = self._job.wait(), None
            self.seconds_learning += self._coming.seconds
        return True

    def swap(self) -> None:
        if self._coming:
            self.news, self._coming = self._coming, None
            self._card.note(self.news.statistics)
            self._collector.set_weights(self._name, self.news.weights)

    @property
    def _steps_held(self) -> int:
        return sum(block.steps for block in self._blocks)
