"""`rollick distill`, which trains a small model to play as a large one does."""

import argparse
from typing import Any

import rollick
from rollick.cli.export import add_package_argument, print_written
from rollick.cli.flags import add_number
from rollick.cli.playing import (
    MEASURES,
    add_comparing_arguments,
    add_playing_arguments,
    fail_if_stopped,
    print_json,
    with_margin,
)
from rollick.config import defaults
from rollick.config.sections.values import number
from rollick.terminal.tables import print_table


def add_distill_arguments(parser: argparse.ArgumentParser) -> None:
    def count(text: str) -> int:
        return int(number(text))

    parser.argument_default = argparse.SUPPRESS
    add = parser.add_argument
    add("source", metavar="TEACHER", help="a run's folder, a .pt file or an ONNX file")
    add("--hidden-units", type=int, metavar="N", required=True, help="the width of each layer")
    add_number(parser, "--num-layers", "the number of layers", defaults.DISTILL_LAYERS)
    add("--out", metavar="FILE", required=True, help="the ONNX file to write")
    add_number(parser, "--steps", "decisions to learn from", defaults.DISTILL_STEPS, type=count)
    add_number(parser, "--episodes", "to score each model over", defaults.DISTILL_EPISODES)
    add("--json", action="store_true", dest="as_json", help="print JSON")
    add_package_argument(parser)
    add_comparing_arguments(parser)
    add_playing_arguments(parser)


def distill(source: str, as_json: bool = False, **flags: Any) -> None:
    """Train a small model to play as a large one does."""
    found = rollick.distill(source, quiet=as_json, **flags)
    if as_json:
        print_json(found)
    else:
        _show(found)
    fail_if_stopped(found["stopped_by"])


def _show(found: dict[str, Any]) -> None:
    from rollick.evaluation.cost import CROWD

    both = (found["teacher"], found["student"])
    rows = [
        ("size", *(f"{x['bytes'] / 1000:,.1f} kB" for x in both)),
        ("a decision", *(f"{x['microseconds_alone']:.1f} us" for x in both)),
        (f"each of {CROWD} at once", *(f"{x['microseconds_in_crowd']:.1f} us" for x in both)),
    ]
    if not found["stopped_by"]:
        scores = (with_margin(x["score"], x["interval"]) for x in both)
        rows.append((MEASURES[found["measure"]], *scores))
    print_table(("", "teacher", "student"), rows)
    print_written(found, {})
