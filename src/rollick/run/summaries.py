"""A behavior's statistics between two summaries, and the line and chart points they become."""

import itertools
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from rollick.core.statistics import Aggregation, Statistic
from rollick.learn.compute.optimizer import SKIPPED
from rollick.run.charts import Charts
from rollick.run.timers import Timers
from rollick.run.writers import StatsSummary, StatsWriter

logger = logging.getLogger(__name__)

REWARD, GROUP_REWARD = "Environment/Cumulative Reward", "Environment/Group Cumulative Reward"
ELO = "Self-play/ELO"


@dataclass
class Series:
    aggregation: Aggregation = Aggregation.AVERAGE
    total: float = 0
    count: int = 0
    samples: list[float] = field(default_factory=list)
    """Only where a histogram, or a plugin, wants them."""

    @property
    def value(self) -> float:
        return self.total if self.aggregation == Aggregation.SUM else self.total / self.count


Headline: TypeAlias = Callable[[dict[str, Series]], list[str]]


def rewards(series: dict[str, Series]) -> list[str]:
    if not (reward := series.get(REWARD)):
        return ["No episode was completed since last summary"]
    if group := series.get(GROUP_REWARD):
        return [f"Mean Reward: {reward.value:.3f}", f"Mean Group Reward: {group.value:.3f}"]
    return [f"Mean Reward: {reward.value:.3f}", f"Std of Reward: {np.std(reward.samples):.3f}"]


class Summaries:
    """`headline` picks what the printed line says."""

    kept = ("_series",)

    def __init__(
        self,
        name: str,
        charts: Charts | None,
        timers: Timers,
        headline: Headline = rewards,
        writers: Sequence[StatsWriter] = (),
    ) -> None:
        self._headline, self._writers = headline, writers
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
                series.total, series.count, series.samples, samples = 0, 0, [], samples[-1:]
            if aggregation == Aggregation.HISTOGRAM or self._writers:
                series.samples += samples.tolist()
            for writer, sample in itertools.product(
                self._writers, samples if self._writers else ()
            ):
                writer.on_add_stat(self.name, tag, float(sample), aggregation)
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
            histograms = {
                tag: x.samples
                for tag, x in series.items()
                if x.aggregation == Aggregation.HISTOGRAM
            }
            self._charts.write(step, {tag: one.value for tag, one in series.items()}, histograms)
        for writer in self._writers:
            values = {
                tag: StatsSummary(one.samples, one.aggregation) for tag, one in series.items()
            }
            writer.write_stats(self.name, values, step)
        for tag, one in (series | {"Step": Series(total=step, count=1)}).items():
            self._timers.gauge(f"{self.name}.{tag}.mean", one.total / one.count)
            self._timers.gauge(f"{self.name}.{tag}.sum", one.total)

    def _line(self, series: dict[str, Series], step: int, training: bool) -> str:
        parts = [self.name, f"Step: {step}", f"Time Elapsed: {self._timers.elapsed:.3f} s"]
        parts += [*self._headline(series), "Training" if training else "Not Training"]
        if elo := series.get(ELO):
            parts.append(f"ELO: {elo.value:.3f}")
        return ". ".join(parts) + "."
