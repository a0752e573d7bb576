"""The flags of `mlagents-learn`, for every command that starts a game."""

import argparse
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rollick.config.flags import FLAGS, spelling
from rollick.config.older import OLD_OPTIONS, OLD_SWITCHES

_TITLES = {
    "checkpoint_settings": "the run",
    "env_settings": "the game",
    "engine_settings": "Unity's engine",
    "torch_settings": "learning",
    "debug": "finding faults",
}
_PLAIN_ON_WINDOWS = re.compile(r"[\w./:\\][\w./:\\=-]*|-[\w-]*")
"""Words that neither cmd nor PowerShell would split or interpret."""


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the configuration file, and the flags that override its settings.

    Only flags that were typed come out, and as text: the settings check them.
    """
    parser.argument_default = argparse.SUPPRESS
    parser.add_argument(
        "config", nargs="?", default=None, help="a YAML file, or a built-in game's name"
    )
    add_game_arguments(parser, _TITLES)
    parser.add_argument(
        "--deterministic", action="store_true", help="always take the likeliest action"
    )
    parser.add_argument(
        "--set",
        action="append",
        metavar="KEY=VALUE",
        help="override a setting: max_steps=1e6 for all behaviors, Driver.max_steps=1e6 for one",
    )
    older = parser.add_argument_group("from older versions of ML-Agents")
    for name in OLD_OPTIONS:
        older.add_argument(spelling(name), metavar="X")
    for name in OLD_SWITCHES:
        older.add_argument(spelling(name), action="store_true")


def add_game_arguments(
    parser: argparse.ArgumentParser,
    sections: Iterable[str] = ("env_settings", "engine_settings", "debug"),
) -> None:
    groups = {section: parser.add_argument_group(_TITLES[section]) for section in sections}
    groups["env_settings"].add_argument(
        "--host", metavar="X", help="listen on this address, and not only to this machine"
    )
    for name, (path, field) in FLAGS.items():
        if path[0] not in groups:
            continue
        add = groups[path[0]].add_argument
        if field.default is False:
            add(spelling(name), action="store_true", help=field.description)
        elif name == "env_args":
            add(spelling(name), nargs=argparse.REMAINDER, help=field.description)
        else:
            default = "" if field.default is None else f" (default: {field.default})"
            add(spelling(name), metavar="X", help=f"{field.description}{default}")


def add_number(
    parser: argparse._ActionsContainer, flag: str, meaning: str, default: float, **options: Any
) -> None:
    """Add a flag that takes a number like `default`, and say the default in its help.

    The parser does not fill it in: that is left to the function behind the command.
    """
    options = {"type": type(default), "metavar": "N" if isinstance(default, int) else "X"} | options
    parser.add_argument(flag, help=f"{meaning} (default: {default})", **options)


def command_line(command: str, file: Path, flags: Mapping[str, Any]) -> str:
    """What to type in this system's shell to run a command with these parsed flags."""
    words = ["rollick", command, str(file.absolute() if str(file).startswith("-") else file)]
    for name, value in flags.items():
        if value is True:
            words.append(spelling(name))
        elif name != "env_args":
            joined = value.startswith("-")  # Or argparse would take the value for a flag.
            words += [f"{spelling(name)}={value}"] if joined else [spelling(name), value]
    if "env_args" in flags:
        words += ["--env-args", *flags["env_args"]]
    return " ".join(map(_quoted_for_windows if sys.platform == "win32" else shlex.quote, words))


def _quoted_for_windows(word: str) -> str:
    if _PLAIN_ON_WINDOWS.fullmatch(word):
        return word
    # `list2cmdline` quotes only words with a space, so one is added and then taken out.
    return subprocess.list2cmdline([f" {word}"]).replace(" ", "", 1)
