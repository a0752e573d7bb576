"""A statistics writer: every summary, as lines of a CSV file in the run's folder."""

import csv
from pathlib import Path

from rollick.run.writers import StatsWriter


class CsvWriter(StatsWriter):
    def __init__(self, path):
        self.path = path

    def write_stats(self, category, values, step):
        with self.path.open("a", newline="", encoding="utf-8") as file:
            rows = ((category, step, tag, one.aggregated_value) for tag, one in values.items())
            csv.writer(file).writerows(rows)


def writers(run_options):
    start = run_options.checkpoint_settings
    return [CsvWriter(Path(start.results_dir, start.run_id, "statistics.csv"))]
