"""Each summary as points in TensorBoard's charts."""

from rollick.monitor.charts import Charts
from rollick.run.behavior import BehaviorTrainer
from rollick.run.events import SummaryReady
from rollick.run.run import Run
from rollick.run.subscriber import BehaviorSubscriber


class TensorBoard(BehaviorSubscriber):
    """Writes each summary of a behavior that trains to its event file."""

    def __init__(self, run: Run, behavior: BehaviorTrainer) -> None:
        super().__init__(run, behavior)
        if behavior.is_training:
            folder = run.folder.behavior(behavior.name)
            self._charts = Charts(folder, behavior.step, behavior.settings.to_yaml())
            self.subscribe(SummaryReady, self._write)

    def _write(self, event: SummaryReady) -> None:
        scalars = {tag: series.value for tag, series in event.series.items()}
        histograms = {tag: series.samples for tag, series in event.series.items() if series.samples}
        self._charts.write(event.step, scalars, histograms)
