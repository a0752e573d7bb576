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
    return [CsvWriter(Path(run_options.checkpoint_settings.write_path, "statistics.csv"))]
