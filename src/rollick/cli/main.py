"""`rollick`, and the commands of ML-Agents."""

import io
import logging
import signal
import sys
from collections.abc import Sequence
from typing import Any

import argcomplete

from rollick.cli.commands import build_parser
from rollick.core.errors import RollickError, UsageError
from rollick.terminal.streams import guarded_output, harmless, print_traceback, printing

logger = logging.getLogger(__name__)

INTERRUPTED = 130
"""The exit code that shells give a program which Ctrl-C has ended."""


def main(arguments: Sequence[str] | None = None, **more_flags: Any) -> int:
    """Run the command that the arguments name, and give its exit code."""
    parser = build_parser()
    argcomplete.autocomplete(parser)
    with guarded_output(escape=False):  # Newer Pythons colour the help.
        flags, others = parser.parse_known_args(arguments)
        if not vars(flags).pop("ignores_other_arguments", False) and others:
            parser.error(harmless(f"unrecognized arguments: {' '.join(others)}"))
    return _run(vars(flags) | more_flags)


def mlagents_learn() -> int:
    """Run `mlagents-learn`: `rollick train`, with PPO where no file is given."""
    return main(["train", *sys.argv[1:]], default_trainer="ppo")


def mlagents_push() -> int:
    """Run `mlagents-push-to-hf`: `rollick push`, to a public repository as in ML-Agents."""
    return main(["push", "--public", *sys.argv[1:]])


def mlagents_pull() -> int:
    return main(["pull", *sys.argv[1:]])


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
            return INTERRUPTED
        except RollickError as error:
            logger.error("%s", error, exc_info=flags.get("debug", False))
            return 2 if isinstance(error, UsageError) else 1
    return 0
