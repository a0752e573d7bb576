"""A behavior's statistics between two summaries, and the line and chart points they become."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from rollick.core.statistics import Aggregation, Statistic
from rollick.learn.optimizer import SKIPPED
from rollick.run.charts import Charts
from rollick.run.timers import Timers

logger = logging.getLogger(__name__)

REWARD, GROUP_REWARD = "Environment/Cumulative Reward", "Environment/Group Cumulative Reward"
ELO = "Self-play/ELO"


@dataclass
class Series:
    aggregation: Aggregation = Aggregation.AVERAGE
    total: float = 0
    count: int = 0
    histogram: list[float] = field(default_factory=list)

    @property
    def value(self) -> float:
        return self.total if self.aggregation == Aggregation.SUM else self.total / self.count


def rewards(series: dict[str, Series]) -> list[str]:
    if not (reward := series.get(REWARD)):
        return ["No episode was completed since last summary"]
    if group := series.get(GROUP_REWARD):
        return [f"Mean Reward: {reward.value:.3f}", f"Mean Group Reward: {group.value:.3f}"]
    return [f"Mean Reward: {reward.value:.3f}", f"Std of Reward: {np.std(reward.histogram):.3f}"]


class Summaries:
    """`headline` picks what the printed line says."""

    kept = ("_series",)

    def __init__(
        self,
        name: str,
        charts: Charts | None,
        timers: Timers,
        headline: Callable[[dict[str, Series]], list[str]] = rewards,
    ) -> None:
        self._headline = headline
        self.name, self._charts, self._timers = name, charts, timers
        self._series: dict[str, Series] = defaultdict(Series)

    def add(self, statistics: Iterable[Statistic]) -> None:
        for tag, given, aggregation in statistics:
            samples = np.ravel(given)
            if not len(samples := samples[np.isfinite(samples)]):
                continue
            series = self._series[tag]
            series.aggregation = aggregation
            if aggregation == Aggregation.MOST_RECENT:
                series.total, series.count, samples = 0, 0, samples[-1:]
            elif aggregation == Aggregation.HISTOGRAM:
                series.histogram += samples.tolist()
            series.total += float(samples.sum(dtype=np.float64))
            series.count += len(samples)

    def write(self, step: int, training: bool) -> None:
        series, self._series = dict(self._series), defaultdict(Series)
        logger.info("%s", self._line(series, step, training))
        if skipped := series.get(SKIPPED):
            logger.warning(
                "%s: %d gradient steps were not finite, and their updates were undone. Look for a "
                "huge reward or observation, or lower `learning_rate`.",
                *(self.name, skipped.total),
            )
        if self._charts:
            histograms = {tag: one.histogram for tag, one in series.items() if one.histogram}
            self._charts.write(step, {tag: one.value for tag, one in series.items()}, histograms)
        for tag, one in (series | {"Step": Series(total=step, count=1)}).items():
            self._timers.gauge(f"{self.name}.{tag}.mean", one.total / one.count)
            self._timers.gauge(f"{self.name}.{tag}.sum", one.total)

    def _line(self, series: dict[str, Series], step: int, training: bool) -> str:
        parts = [self.name, f"Step: {step}", f"Time Elapsed: {self._timers.elapsed:.3f} s"]
        parts += [*self._headline(series), "Training" if training else "Not Training"]
        if elo := series.get(ELO):
            parts.append(f"ELO: {elo.value:.3f}")
        return ". ".join(parts) + "."
