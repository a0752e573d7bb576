"""Statistics for plugins, in the shape that ML-Agents gives them."""

import enum
import logging
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import yaml
from torch.utils.tensorboard import SummaryWriter

from rollick.checkpoints.files import remove
from rollick.checkpoints.folder import RunFolder
from rollick.config.sections.options import CheckpointSettings
from rollick.config.sections.run import RunSettings
from rollick.core.statistics import Aggregation
from rollick.core.system.names import file_name
from rollick.core.system.plugins import STATS_WRITER, plugins

logger = logging.getLogger(__name__)

StatsAggregationMethod: TypeAlias = Aggregation


class CheckpointOptions(CheckpointSettings):
    """A run's `checkpoint_settings`, with the folders that follow from them."""

    @property
    def write_path(self) -> str:
        return str(RunFolder(self.results_dir, self.run_id).path)

    @property
    def run_logs_dir(self) -> str:
        return str(RunFolder(self.results_dir, self.run_id).logs)

    @property
    def maybe_init_path(self) -> str | None:
        source = self.initialize_from
        return str(RunFolder(self.results_dir, source).path) if source else None


class RunOptions(RunSettings):
    """A run's settings, as a plugin's function gets them."""

    checkpoint_settings: CheckpointOptions


class StatsPropertyType(enum.Enum):
    """What `add_property` tells of a behavior: its settings, or that it uses self-play."""

    HYPERPARAMETERS = "hyperparameters"
    SELF_PLAY = "selfplay"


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
        """Receive a property of a behavior, once and before any of its statistics."""


class TensorboardWriter(StatsWriter):
    """A writer of TensorBoard's charts, into a folder under `base_dir` for each behavior.

    A run's own charts do not come from it. It is for plugins, whose subclasses add to the charts
    through `summary_writers`, and so it holds PyTorch's writers.
    """

    def __init__(
        self, base_dir: str, clear_past_data: bool = False, hidden_keys: Sequence[str] | None = None
    ) -> None:
        self.base_dir, self.hidden_keys = base_dir, list(hidden_keys or ())
        self.summary_writers: dict[str, Any] = {}
        # Listed now, since the run's own charts may appear in the same folders later.
        self._past_files = set(Path(base_dir).glob("*/events.out.*")) if clear_past_data else set()

    def write_stats(self, category: str, values: dict[str, StatsSummary], step: int) -> None:
        self._maybe_create_summary_writer(category)
        charts = self.summary_writers[category]
        for tag, summary in values.items():
            if tag not in self.hidden_keys:
                charts.add_scalar(tag, summary.aggregated_value, step)
                if summary.aggregation_method == Aggregation.HISTOGRAM:
                    charts.add_histogram(f"{tag}_hist", np.array(summary.full_dist), step)
        charts.flush()

    def add_property(self, category: str, property_type: StatsPropertyType, value: Any) -> None:
        if property_type == StatsPropertyType.HYPERPARAMETERS:
            text = textwrap.indent(yaml.safe_dump(value, sort_keys=False), "    ")
            self._maybe_create_summary_writer(category)
            self.summary_writers[category].add_text("Hyperparameters", text)

    def _maybe_create_summary_writer(self, category: str) -> None:
        """Open a behavior's writer, once. Subclasses made for ML-Agents call this name."""
        if category not in self.summary_writers:
            folder = Path(self.base_dir, file_name(category))
            for path in self._past_files & set(folder.glob("*")):
                remove(path)
            self.summary_writers[category] = SummaryWriter(str(folder))


def load_writers(settings: RunSettings) -> list[StatsWriter]:
    """Give the writers of all installed plugins. One that fails is skipped with a warning."""
    start = CheckpointOptions.model_construct(**dict(settings.checkpoint_settings))
    options = RunOptions.model_construct(**dict(settings))
    options.checkpoint_settings = start
    writers = []
    for point in plugins(STATS_WRITER).values():
        try:
            writers += point.load()(options)
        except Exception as error:  # No chart is worth a run.
            logger.warning("The statistics plugin `%s` is skipped: %r.", point.name, error)
    return writers
