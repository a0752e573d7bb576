"""Putting a behavior's evidence together, from its batches, statistics and lessons."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rollick.core.statistics import Aggregation, Statistic
from rollick.core.steps import Array
from rollick.learn.data.batches import TrajectoryBatch, merged, no_rows
from rollick.learn.data.tree import row_bytes, stacked
from rollick.monitor import episode_stats
from rollick.monitor.diagnosis.evidence import (
    LENGTH,
    REWARD,
    REWARD_SQUARED,
    SECONDS,
    Episodes,
    Evidence,
    LessonRecord,
)
from rollick.monitor.recorder.following import EpisodeFollower
from rollick.monitor.recorder.networks import InputWeights, input_weights
from rollick.monitor.recorder.steps import RewardTally, StepTally
from rollick.monitor.recorder.tallies import EpisodeSample, Timeline
from rollick.nn.policy import Policy

MAX_CURVES = 100
PER_STEP = " (per step)"
"""Ends the tag of a statistic that is summed, since periods have no fixed length."""
_WAITING_STEPS, _WAITING_BYTES, _WAITING_STATISTICS = 10_000, 8 * 10**6, 2000
"""With more, catching up would freeze the game for a moment."""
_LESSON_TAG = "Environment/Lesson Number/"


class _Arrival(NamedTuple):
    """A batch with its episodes, and the behavior's step and seconds of training after it."""

    batch: TrajectoryBatch
    ended: episode_stats.EndedEpisodes
    step: int
    seconds: float


class TrainingRecorder:
    """Goes on from `earlier`, which on a resume is the evidence up to the checkpoint's step.

    What it is given waits until `catch_up`, since many batches take hardly longer than one.

    Args:
        oldest_open_episode: Gives what the collector's method of that name gives.
    """

    def __init__(
        self, earlier: Evidence, policy: Policy, oldest_open_episode: Callable[[], float]
    ) -> None:
        self.policy, self.follower = policy, EpisodeFollower(policy.design)
        self._step, self._earlier, self._oldest_open = earlier.steps, earlier, oldest_open_episode
        self._timeline = Timeline(earlier.curves)
        self._episodes = EpisodeSample(earlier.episodes, earlier.episode_count)
        self._steps, self._rewards = StepTally(policy.design), RewardTally(earlier.reward_range)
        self._weights: InputWeights | None = None
        self._lessons = list(earlier.lessons)
        self._changes = earlier.episodes.lessons.max(initial=0)
        self._began_before = earlier.episodes.began.max(initial=0)
        """After most resumes, decisions count from 0 again, and so this is added to them."""
        self._slots, self._summed = set[int](), set[str]()
        self._arrivals: list[_Arrival] = []
        self._statistics: list[tuple[int, Statistic]] = []
        step_bytes = row_bytes(no_rows(policy.design))
        self._most_waiting = min(_WAITING_STEPS, _WAITING_BYTES // step_bytes)

    def add_batch(
        self, batch: TrajectoryBatch, ended: episode_stats.EndedEpisodes, step: int, seconds: float
    ) -> None:
        self._step = step
        self._arrivals.append(_Arrival(batch, ended, step, seconds))
        if step - self._arrivals[0].step + batch.steps >= self._most_waiting:
            self.catch_up()

    def add_statistics(self, statistics: Iterable[Statistic]) -> None:
        self._statistics += ((self._step, statistic) for statistic in statistics)
        if len(self._statistics) > _WAITING_STATISTICS:
            self._count_statistics()

    def catch_up(self) -> None:
        self._count_statistics()
        arrivals, self._arrivals = self._arrivals, []
        if not arrivals:
            return
        batches, endings, steps, seconds = zip(*arrivals, strict=True)
        batch, add = merged(batches) if batches[1:] else batches[0], self._timeline.add
        self._steps.add(batch)
        self.follower.add(batch, self._oldest_open())
        self._slots.update(batch.slots.tolist())
        seconds_before = self._earlier.curve(SECONDS).values.max(initial=0)
        add(SECONDS, np.array(steps), np.array(seconds) + seconds_before)
        for tag in self._summed:
            add(tag, np.array(steps), 0, np.array([x.steps for x in batches]))

        ended, at = stacked(endings), np.repeat(steps, [len(x.slots) for x in endings])
        returns = ended.returns + ended.group_returns
        for tag, x in {REWARD: returns, REWARD_SQUARED: returns**2, LENGTH: ended.lengths}.items():
            add(tag, at, x)
        when = (ended.began + self._began_before, at, np.full(len(at), self._changes))
        rewards = (ended.last_rewards, *self._rewards.add(batch))
        self._episodes.add(Episodes(*when, returns, ended.lengths, *rewards, ended.interrupted))

    def _count_statistics(self) -> None:
        by_tag: dict[tuple[str, bool], list[tuple[int, Array]]] = defaultdict(list)
        for step, (tag, samples, aggregation) in self._statistics:
            if not tag.startswith(_LESSON_TAG):
                by_tag[tag, aggregation == Aggregation.SUM].append((step, np.ravel(samples)))
        self._statistics = []
        for (tag, is_sum), parts in by_tag.items():
            name, (steps, arrays) = tag + PER_STEP * is_sum, zip(*parts, strict=True)
            if name in self._timeline or len(self._timeline) < MAX_CURVES:
                at = np.repeat(steps, list(map(len, arrays)))
                self._timeline.add(name, at, np.concatenate(arrays), 0 if is_sum else 1)
                if is_sum:
                    self._summed.add(name)

    def start_lessons(self, present: Iterable[LessonRecord]) -> None:
        """Note the lesson that each parameter is at. A resume may bring another threshold."""
        self.catch_up()
        places = {lesson.parameter: index for index, lesson in enumerate(self._lessons)}
        has_changed = False
        for lesson in present:
            index = places.get(lesson.parameter)
            if index is not None and (old := self._lessons[index]).number == lesson.number:
                self._lessons[index] = replace(lesson, step=old.step)
            else:
                self._lessons.append(lesson)
                has_changed |= index is not None
        self._changes += has_changed

    def weigh_inputs(self) -> None:
        """Measure what `policy` heeds, with the weights that it has now."""
        self.catch_up()
        if self._steps:
            self._weights = input_weights(self.policy, self._steps.inputs())

    def evidence(self, **facts: Any) -> Evidence:
        """Give the evidence so far, with these of its fields from the caller."""
        self.catch_up()
        facts |= {
            "steps": self._step,
            "curves": self._timeline.curves(self._step),
            "episodes": self._episodes.episodes(),
            "episode_count": self._episodes.count,
            "reward_range": self._rewards.range,
            "lessons": list(self._lessons),
        }
        if not self._steps:
            return replace(self._earlier, **facts)
        sensors, open_since = self._steps.sensors(), self._oldest_open() + self._began_before
        if self._weights:
            whole, by_value = self._weights
            sensors = {
                index: replace(sensor, weight=float(whole[index]), weights=by_value[index])
                for index, sensor in sensors.items()
            }
        return replace(
            self._earlier,
            agents=len(self._slots),
            open_since=open_since if np.isfinite(open_since) else None,
            sensors=list(sensors.values()),
            continuous=self._steps.continuous(self.policy),
            branches=list(self._steps.branches()),
            **facts,
        )
