"""`rollick`, and the commands of ML-Agents."""

import argparse
import io
import logging
import signal
import sys
from collections.abc import Sequence
from typing import Any

import argcomplete

from rollick.cli import doctor, games, hub, init, models, monitoring, tools, training
from rollick.cli.demo import add_demo_arguments, show_demos
from rollick.cli.flags import Commands
from rollick.core.errors import RollickError, UsageError
from rollick.core.version import __version__
from rollick.terminal import guarded_output, harmless, print_traceback, printing

logger = logging.getLogger(__name__)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("rollick", description="Train game agents.")
    parser.add_argument("--version", action="version", version=f"rollick {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (command, add_arguments) in _COMMANDS.items():
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        subparser.set_defaults(command=command)
        add_arguments(subparser)
    return parser


def main(arguments: Sequence[str] | None = None, **more_flags: Any) -> int:
    argcomplete.autocomplete(parser := build_parser())
    with guarded_output(escape=False):  # Newer Pythons colour the help.
        flags, others = parser.parse_known_args(arguments)
        if not vars(flags).pop("ignores_other_arguments", False) and others:
            parser.error(harmless(f"unrecognized arguments: {' '.join(others)}"))
    return _run(vars(flags) | more_flags)


def mlagents_learn() -> int:
    """As in ML-Agents, PPO trains where there is no file."""
    return main(["train", *sys.argv[1:]], default_trainer="ppo")


def mlagents_push() -> int:
    """As in ML-Agents, the repository is public."""
    return main(["push", "--public", *sys.argv[1:]])


def mlagents_pull() -> int:
    return main(["pull", *sys.argv[1:]])


_COMMANDS: Commands = {
    "train": (training.train, training.add_train_arguments),
    "config": (training.config, training.add_train_arguments),
    "sweep": (training.sweep, training.add_sweep_arguments),
    "doctor": (doctor.doctor, doctor.add_doctor_arguments),
    "init": (init.init, init.add_init_arguments),
    **monitoring.COMMANDS,
    **models.COMMANDS,
    "demo": (show_demos, add_demo_arguments),
    "games": (games.list_games, lambda parser: None),
    "watch": (games.watch, games.add_watch_arguments),
    "play": (games.play, games.add_play_arguments),
    "serve": (games.serve, games.add_serve_arguments),
    "push": (hub.push, hub.add_push_arguments),
    "pull": (hub.pull, hub.add_pull_arguments),
    "schema": (tools.schema, tools.add_schema_arguments),
    "completion": (tools.completion, tools.add_completion_arguments),
}


def _run(flags: dict[str, Any]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.excepthook = print_traceback
    with guarded_output(escape=True), printing(logging.WARNING):
        try:
            flags.pop("command")(**flags)
        except KeyboardInterrupt:
            pass
        except RollickError as error:
            logger.error("%s", error, exc_info=flags.get("debug", False))
            return 2 if isinstance(error, UsageError) else 1
    return 0
