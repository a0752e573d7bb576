"""Putting a behavior's evidence together, from its batches, statistics and lessons."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from rollick.core.statistics import Aggregation, Statistic
from rollick.diagnosis.evidence import (
    LENGTH,
    REWARD,
    REWARD_SQUARED,
    SECONDS,
    Episodes,
    Evidence,
    Lesson,
)
from rollick.diagnosis.tallies import EpisodeSample, Timeline
from rollick.learn.data.batches import TrajectoryBatch
from rollick.nn.policy import Policy
from rollick.run import episode_stats
from rollick.run.evidence.networks import InputWeights, input_weights
from rollick.run.evidence.steps import RewardTally, StepTally

MAX_CURVES = 100
PER_STEP = " (per step)"
"""Ends the tag of a statistic that is summed, since periods have no fixed length."""
_LESSON_TAG = "Environment/Lesson Number/"


class Recorder:
    """Goes on from `earlier`, which on a resume is the evidence up to the checkpoint's step."""

    def __init__(self, earlier: Evidence, policy: Policy) -> None:
        self.policy, self.step, self._earlier = policy, earlier.steps, earlier
        self._timeline = Timeline(earlier.curves)
        self._episodes = EpisodeSample(earlier.episodes, earlier.episode_count)
        self._steps, self._rewards = StepTally(policy.design), RewardTally(earlier.reward_range)
        self._weights: InputWeights | None = None
        self._lessons = list(earlier.lessons)
        self._changes = earlier.episodes.lessons.max(initial=0)
        self._slots, self._summed = set[int](), set[str]()
        self._began_offset: float | None = None

    def add_batch(
        self, batch: TrajectoryBatch, ended: episode_stats.Episodes, step: int, seconds: float
    ) -> None:
        self.step, add = step, self._timeline.add
        if self._began_offset is None:  # After most resumes, decisions count from 0 again.
            self._began_offset = self._earlier.episodes.began.max(initial=0)
        self._steps.add(batch)
        self._slots.update(batch.slots.tolist())
        add(SECONDS, step, seconds + self._earlier.curve(SECONDS).values.max(initial=0))
        for tag in self._summed:
            add(tag, step, 0, batch.steps)
        highest, idle = self._rewards.add(batch)
        if count := len(highest):
            returns = ended.returns + ended.group_returns
            add(REWARD, step, returns.sum(), count)
            add(REWARD_SQUARED, step, float(returns @ returns), count)
            add(LENGTH, step, ended.lengths.sum(), count)
            when = (ended.began + self._began_offset, np.full(count, step))
            columns = (returns, ended.lengths, ended.last_rewards, highest, idle, ended.interrupted)
            self._episodes.add(Episodes(*when, np.full(count, self._changes), *columns))

    def add_statistics(self, statistics: Iterable[Statistic]) -> None:
        for tag, samples, aggregation in statistics:
            is_sum, is_one = aggregation == Aggregation.SUM, isinstance(samples, float | int)
            name = tag + PER_STEP * is_sum
            has_room = name in self._timeline or len(self._timeline) < MAX_CURVES
            if has_room and not tag.startswith(_LESSON_TAG):
                numbers: Any = samples if is_one else np.asarray(samples)
                total, count = (numbers, 1) if is_one else (numbers.sum(), numbers.size)
                self._timeline.add(name, self.step, float(total), 0 if is_sum else count)
                if is_sum:
                    self._summed.add(name)

    def start_lessons(self, present: Iterable[Lesson]) -> None:
        """Note the lesson that each parameter is at. A resume may bring another threshold."""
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
        if self._steps:
            self._weights = input_weights(self.policy, self._steps.inputs())

    def evidence(self, open_since: float, **facts: Any) -> Evidence:
        """Give the evidence so far, with these of its fields from the caller."""
        facts |= {
            "steps": self.step,
            "curves": self._timeline.curves(self.step),
            "episodes": self._episodes.episodes(),
            "episode_count": self._episodes.count,
            "reward_range": self._rewards.range,
            "lessons": list(self._lessons),
        }
        if self._began_offset is None:
            return replace(self._earlier, **facts)
        sensors = self._steps.sensors()
        if self._weights:
            whole, by_value = self._weights
            sensors = {
                index: replace(sensor, weight=float(whole[index]), weights=by_value[index])
                for index, sensor in sensors.items()
            }
        return replace(
            self._earlier,
            agents=len(self._slots),
            open_since=open_since + self._began_offset if np.isfinite(open_since) else None,
            sensors=list(sensors.values()),
            continuous=self._steps.continuous(self.policy),
            branches=list(self._steps.branches()),
            **facts,
        )
