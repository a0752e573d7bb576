"""A behavior's statistics, gathered into a summary every `summary_freq` steps."""

from collections import defaultdict

from rollick.core.statistics import Series
from rollick.run.behavior import BehaviorTrainer
from rollick.run.events import (
    BatchCollected,
    RunEnded,
    StatisticsRecorded,
    SummaryReady,
    TrainingEnded,
)
from rollick.run.run import Run
from rollick.run.subscriber import BehaviorSubscriber


class Statistics(BehaviorSubscriber):
    """Gathers the samples that a behavior records, and publishes each `SummaryReady`."""

    transient_attributes = ("_series", "_summarized_at")

    def __init__(self, run: Run, behavior: BehaviorTrainer) -> None:
        super().__init__(run, behavior)
        self._series: dict[str, Series] = defaultdict(Series)
        self._summarized_at = behavior.step
        self._interval = behavior.settings.summary_freq
        behavior.batch_intervals.append(self._interval)
        self.subscribe(StatisticsRecorded, self._add)
        self.subscribe(BatchCollected, self._summarize_if_due)
        self.subscribe(TrainingEnded, lambda event: self._summarize(behavior.step))
        self.subscribe(RunEnded, lambda event: self._summarize(behavior.step))

    def _add(self, event: StatisticsRecorded) -> None:
        for statistic in event.statistics:
            if len(samples := statistic.finite_samples):
                self._series[statistic.tag].add(samples, statistic.aggregation)

    def _summarize_if_due(self, event: BatchCollected) -> None:
        self._summarize(self.behavior.step - self.behavior.step % self._interval)

    def _summarize(self, step: int) -> None:
        if step > self._summarized_at:
            series, self._series = dict(self._series), defaultdict(Series)
            self._summarized_at = self.behavior.step
            self.run.events.publish(SummaryReady(self.behavior.name, step, series))
