"""Choosing `auto`'s effort: as much learning as fits into the time that a Unity game leaves."""

import itertools
import logging
import statistics
import time
from typing import NamedTuple

from rollick.config.sections.behavior import MAX_EFFORT
from rollick.learn.recipe import OffPolicyRecipe
from rollick.run.behavior import BehaviorTrainer
from rollick.run.events import BehaviorAdded, UpdateFinished
from rollick.run.hardware import CORES
from rollick.run.run import Run
from rollick.run.subscriber import BehaviorSubscriber
from rollick.run.timers import WAITING

logger = logging.getLogger(__name__)

WINDOWS, WINDOW_SECONDS = 3, 1
"""The median of so many is taken, so that a pause in the Editor does not count."""
SHARE_ALONGSIDE, SHARE_IN_TURNS = 0.7, 0.1
"""Of the game's time, what learning may take: on a spare core, or else while the game waits."""


class Reading(NamedTuple):
    """A behavior's running totals, at the end of an update."""

    decisions: int
    seconds_playing: float
    seconds_learning: float
    gradient_steps: int


def fitting_effort(readings: list[Reading], share: float) -> int:
    """Give the effort at which learning takes this share of the game's time.

    Args:
        readings: Taken at an effort of 1.
    """
    efforts = [
        share
        * (now.seconds_playing - before.seconds_playing)
        / (now.seconds_learning - before.seconds_learning)
        for before, now in itertools.pairwise(readings)
    ]
    return min(max(int(statistics.median(efforts)), 1), MAX_EFFORT)


class Effort(BehaviorSubscriber):
    """Times the game and the learner in a run's first seconds, unless the user has set `effort`.

    A game in Python is left at an effort of 1, so that one seed gives one result.
    """

    state_attributes = ("_effort",)

    def __init__(self, run: Run, behavior: BehaviorTrainer) -> None:
        super().__init__(run, behavior)
        self._effort: int | None = None
        self._readings: list[Reading] = []
        if behavior.is_training and chooses_effort(behavior):
            self.subscribe(BehaviorAdded, self._restore)
            self.subscribe(UpdateFinished, self._measure)

    def _restore(self, event: BehaviorAdded) -> None:
        if self._effort:
            self.behavior.set_effort(self._effort)

    def _measure(self, event: UpdateFinished) -> None:
        behavior = self.behavior
        if self._effort or not chooses_effort(behavior):  # Its agents may have joined groups.
            return
        playing = time.perf_counter() - self.run.collector.timers[WAITING].total
        now = Reading(
            behavior.decisions, playing, behavior.updates.seconds, behavior.result.gradient_steps
        )
        if not self._ends_a_window(now):
            return
        self._readings.append(now)
        # The first window is left out, since its gradient steps may still be being captured.
        if len(readings := self._readings[1:]) > WINDOWS:
            self._effort = fitting_effort(readings, self._share())
            behavior.set_effort(self._effort)
            decisions = now.decisions - readings[0].decisions
            logger.info(
                "%s makes %.0f decisions a second, which leaves time for an effort of %d.",
                behavior.name,
                decisions / (now.seconds_playing - readings[0].seconds_playing),
                self._effort,
            )

    def _ends_a_window(self, now: Reading) -> bool:
        if not self._readings:
            return now.gradient_steps > 0
        before = self._readings[-1]
        is_long = now.seconds_playing - before.seconds_playing >= WINDOW_SECONDS
        return is_long and now.gradient_steps > before.gradient_steps

    def _share(self) -> float:
        """Give this behavior's share of the game's time. All learners take turns on one core."""
        has_spare_core = self.run.collector.games_here < CORES
        overlaps = has_spare_core and not self.run.settings.torch_settings.no_overlap
        learners = sum(x.is_training for x in self.run.behaviors.values())
        return (SHARE_ALONGSIDE if overlaps else SHARE_IN_TURNS) / learners


def chooses_effort(behavior: BehaviorTrainer) -> bool:
    is_unity, is_given = bool(behavior.design.spec.unity_package), bool(behavior.settings.effort)
    return is_unity and isinstance(behavior.recipe, OffPolicyRecipe) and not is_given
