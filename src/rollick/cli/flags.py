"""The command line of `train` and `config`, which is that of `mlagents-learn`."""

import argparse

from rollick.config.flags import FLAGS, spelling
from rollick.config.older import OLD_OPTIONS, OLD_SWITCHES

_TITLES = {
    "checkpoint_settings": "the run",
    "env_settings": "the game",
    "engine_settings": "Unity's engine",
}


def add_run_arguments(parser: argparse.ArgumentParser) -> None:
    """Only flags that were typed come out, and as text: the settings check them."""
    parser.argument_default = argparse.SUPPRESS
    parser.add_argument("config", nargs="?", default=None, help="a YAML file, or a built-in game")
    groups = {section: parser.add_argument_group(title) for section, title in _TITLES.items()}
    for name, (path, field) in FLAGS.items():
        add, text = groups.get(path[0], parser).add_argument, field.description
        if field.default is False:
            add(spelling(name), action="store_true", help=text)
        elif name == "env_args":
            add(spelling(name), nargs=argparse.REMAINDER, help=text)
        else:
            default = "" if field.default is None else f" (default: {field.default})"
            add(spelling(name), metavar="X", help=f"{text}{default}")
    parser.add_argument(
        "--deterministic", action="store_true", help="always take the likeliest action"
    )
    groups["env_settings"].add_argument(
        "--host", metavar="X", help="listen on this address, and not only to this machine"
    )
    older = parser.add_argument_group("from older versions of ML-Agents")
    for name in OLD_OPTIONS:
        older.add_argument(spelling(name), metavar="X")
    for name in OLD_SWITCHES:
        older.add_argument(spelling(name), action="store_true")
