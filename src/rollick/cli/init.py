"""`rollick init`."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from rollick.checkpoints.files import write
from rollick.cli.doctor import add_doctor_arguments, describe
from rollick.cli.flags import command_line
from rollick.config.sections.behavior import BehaviorSettings
from rollick.core.errors import UsageError
from rollick.evaluation.evaluate import random_play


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
    from rollick.cli.effort import fitting_effort
    from rollick.cli.suggestion import suggest

    if file.exists():
        raise UsageError(f"{file} is there already. Name another file.")
    found = random_play(seconds=seconds, **flags)
    for name, stats in found.items():
        describe(name, stats)
    efforts = {}
    for name, stats in found.items():
        settings = BehaviorSettings.model_validate(
            {"trainer_type": "auto"} | ({"self_play": {}} if stats.rivals else {})
        )
        spec = replace(stats.spec, in_groups=stats.in_groups)
        efforts[name] = fitting_effort(spec, settings, stats.decisions_per_second)
    write(file, suggest(found, efforts).encode())
    print(f"Wrote {file}. Train with it: {command_line('train', file, flags)}")
