"""`rollick rank`, which orders models by how well they play."""

import argparse
from typing import Any

import rollick
from rollick.cli.flags import add_number
from rollick.cli.playing import (
    MEASURES,
    MODEL_KINDS,
    add_comparing_arguments,
    add_playing_arguments,
    fail_if_stopped,
    print_json,
)
from rollick.config import defaults
from rollick.terminal.tables import print_table


def add_rank_arguments(parser: argparse.ArgumentParser) -> None:
    parser.argument_default = argparse.SUPPRESS
    add = parser.add_argument
    add("models", nargs="+", metavar="MODEL", help=MODEL_KINDS)
    add("--checkpoints", action="store_true", help="enter every checkpoint in a run's folder")
    add_number(parser, "--episodes", "the most for each match", defaults.RANK_EPISODES)
    add("--time-limit", metavar="X", help="give the table so far after 90s, 45m or 8h")
    add("--deterministic", action="store_true", help="take the likeliest actions")
    add("--json", action="store_true", dest="as_json", help="print JSON")
    add_comparing_arguments(parser)
    add_playing_arguments(parser)


def rank(models: list[str], as_json: bool = False, **flags: Any) -> None:
    """Find out which of several models plays best."""
    rows = rollick.rank(*models, quiet=as_json, **flags)
    if as_json:
        print_json(rows)
    else:
        _show(rows)
    fail_if_stopped(rows[0]["stopped_by"])


def _show(rows: list[dict[str, Any]]) -> None:
    digits = 0 if rows[0]["measure"] == "elo" else 3
    table = []
    for place, row in enumerate(rows, 1):
        interval = " to ".join(f"{end:.{digits}f}" for end in row["interval"])
        table.append(
            (place, row["model"], f"{row['rating']:.{digits}f}", interval, row["episodes"])
        )
    print_table(("", "model", MEASURES[rows[0]["measure"]], "95% interval", "episodes"), table)
    close = [place for place, row in enumerate(rows[:-1], 1) if not row["above_next"]]
    if close:
        print(f"Too close to call: {', '.join(f'{x} and {x + 1}' for x in close)}.")
    else:
        print("The order is clear.")
    for cycle in dict.fromkeys(tuple(x) for row in rows for x in row.get("cycles", ())):
        print(f"These go round in a circle: {' beats '.join([*cycle, cycle[0]])}.")
