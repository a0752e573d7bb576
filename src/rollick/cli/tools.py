"""`rollick report`, `export`, `schema` and `completion`."""

import argparse
import json
from functools import cache
from pathlib import Path
from typing import Any

import argcomplete

from rollick import api
from rollick.cli.flags import add_game_arguments
from rollick.core.errors import ResultsError, UsageError
from rollick.core.specs import BehaviorSpec
from rollick.store.files import back_up, write
from rollick.store.folder import RunFolder


def add_report_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="a run's folder")
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("report.html"),
        metavar="FILE",
        help="(default: report.html)",
    )


def report(runs: list[Path], out: Path) -> None:
    """Write one HTML page that shows runs, Rollick's or ML-Agents', side by side."""
    from rollick.report.page import render
    from rollick.report.runs import read_run

    write(out, render(list(map(read_run, runs))).encode())
    print(f"Wrote {out}.")


def add_export_arguments(parser: argparse.ArgumentParser) -> None:
    parser.argument_default = argparse.SUPPRESS
    parser.add_argument(
        "source", type=Path, metavar="CHECKPOINT", help="a .pt file, or a run's folder"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="(default: beside the checkpoint)")
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="for ML-Agents' checkpoints: their settings"
    )
    parser.add_argument(
        "--editor", action="store_true", help="for those too: ask the Editor for the sensors"
    )
    add_game_arguments(parser)


def export(
    source: Path,
    out: Path | None = None,
    config: Path | None = None,
    editor: bool = False,
    **flags: Any,
) -> None:
    """Make an ONNX model from a checkpoint, Rollick's or ML-Agents'."""
    from rollick.run.exporting import export_checkpoint

    @cache
    def ask_game() -> dict[str, BehaviorSpec]:
        return {name: stats.spec for name, stats in api.random_play(seconds=2, **flags).items()}

    targets = {source: source.with_suffix(".onnx")} if not source.is_dir() else _newest_in(source)
    if out and len(targets) > 1:
        raise UsageError("This run has several behaviors. For --out, name one's checkpoint.")
    for checkpoint, beside in targets.items():
        model = export_checkpoint(
            checkpoint, config, ask_game if editor or "env" in flags else None
        )
        if (target := out or beside).is_file() and target.read_bytes() != model:
            print(f"The {target.name} that was there is kept as {back_up(target).name}.")
        write(target, model)
        print(f"Wrote {target}.")


def _newest_in(path: Path) -> dict[Path, Path]:
    run = RunFolder(str(path.parent), path.name)
    if not run.saved_behaviors:
        raise ResultsError(f"{path} is not the folder of a run with a checkpoint.")
    return {run.checkpoints(path / x)[0]: path / f"{x}.onnx" for x in run.saved_behaviors}


def add_schema_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--markdown", action="store_true", help="print the manual's page instead")


def schema(markdown: bool) -> None:
    """Print a JSON Schema of the configuration, for editors."""
    from rollick.config.reference import json_schema, manual_page

    print(manual_page() if markdown else json.dumps(json_schema(), indent=2))


def add_completion_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish", "powershell"))


def completion(shell: str) -> None:
    """Print the script that makes a shell complete Rollick's commands and flags."""
    print(argcomplete.shellcode(["rollick"], shell=shell))
