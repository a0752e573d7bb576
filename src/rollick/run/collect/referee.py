"""A behavior's episodes in training, and which of them a candidate model plays."""

from dataclasses import replace

import numpy as np

from rollick.core.episodes.table import (
    ENDLESS_DECISIONS,
    LEFTOVER,
    MAX_LENGTH,
    RATE_STEPS,
    EpisodeTable,
)
from rollick.core.episodes.tracker import EpisodeTracker
from rollick.core.state import Stateful
from rollick.core.steps import Flags, Ints, Step

STRETCH = 200
"""Where episodes never end, stretches this short give a score soon, even with many agents."""
_ROOM_TO_LAST = 1.25
"""An agent that lasts is cut once it has outlasted the longest whole episode by this factor."""


class Referee(Stateful):
    """Tracks the learning teams' episodes, and gives some of them to a model that is on trial.

    In its tables, `players` is the number of the trial that an episode belongs to, or else 0.

    Attributes:
        has_trial: Some of a trial's episodes are open, or are yet to begin.
    """

    state_attributes = ("has_trial", "_tracker", "_trial", "_first", "_end", "_ended")

    def __init__(self) -> None:
        self._tracker = EpisodeTracker(RATE_STEPS, STRETCH, ENDLESS_DECISIONS)
        self.has_trial = False
        self._trial = self._first = self._end = 0
        self._ended = EpisodeTable()

    def new_tracker(self) -> EpisodeTracker:
        """Give a tracker for a match, which counts episodes as they now count in training."""
        return EpisodeTracker(self._tracker.max_length, self._tracker.stretch, ENDLESS_DECISIONS)

    def reset(self, has_leftovers: bool) -> None:
        self._tracker.reset(has_leftovers)

    def add(self, step: Step, now: int) -> None:
        tracker = self._tracker
        tracker.add(step, now)
        if step.endings:
            longest = round(_ROOM_TO_LAST * tracker.longest)
            tracker.max_length = min(max(RATE_STEPS, longest), MAX_LENGTH)
        if self.has_trial and tracker.begun >= self._end:
            self.has_trial = bool(self._are_in_trial(tracker.open_numbers()).any())

    def start_trial(self, number: int, episodes: int) -> None:
        """Give a trial the next episodes. What is open of an earlier one goes to the learner."""
        self._ended = self.take_ended()
        self._trial, self.has_trial = number, episodes > 0
        self._first, self._end = self._tracker.begun, self._tracker.begun + episodes

    def in_trial(self, slots: Ints) -> Flags:
        return self._are_in_trial(self._tracker.numbers(slots))

    def take_ended(self) -> EpisodeTable:
        tables = [self._ended, self._labelled(self._tracker.take_ended())]
        self._ended = EpisodeTable()
        return EpisodeTable.joined(tables)

    def open_episodes(self, now: int) -> EpisodeTable:
        return self._labelled(self._tracker.open_episodes(now))

    def _labelled(self, table: EpisodeTable) -> EpisodeTable:
        table = table[(table.numbers != LEFTOVER) & np.isfinite(table.totals)]
        return replace(table, players=np.where(self._are_in_trial(table.numbers), self._trial, 0))

    def _are_in_trial(self, numbers: Ints) -> Flags:
        return (self._first <= numbers) & (numbers < self._end)
