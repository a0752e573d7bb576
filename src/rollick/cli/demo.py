"""`rollick demo`, which shows what is in recordings."""

import argparse
import json
from pathlib import Path
from typing import Any

from rollick.unity.demo import Demo, find_demos, read_demo


def add_demo_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", type=Path, metavar="FILE", help="a recording, or a folder"
    )
    parser.add_argument("--json", action="store_true", dest="as_json", help="print a JSON list")


def show_demos(files: list[Path], as_json: bool) -> None:
    """Show what is in recordings."""
    summaries = [_summary(read_demo(path)) for given in files for path in find_demos(given)]
    print(json.dumps(summaries, indent=2) if as_json else "\n\n".join(map(_text, summaries)))


def _summary(demo: Demo) -> dict[str, Any]:
    recording, spec = demo.recording, demo.recording.spec
    return {
        "file": str(demo.path),
        "behavior": recording.behavior,
        "sensors": [{"name": sensor.name, "shape": sensor.shape} for sensor in spec.sensors],
        "continuous_actions": spec.actions.continuous,
        "discrete_branches": spec.actions.branches,
        "records": len(recording.done),
        "episodes": recording.episodes,
        "mean_reward": recording.mean_reward,
    }


def _text(summary: dict[str, Any]) -> str:
    lines = {
        "behavior": summary["behavior"],
        "sensors": ", ".join(
            f"{sensor['name']} {sensor['shape']}" for sensor in summary["sensors"]
        ),
        "continuous": summary["continuous_actions"],
        "branches": list(summary["discrete_branches"]),
        "records": summary["records"],
        "episodes": summary["episodes"],
        "mean reward": f"{summary['mean_reward']:.4f}",
    }
    return "\n".join(
        [summary["file"], *(f"  {title:<12}{value}" for title, value in lines.items())]
    )
