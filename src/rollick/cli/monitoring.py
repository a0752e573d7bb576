"""The commands that show how runs are going."""

import argparse
from pathlib import Path

from rollick.cli.flags import Commands
from rollick.store.files import write


def add_report_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="a run's folder")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("report.html"),
        metavar="FILE",
        help="(default: report.html)",
    )


def report(runs: list[Path], out: Path) -> None:
    """Write one HTML page that shows runs, Rollick's or ML-Agents', side by side."""
    from rollick.report.page import render
    from rollick.report.runs import read_run

    write(out, render(list(map(read_run, runs))).encode())
    print(f"Wrote {out}.")


COMMANDS: Commands = {"report": (report, add_report_arguments)}
