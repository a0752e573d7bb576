"""Statistics plugins that were written for ML-Agents."""

from pathlib import Path
from types import SimpleNamespace

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rollick.config.load import load
from rollick.run import writers
from rollick.run.writers import (
    StatsAggregationMethod,
    StatsPropertyType,
    StatsSummary,
    TensorboardWriter,
)


def test_a_plugin_finds_the_runs_folders_and_settings(monkeypatch):
    point = SimpleNamespace(name="own", load=lambda: lambda options: [options])
    monkeypatch.setattr(writers, "plugins", lambda group: {"own": point})
    settings = load({"behaviors": {"A": {"max_steps": 7}}}, run_id="new", initialize_from="old")
    (options,) = writers.load_writers(settings)
    start = options.checkpoint_settings
    assert Path(start.write_path).parts[-2:] == ("results", "new")
    assert Path(start.run_logs_dir) == Path(start.write_path, "run_logs")
    assert Path(start.maybe_init_path) == Path(start.write_path).with_name("old")
    assert options.as_dict() == settings.as_dict()
    assert options.behaviors["A"].as_dict()["max_steps"] == 7


class WithLargest(TensorboardWriter):
    def write_stats(self, category, values, step):
        self._maybe_create_summary_writer(category)
        self.summary_writers[category].add_scalar("Most", max(values["Goals"].full_dist), step)
        super().write_stats(category, values, step)


def test_a_subclass_adds_to_tensorboards_charts():
    writer = WithLargest("charts", hidden_keys=["Hidden"])
    writer.add_property("A", StatsPropertyType.HYPERPARAMETERS, {"max_steps": 7})
    values = {
        "Goals": StatsSummary([1, 3], StatsAggregationMethod.SUM),
        "Speed": StatsSummary([1, 3], StatsAggregationMethod.HISTOGRAM),
        "Hidden": StatsSummary([1], StatsAggregationMethod.AVERAGE),
    }
    writer.write_stats("A", values, 10)
    charts = EventAccumulator("charts/A").Reload()
    writer.summary_writers["A"].close()
    points = {tag: charts.Scalars(tag)[0].value for tag in charts.Tags()["scalars"]}
    assert points == {"Most": 3, "Goals": 4, "Speed": 2}
    assert charts.Tags()["histograms"] == ["Speed_hist"]
    assert charts.Tags()["tensors"] == ["Hyperparameters/text_summary"]


def test_clearing_past_data_spares_other_behaviors_and_the_runs_own_charts():
    past, other, own = (
        Path("charts", x) for x in ("A/events.out.1", "B/events.out.1", "A/events.out.2")
    )
    for path in (past, other):
        path.parent.mkdir(parents=True)
        path.touch()
    writer = TensorboardWriter("charts", clear_past_data=True)
    own.touch()
    writer.write_stats("A", {}, 10)
    writer.summary_writers["A"].close()
    assert [path.exists() for path in (past, other, own)] == [False, True, True]
