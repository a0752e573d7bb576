"""One behavior that is being trained: when it learns, and when the game gets its new weights."""

from rollick.config.run import RunSettings
from rollick.learn.data.batches import TrajectoryBatch
from rollick.run import tasks
from rollick.run.collect.collector import Collector
from rollick.run.hardware import threads_for
from rollick.run.scorecard import Scorecard, steps_to_multiple
from rollick.run.tasks import Enrolment, News
from rollick.run.workshop import Draft, Job, Workshop

HEAD_START = 0.3
"""The part of its lag that the game plays before it heeds the learner, who begins with no news."""
MAX_STAGES, STEPS_PER_STAGE = 8, 64
"""An update's weights reach the game in stages, so that few of its steps are very stale."""


class Trainee:
    """The game is paced against the learner, and gets its weights after fixed numbers of steps.

    So no pause is long, and the result does not depend on which of the two is quicker.
    """

    kept = ("news", "_coming", "_drafts", "_steps_held", "_started_at", "_swap_after")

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
        self._steps_held = 0
        """Delivered, and not yet part of a job."""
        self._job: Job[News] | None = None
        self._coming: News | None = None
        """That of a job which has ended before its time."""
        self._drafts: list[Draft] = []
        self._started_at, self._swap_after = 0, 0.0
        self.seconds_learning = self._seconds_before_job = 0.0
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
        """A batch is sealed as soon as anything waits for it."""
        stop = min(self._settings.max_steps, self._next_checkpoint)
        wanted = min(self._card.steps_wanted, stop - self._card.step)
        return min(wanted, self.news.steps_wanted - self._steps_held) if self.at_rest else wanted

    def plan_checkpoint(self) -> None:
        step = self._card.step
        self._next_checkpoint = step + steps_to_multiple(step, self._settings.checkpoint_interval)

    def receive(self, batch: TrajectoryBatch) -> None:
        self._workshop.submit(tasks.deliver, self._name, batch)
        self._steps_held += batch.steps

    def start_work(self) -> None:
        """Set the learner to what has come, if it is free."""
        held, missing = self._steps_held, self.news.steps_wanted - self._steps_held
        if not self.at_rest or (missing > 0 and not held):
            return
        if missing > 0:  # It has to be free again in time for the update.
            update_at, stages, self._swap_after = None, 1, self._lag * min(held, missing)
        else:
            self._swap_after = self._lag * (self.news.steps_unused + held)
            stages = min(MAX_STAGES, round(self._swap_after / STEPS_PER_STAGE))
            update_at = self._card.step
        self._job = self._workshop.submit(tasks.learn, self._name, self._threads, update_at, stages)
        self._drafts, self._steps_held = self._job.drafts, 0
        self._started_at = self._collector.decisions[self._name]
        self._seconds_before_job = self.seconds_learning

    def keep_pace(self) -> bool:
        """Give the learner a moment, if it is behind the game. Says whether it has caught up."""
        played = self._collector.decisions[self._name] - self._started_at
        is_time = played >= self._swap_after
        owed = 1 if is_time else (played / self._swap_after - HEAD_START) / (1 - HEAD_START)
        if not self.catch_up(owed):
            return False
        if is_time:
            self.swap()
        while self._drafts and self._drafts[0].done <= owed:
            _, seconds, weights = self._drafts.pop(0)
            self.seconds_learning = max(self.seconds_learning, self._seconds_before_job + seconds)
            self._collector.set_weights(self._name, weights)
        return True

    def catch_up(self, fraction: float = 1) -> bool:
        """Likewise, for that much of its job."""
        if self._job and not self._job.has_reached(fraction):
            self._job.attend()
            return False
        if self._job and self._job.results:
            self._coming, self._job = self._job.wait(), None
            self.seconds_learning = self._seconds_before_job + self._coming.seconds
        return True

    def swap(self) -> None:
        if self._coming:
            self.news, self._coming, self._drafts = self._coming, None, []
            self._card.note(self.news.statistics)
            self._collector.set_weights(self._name, self.news.weights)
