"""`rollick export`."""

import argparse
import re
from functools import cache
from pathlib import Path
from typing import Any

from rollick import api
from rollick.cli.flags import add_game_arguments
from rollick.core.errors import ResultsError, UsageError
from rollick.core.specs import BehaviorSpec, Version
from rollick.store.files import back_up, write
from rollick.store.folder import RunFolder
from rollick.unity.decode import read_version


def add_export_arguments(parser: argparse.ArgumentParser) -> None:
    parser.argument_default = argparse.SUPPRESS
    parser.add_argument(
        "source", type=Path, metavar="CHECKPOINT", help="a .pt file, or a run's folder"
    )
    parser.add_argument("--out", type=Path, metavar="FILE", help="(default: beside the checkpoint)")
    parser.add_argument(
        "--unity-package",
        metavar="VERSION",
        help="the com.unity.ml-agents that is to play it (default: the one that it trained with)",
    )
    parser.add_argument(
        "--deterministic", action="store_true", help="always take the likeliest action"
    )
    parser.add_argument(
        "--editor", action="store_true", help="for ML-Agents' checkpoints: ask for the sensors"
    )
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="for those too: use these network settings"
    )
    add_game_arguments(parser)


def export(
    source: Path,
    out: Path | None = None,
    config: Path | None = None,
    editor: bool = False,
    unity_package: str | None = None,
    deterministic: bool = False,
    **flags: Any,
) -> None:
    """Make an ONNX model from a checkpoint, Rollick's or ML-Agents'."""
    from rollick.nn import export as exporter
    from rollick.run.exporting import load_policy

    @cache
    def ask_game() -> dict[str, BehaviorSpec]:
        return {name: stats.spec for name, stats in api.random_play(seconds=2, **flags).items()}

    options = exporter.ExportOptions(_package_version(unity_package), deterministic)
    targets = {source: source.with_suffix(".onnx")} if not source.is_dir() else _newest_in(source)
    if out and len(targets) > 1:
        raise UsageError("This run has several behaviors. For --out, name one's checkpoint.")
    for checkpoint, beside in targets.items():
        policy = load_policy(checkpoint, config, ask_game if editor or "env" in flags else None)
        exporter.check_export(policy, options)
        model = exporter.export(policy, options)
        if (target := out or beside).is_file() and target.read_bytes() != model:
            print(f"The {target.name} that was there is kept as {back_up(target).name}.")
        write(target, model)
        print(f"Wrote {target}.")
        if any(sensor.is_entities for sensor in policy.design.spec.sensors):
            packages = "2.0 to 2.3" if options.targets_barracuda(policy) else "3.0 and later"
            print(f"It is for com.unity.ml-agents {packages}. For another, add --unity-package.")


def _package_version(text: str | None) -> Version:
    if text is None:
        return ()
    if not re.fullmatch(r"[2-9](\.\S+)?", text):
        raise UsageError(
            "--unity-package takes the version of com.unity.ml-agents that Unity's Package Manager "
            f"shows, from 2.0 on, such as 2.0.1 or 4.0.0. `{text}` is not one."
        )
    return read_version(text)


def _newest_in(path: Path) -> dict[Path, Path]:
    run = RunFolder(str(path.parent), path.name)
    if not run.saved_behaviors:
        raise ResultsError(f"{path} is not the folder of a run with a checkpoint.")
    return {run.checkpoints(path / x)[0]: path / f"{x}.onnx" for x in run.saved_behaviors}
