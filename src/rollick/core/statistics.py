"""Numbers on their way to a chart."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rollick.core.steps import Array


class Aggregation(IntEnum):
    """How the samples between two summaries become one point. The values are Unity's."""

    AVERAGE = 0
    MOST_RECENT = 1
    SUM = 2
    HISTOGRAM = 3


class Statistic(NamedTuple):
    """One sample or many, for the chart named `tag`. Each summary makes one point of them."""

    tag: str
    samples: ArrayLike
    aggregation: Aggregation = Aggregation.AVERAGE

    @property
    def finite_samples(self) -> Array:
        samples = np.ravel(self.samples)
        return samples.compress(np.isfinite(samples))


@dataclass
class Series:
    """One tag's samples between two summaries. Only a histogram keeps the `samples` themselves."""

    aggregation: Aggregation = Aggregation.AVERAGE
    total: float = 0
    count: float = 0
    samples: list[float] = field(default_factory=list)

    @property
    def value(self) -> float:
        return self.total if self.aggregation == Aggregation.SUM else self.total / self.count

    def add(self, samples: Array, aggregation: Aggregation, weight: float = 1) -> None:
        self.aggregation = aggregation
        if aggregation == Aggregation.MOST_RECENT:
            self.total, self.count, samples = 0, 0, samples[-1:]
        if aggregation == Aggregation.HISTOGRAM:
            self.samples += samples.tolist()
        self.total += weight * float(samples.sum(dtype=np.float64))
        self.count += weight * len(samples)

    def merge(self, later: "Series") -> None:
        if later.aggregation == Aggregation.MOST_RECENT:
            self.total = self.count = 0
        self.aggregation = later.aggregation
        self.total, self.count = self.total + later.total, self.count + later.count
        self.samples += later.samples
