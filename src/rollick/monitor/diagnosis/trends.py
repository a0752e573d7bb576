"""The trend of a noisy curve: its levels over some stretches of steps, with their uncertainty."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from rollick.core.episodes.score import Level, Measurement, Score, level
from rollick.monitor.diagnosis.cohorts import cohorts
from rollick.monitor.diagnosis.evidence import ELO, REWARD, Curve, Evidence

_LEAST_POINTS, _FIRST_EPISODES, _STRETCHES = 6, 30, 10
_LEAST_SCORES = 4
_ELO_DRIFT = 3
"""A rating wanders by about this much while skill stays the same, and does so smoothly."""


class Trend(ABC):
    """The levels of a curve in the present lesson, from which rules read how training goes.

    Attributes:
        name: What the curve shows, as a sentence would call it.
        first: Its level at the very start, as `last` is that of its last tenth.
        best: The level of its best tenth.
    """

    def __init__(self, name: str, first: Level) -> None:
        self.name, self.first = name, first
        self.last = self.level(1 - 1 / _STRETCHES, 1)
        starts = np.linspace(0, 1 - 1 / _STRETCHES, 2 * _STRETCHES - 1)
        levels = [self.level(start, start + 1 / _STRETCHES) for start in starts]
        self.best = max(levels, key=lambda level: level.mean)

    @property
    def gain(self) -> float:
        return max(0, self.best.mean - self.first.mean)

    @property
    def has_risen(self) -> bool:
        return self.best.exceeds(self.first)

    @abstractmethod
    def level(self, start: float, end: float) -> Level:
        """Give the level between two fractions of the curve's length."""


class ScoreTrend(Trend):
    """The trend of the score, whose measurements know their own errors."""

    def __init__(self, curve: Sequence[Measurement], start: int, first: Score) -> None:
        self._curve, self._start = curve, start
        name = "rating" if curve[0].score.unit == "rating" else "score"
        super().__init__(name, Level(first.value, first.error, start, curve[0].step))

    def level(self, start: float, end: float) -> Level:
        length = self._curve[-1].step - self._start
        return level(self._curve, self._start + start * length, self._start + end * length + 0.5)


class ChartTrend(Trend):
    """The trend of a chart: all that a run of ML-Agents has, and what a lesson may go by."""

    def __init__(self, name: str, curve: Curve, first: Level | None = None) -> None:
        self._curve = curve
        self._least_error = _ELO_DRIFT if name == "ELO" else 0
        super().__init__(name, first or self.level(0, 1 / (4 * _STRETCHES)))

    def level(self, start: float, end: float) -> Level:
        curve, count = self._curve, len(self._curve)
        first = min(round(start * count), count - 1)
        last = max(round(end * count), first + 1)
        part, around = curve[first:last], curve[max(0, first - 2) : last + 2]
        # Differences between neighbours show the noise, and hardly any of the trend.
        weights = 1 / (1 / around.counts[1:] + 1 / around.counts[:-1])
        variance = np.mean(np.diff(around.values) ** 2 * weights)
        error = max(self._least_error, math.sqrt(variance / part.counts.sum()))
        mean = float(np.average(part.values, weights=part.counts))
        return Level(mean, error, int(curve.steps[max(0, first - 1)]), int(part.steps[-1]))


def score_trend(
    scores: Sequence[Measurement], start: int, first: Score | None = None
) -> Trend | None:
    curve = [x for x in scores if x.step >= start]
    if len(curve) < _LEAST_SCORES:
        return None
    return ScoreTrend(curve, start, first or curve[0].score)


@lru_cache(4)  # Many rules ask for it.
def trend(evidence: Evidence, tag: str | None = None) -> Trend | None:
    """Follow a curve, by default the score. Give None while it is too short."""
    if tag is None and evidence.setup.is_scored:
        return score_trend(evidence.scores, evidence.scores_start, evidence.first_score)
    tag = tag or _skill_tag(evidence)
    start, first = evidence.lesson_start, None
    if tag != ELO and evidence.episode_count:
        if len(earliest := cohorts(evidence).every[:_FIRST_EPISODES]) < 2:
            return None
        # The curve begins with the episodes that ended first, which may be just the lucky ones.
        start, returns = max(start, int(earliest.steps.max())), earliest.returns
        error = float(returns.std(ddof=1)) / math.sqrt(len(returns))
        first = Level(float(returns.mean()), error, evidence.lesson_start, start)
    curve = evidence.curve(tag)[evidence.curve(tag).steps > start]
    if start:  # The period in which the start lies holds episodes from before it too.
        curve = curve[1:]
    has_few_samples = evidence.episode_count and curve.counts.sum() < _FIRST_EPISODES
    if len(curve) < _LEAST_POINTS or has_few_samples:
        return None
    return ChartTrend("ELO" if tag == ELO else "reward", curve, first if tag == REWARD else None)


def length_change(evidence: Evidence) -> tuple[float, float] | None:
    """Give the early and the recent length of episodes, if those differ and their rewards do not.

    Where every episode earns the same, as with -1 for a death that is sure to come, this is all
    that learning can change.
    """
    groups = cohorts(evidence)
    returns = groups.every.returns
    if not len(groups.recent) or returns.std() > 0.1 * abs(returns.mean()):
        return None
    early, recent = float(groups.early.lengths.mean()), float(groups.recent.lengths.mean())
    return (early, recent) if max(early, recent) > 1.5 * min(early, recent) else None


def outline(evidence: Evidence, points: int = 20) -> tuple[float, ...]:
    """Give the curve that shows skill, over the whole run, in at most so many points."""
    if evidence.setup.is_scored:
        steps, values = np.reshape([(x.step, x.score.value) for x in evidence.scores], (-1, 2)).T
        if len(steps) < 2:
            return tuple(values.tolist())
        return tuple(np.interp(np.linspace(steps[0], steps[-1], points), steps, values).tolist())
    curve = evidence.curve(_skill_tag(evidence))
    starts = np.unique(np.arange(points) * len(curve) // points)[: len(curve)]
    return tuple(curve.merged(starts).values.tolist())


def _skill_tag(evidence: Evidence) -> str:
    """Name the curve that shows skill. In self-play the reward depends on the opponent."""
    return ELO if len(evidence.curve(ELO)) else REWARD
