"""Numbers on their way to a chart."""

from enum import IntEnum
from typing import NamedTuple

from numpy.typing import ArrayLike


class Aggregation(IntEnum):
    """How the samples between two summaries become one point. The values are Unity's."""

    AVERAGE = 0
    MOST_RECENT = 1
    SUM = 2
    HISTOGRAM = 3


class Statistic(NamedTuple):
    tag: str
    samples: ArrayLike
    aggregation: Aggregation = Aggregation.AVERAGE
