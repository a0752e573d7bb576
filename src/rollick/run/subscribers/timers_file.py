"""`timers.json`, with the range of each statistic over the run's summaries."""

from rollick.checkpoints.files import write
from rollick.core.statistics import Series
from rollick.run.events import RunEnded, SummaryReady
from rollick.run.run import Run
from rollick.run.subscriber import Subscriber


class TimersFile(Subscriber):
    """Keeps a gauge for each statistic, and writes `timers.json` when the run has ended."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        if not run.settings.checkpoint_settings.inference:
            self.subscribe(SummaryReady, self._update_gauges)
            self.subscribe(RunEnded, self._write)

    def _update_gauges(self, event: SummaryReady) -> None:
        for tag, x in (event.series | {"Step": Series(total=event.step, count=1)}).items():
            self.run.collector.timers.gauge(f"{event.behavior}.{tag}.mean", x.total / x.count)
            self.run.collector.timers.gauge(f"{event.behavior}.{tag}.sum", x.total)

    def _write(self, event: RunEnded) -> None:
        if self.run.behaviors:
            write(self.run.folder.timers, self.run.collector.timers.serialize())
