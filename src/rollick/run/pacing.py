"""Pacing the game against the learner, by counting steps and never by the clock.

The game gets an update's weights after fixed numbers of steps, and waits only if the learner is
behind. So no pause is long, and the result does not depend on which of the two is quicker.
"""

from typing import NamedTuple

from rollick.core.state import Stateful

HEAD_START = 0.3
"""The game plays this part of its lag before it expects any progress from the learner."""
MAX_STAGES, STEPS_PER_STAGE = 8, 64
"""An update's weights reach the game in stages, so that few of the game's steps are very stale."""


class UpdatePlan(NamedTuple):
    """The learner's next work: taking in its batches, and with `updates` an update in `stages`.

    With `snapshots`, the result holds a copy of its networks.
    """

    updates: bool
    stages: int = 1
    snapshots: bool = False


class Pacer(Stateful):
    """Keeps the game in step: while the learner works on some steps, it may play `lag` as many."""

    state_attributes = ("steps_queued", "_started_at", "_allowance")

    def __init__(self, lag: float) -> None:
        self.steps_queued = 0
        """The steps that the learner has been sent, and has not yet been told to take in."""
        self._lag, self._started_at, self._allowance = lag, 0, 0.0

    def plan(self, decisions: int, steps_wanted: int, steps_unused: float) -> UpdatePlan | None:
        """Give an idle learner its next work, if there is any. `decisions` is the game's count."""
        queued, missing = self.steps_queued, steps_wanted - self.steps_queued
        if missing > 0 and not queued:
            return None
        self._started_at, self.steps_queued = decisions, 0
        if missing > 0:  # The learner has to be idle again in time for the update.
            self._allowance = self._lag * min(queued, missing)
            return UpdatePlan(updates=False)
        self._allowance = self._lag * (steps_unused + queued)
        return UpdatePlan(True, min(MAX_STAGES, round(self._allowance / STEPS_PER_STAGE)))

    def fraction_due(self, decisions: int) -> float:
        """Give the part of the planned work that must be done before the game plays on."""
        played = decisions - self._started_at
        if played >= self._allowance:
            return 1
        return (played / self._allowance - HEAD_START) / (1 - HEAD_START)


def steps_to_multiple(step: int, interval: int) -> int:
    return interval - step % interval
