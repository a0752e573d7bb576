"""Passing statistics on to the writers that plugins provide."""

import itertools
from collections import defaultdict

from rollick.core.statistics import Aggregation
from rollick.run.events import BehaviorAdded, StatisticsRecorded, SummaryReady
from rollick.run.run import Run
from rollick.run.subscriber import Subscriber
from rollick.run.writers import StatsPropertyType, StatsSummary, load_writers


class StatsWriters(Subscriber):
    """Gives the plugins' writers each behavior's settings, samples and summaries."""

    transient_attributes = ("_samples",)

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        inference = run.settings.checkpoint_settings.inference
        self._writers = [] if inference else load_writers(run.settings)
        self._samples: dict[tuple[str, str], list[float]] = defaultdict(list)
        if self._writers:
            self.subscribe(BehaviorAdded, self._describe)
            self.subscribe(StatisticsRecorded, self._add)
            self.subscribe(SummaryReady, self._write)

    def _describe(self, event: BehaviorAdded) -> None:
        settings = self.run.settings.behaviors[event.behavior]
        for writer in self._writers:
            writer.add_property(
                event.behavior, StatsPropertyType.HYPERPARAMETERS, settings.as_dict()
            )
            if settings.self_play:
                writer.add_property(event.behavior, StatsPropertyType.SELF_PLAY, True)

    def _add(self, event: StatisticsRecorded) -> None:
        for statistic in event.statistics:
            samples = statistic.finite_samples.tolist()
            held = self._samples[event.behavior, statistic.tag]
            held += samples
            if statistic.aggregation == Aggregation.MOST_RECENT:
                del held[:-1]
            for writer, sample in itertools.product(self._writers, samples):
                writer.on_add_stat(event.behavior, statistic.tag, sample, statistic.aggregation)

    def _write(self, event: SummaryReady) -> None:
        values = {
            tag: StatsSummary(self._samples.pop((event.behavior, tag), [x.value]), x.aggregation)
            for tag, x in event.series.items()
        }
        for writer in self._writers:
            writer.write_stats(event.behavior, values, event.step)
