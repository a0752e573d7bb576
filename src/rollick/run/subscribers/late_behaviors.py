"""Waiting, in a resumed run, for unfinished behaviors that appear late in the game."""

import logging

from rollick.run.events import BehaviorAdded, StepEnded
from rollick.run.run import Run
from rollick.run.subscriber import Subscriber

logger = logging.getLogger(__name__)

_LEAST_PATIENCE = 20_000
"""The game is played for this many decisions, or for twice as many as a behavior took before."""


class LateBehaviors(Subscriber):
    """Notes when each behavior appears. After a resume, it stops waiting for one long overdue."""

    state_attributes = ("_appeared_at",)

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._appeared_at: dict[str, int] = {}
        self.subscribe(BehaviorAdded, self._note)
        self.subscribe(StepEnded, self._give_up_if_due)

    def _note(self, event: BehaviorAdded) -> None:
        before = self._appeared_at.get(event.behavior, 0)
        self._appeared_at[event.behavior] = max(before, self.run.time)

    def _give_up_if_due(self, event: StepEnded) -> None:
        run = self.run
        if run.awaited and all(behavior.is_finished for behavior in run.behaviors.values()):
            slowest = max(self._appeared_at.get(name, 0) for name in run.awaited)
            if run.time > max(_LEAST_PATIENCE, 2 * slowest):
                logger.warning(
                    "%s has not finished training, but has not appeared in %d decisions.",
                    " and ".join(f"`{name}`" for name in sorted(run.awaited)),
                    run.time,
                )
                run.give_up_on_awaited()
