"""Statistics for plugins, in the shape that ML-Agents gives them."""

import enum
import logging
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from rollick.config.run import RunSettings
from rollick.core.plugins import STATS_WRITER, plugins
from rollick.core.statistics import Aggregation

logger = logging.getLogger(__name__)


class StatsPropertyType(enum.Enum):
    HYPERPARAMETERS = "hyperparameters"


class StatsSummary(NamedTuple):
    """One tag's samples since the last summary."""

    full_dist: list[float]
    aggregation_method: Aggregation

    @property
    def aggregated_value(self) -> float:
        return self.sum if self.aggregation_method == Aggregation.SUM else self.mean

    @property
    def mean(self) -> float:
        return float(np.mean(self.full_dist))

    @property
    def std(self) -> float:
        return float(np.std(self.full_dist))

    @property
    def sum(self) -> float:
        return float(np.sum(self.full_dist))

    @property
    def num(self) -> int:
        return len(self.full_dist)


class StatsWriter(ABC):
    """A plugin that is given a run's statistics. `category` is always the behavior's name."""

    @abstractmethod
    def write_stats(self, category: str, values: dict[str, StatsSummary], step: int) -> None: ...

    def on_add_stat(self, category: str, key: str, value: float, aggregation: Aggregation) -> None:  # noqa: B027
        """Receive each sample as it comes."""

    def add_property(self, category: str, property_type: StatsPropertyType, value: Any) -> None:  # noqa: B027
        """Receive a behavior's settings, once and before any of its statistics."""


def load_writers(settings: RunSettings) -> list[StatsWriter]:
    writers = []
    for point in plugins(STATS_WRITER).values():
        try:
            writers += point.load()(settings)
        except Exception as error:  # No chart is worth a run.
            logger.warning("The statistics plugin `%s` is skipped: %r.", point.name, error)
    return writers
