"""`rollick init`, which writes a first configuration to suit what random play shows."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rollick.checkpoints.files import write
from rollick.cli.doctor import add_doctor_arguments, describe
from rollick.cli.flags import command_line
from rollick.core.errors import UsageError
from rollick.evaluation.evaluate import random_play
from rollick.monitor.recorder.random_play import RandomPlayStats


def add_init_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        nargs="?",
        type=Path,
        default=Path("config.yaml"),
        help="to write (default: %(default)s)",
    )
    add_doctor_arguments(parser)


def init(file: Path, editor: bool = False, seconds: float = 5, **flags: Any) -> None:
    """Look at a game, by default in the Editor, and write a configuration that suits it."""
    if file.exists():
        raise UsageError(f"{file} is there already. Name another file.")
    found = random_play(seconds=seconds, **flags)
    for name, stats in found.items():
        describe(name, stats)
    lines = [
        "# Written by `rollick init`. `rollick config` shows all other settings.",
        "behaviors:",
    ]
    for name, stats in found.items():
        lines.append(f"  {json.dumps(name, ensure_ascii=not name.isprintable())}:")
        lines += [f"    {setting:<24}# {why}" for setting, why in _suggestions(stats)]
    write(file, "".join(f"{line}\n" for line in lines).encode())
    print(f"Wrote {file}. Train with it: {command_line('train', file, flags)}")


def _suggestions(stats: RandomPlayStats) -> Iterator[tuple[str, str]]:
    """Give each line of a behavior's settings, with its comment."""
    yield "trainer_type: auto", "It chooses its own network and settings."
    yield "# max_steps: 1_000_000", "Without this, it trains until it stops improving."
    if stats.has_rivals:
        yield "self_play:", "The game has more than one team."
        yield "  save_steps: 20_000", "How often an opponent joins the pool."
