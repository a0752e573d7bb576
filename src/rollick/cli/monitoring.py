"""The commands that show how runs are going."""

import argparse
import dataclasses
import json
import logging
from pathlib import Path

from rollick.cli.flags import Commands
from rollick.store.files import write
from rollick.terminal import print_findings

logger = logging.getLogger(__name__)


def add_diagnose_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a run's folder")
    parser.add_argument("--json", action="store_true", dest="as_json", help="print them as JSON")


def diagnose(run: Path, as_json: bool) -> None:
    """Say why a run's agents learn or do not, and what to change."""
    from rollick.report.runs import open_run

    stored = open_run(run)
    for damage in filter(None, (behavior.damage for behavior in stored.behaviors)):
        logger.warning("%s", damage)
    if as_json:
        print(json.dumps(list(map(dataclasses.asdict, stored.findings)), indent=2))
        return
    for behavior in stored.behaviors:
        evidence = behavior.evidence
        print(f"{evidence.behavior}, after {evidence.steps:,} steps: {behavior.verdict}")
    if not any(behavior.evidence.sensors for behavior in stored.behaviors):
        print("This run has only charts, so its rewards, inputs and actions cannot be checked.")
    print_findings(stored.findings, with_behaviors=len(stored.behaviors) > 1)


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
    from rollick.report.curves import read_run
    from rollick.report.page import render

    write(out, render(list(map(read_run, runs))).encode())
    print(f"Wrote {out}.")


COMMANDS: Commands = {
    "diagnose": (diagnose, add_diagnose_arguments),
    "report": (report, add_report_arguments),
}
