"""Every command, by the task that it serves, and the parser that is made from them."""

import argparse
import textwrap
from collections.abc import Callable
from typing import NamedTuple

from rollick.cli import games, hub, monitoring, tools, training
from rollick.cli.demo import add_demo_arguments, show_demos
from rollick.cli.distill import add_distill_arguments, distill
from rollick.cli.doctor import add_doctor_arguments, doctor
from rollick.cli.evaluate import add_eval_arguments, evaluate
from rollick.cli.export import add_export_arguments, export
from rollick.cli.init import add_init_arguments, init
from rollick.cli.inspect import add_inspect_arguments, inspect
from rollick.cli.rank import add_rank_arguments, rank
from rollick.core.version import __version__

_HELP_COLUMNS = 79


class Command(NamedTuple):
    """One command of `rollick`.

    Attributes:
        run: Carries it out. Its docstring is the command's description in the help.
        example: What follows the command's name in a typical use.
    """

    run: Callable[..., None]
    add_arguments: Callable[[argparse.ArgumentParser], None]
    example: str


COMMANDS = {
    "Train an agent": {
        "doctor": Command(doctor, add_doctor_arguments, "--editor"),
        "init": Command(init, add_init_arguments, "new.yaml --env Build/Game"),
        "train": Command(
            training.train, training.add_train_arguments, "--env Build/Game --run-id new"
        ),
        "config": Command(training.config, training.add_train_arguments, "config.yaml"),
        "sweep": Command(training.sweep, training.add_sweep_arguments, "3DBall --trials 10"),
    },
    "See how training goes": {
        "diagnose": Command(
            monitoring.diagnose, monitoring.add_diagnose_arguments, "results/first"
        ),
        "dashboard": Command(monitoring.dashboard, monitoring.add_dashboard_arguments, "results"),
        "runs": Command(monitoring.list_runs, monitoring.add_results_argument, "results"),
        "report": Command(
            monitoring.report, monitoring.add_report_arguments, "results/first results/second"
        ),
    },
    "Choose and ship a model": {
        "eval": Command(evaluate, add_eval_arguments, "results/first --env Build/Game"),
        "rank": Command(rank, add_rank_arguments, "results/first results/second --env Build/Game"),
        "export": Command(export, add_export_arguments, "results/first --out Final.onnx"),
        "distill": Command(
            distill,
            add_distill_arguments,
            "results/first --env Build/Game --hidden-units 32 --out Small.onnx",
        ),
        "inspect": Command(inspect, add_inspect_arguments, "results/first"),
    },
    "Play, record and watch games": {
        "games": Command(games.list_games, lambda parser: None, ""),
        "watch": Command(games.watch, games.add_watch_arguments, "3DBall --out ball.gif"),
        "play": Command(games.play, games.add_play_arguments, "PushBlock --record mine.demo"),
        "demo": Command(show_demos, add_demo_arguments, "Demos"),
        "serve": Command(games.serve, games.add_serve_arguments, "3DBall"),
    },
    "Share runs, and set up your tools": {
        "push": Command(hub.push, hub.add_push_arguments, "results/first --repo-id me/run"),
        "pull": Command(hub.pull, hub.add_pull_arguments, "--repo-id me/run"),
        "schema": Command(tools.schema, tools.add_schema_arguments, ""),
        "completion": Command(tools.completion, tools.add_completion_arguments, "bash"),
    },
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "rollick",
        description="\n\n".join(["Rollick trains game agents.", *map(_listing, COMMANDS)]),
        epilog="To try it:\n  rollick train 3DBall",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"rollick {__version__}")
    subparsers = parser.add_subparsers(
        required=True, metavar="COMMAND", help="one of the above; add --help for its flags"
    )
    for commands in COMMANDS.values():
        for name, command in commands.items():
            subparser = subparsers.add_parser(
                name,
                description=textwrap.fill(command.run.__doc__ or "", _HELP_COLUMNS),
                epilog=f"example:\n  rollick {name} {command.example}",
                formatter_class=argparse.RawDescriptionHelpFormatter,
            )
            subparser.set_defaults(command=command.run)
            command.add_arguments(subparser)
            subparser.usage = _short_usage(subparser)
    return parser


def _short_usage(parser: argparse.ArgumentParser) -> str:
    """Give a usage line with only what is required. Listing every flag would fill a screen."""
    needed = [x for x in parser._actions if x.required or not x.option_strings]
    formatter = argparse.HelpFormatter(parser.prog)
    formatter.add_usage(None, needed, [], prefix="")
    return f"{formatter.format_help().strip()} [FLAGS]"


def _listing(task: str) -> str:
    lines = [
        textwrap.fill(f"  {name:<12}{x.run.__doc__}", _HELP_COLUMNS, subsequent_indent=" " * 14)
        for name, x in COMMANDS[task].items()
    ]
    return "\n".join([f"{task}:", *lines])
