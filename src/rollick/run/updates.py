"""A learner's updates as the run sees them: started, waited for, and passed on to the game."""

from collections import deque
from collections.abc import Callable

from rollick.core.state import Stateful
from rollick.core.system.rpc import Client, Future
from rollick.run.collect.collector import Collector
from rollick.run.interrupts import Stop
from rollick.run.pacing import Pacer
from rollick.run.remote.server import LearnerServer, UpdateProgress, UpdateResult
from rollick.run.timers import WAITING


class Updates(Stateful):
    """Keeps one behavior's learner at work, and gives the game its weights when they are due.

    Attributes:
        result: That of the latest update whose weights the game has.
        seconds: The time that the learner has spent on all of them.
    """

    state_attributes = ("result", "_next_result", "_stages", "pacer")

    def __init__(
        self,
        name: str,
        learners: Client,
        collector: Collector,
        stop: Stop,
        on_result: Callable[[UpdateResult], None],
    ) -> None:
        self._name, self._learners, self._collector, self._stop = name, learners, collector, stop
        self._on_result, self.seconds = on_result, 0.0

    def begin(self, result: UpdateResult, lag: float, threads: int) -> None:
        """Go on with a new learner, which stands as `result` says."""
        self.result, self.pacer, self._threads = result, Pacer(lag), threads
        self._running: Future[UpdateResult] | None = None
        self._progress, self._stages = UpdateProgress(0, 0), deque[UpdateProgress]()
        self._next_result: UpdateResult | None = None
        """The result of an update that finished before its weights were due."""

    @property
    def is_idle(self) -> bool:
        return not (self._running or self._next_result)

    @property
    def newest_result(self) -> UpdateResult:
        """The latest result that has arrived, even if it is not yet due."""
        return self._next_result or self.result

    def start(self, step: int, snapshots: bool) -> bool:
        """Give an idle learner its next work, and say whether there was any."""
        if not self.is_idle:
            return False
        plan = self.pacer.plan(self._decisions, self.result.steps_wanted, self.result.steps_unused)
        if plan:
            arguments = (self._name, plan._replace(snapshots=snapshots), step, self._threads)
            self._running = self._learners.submit(LearnerServer.learn, *arguments)
        return bool(plan)

    def keep_pace(self) -> None:
        """Wait for the learner if it is behind the game, and pass on the weights that are due."""
        if self.is_idle:
            return
        due = self.pacer.fraction_due(self._decisions)
        if not self.wait(due):
            return
        if due == 1:
            self.take_result()
        while self._stages and self._stages[0].fraction <= due:
            if weights := self._stages.popleft().weights:
                self._collector.set_weights(self._name, weights)

    def wait(self, fraction: float = 1) -> bool:
        """Wait until this much of the learner's work is done. Give up if the run must stop."""
        with self._collector.timers[WAITING]:
            while update := self._running:
                while update.progress:
                    self._note(update.progress.popleft())
                if update.done:
                    self._note(UpdateProgress(1, update.result().seconds))
                    self._next_result, self._running = update.result(), None
                    self._progress = UpdateProgress(0, 0)
                elif fraction <= self._progress.fraction < 1:
                    break
                elif self._stop.is_urgent:
                    return False
                else:
                    update.poll()
        return True

    def take_result(self) -> None:
        """Pass on a finished update, if there is one, whether or not it is due."""
        if self._next_result:
            self.result, self._next_result = self._next_result, None
            self._stages.clear()
            self._collector.set_weights(self._name, self.result.weights)
            self._on_result(self.result)

    @property
    def _decisions(self) -> int:
        return self._collector.decisions[self._name]

    def _note(self, progress: UpdateProgress) -> None:
        self.seconds += progress.seconds - self._progress.seconds
        self._progress = progress
        if progress.weights:
            self._stages.append(progress)
