"""An ONNX model from any checkpoint."""

from collections.abc import Callable, Mapping
from pathlib import Path

from rollick.config.load import load
from rollick.core.errors import ResultsError
from rollick.core.names import file_name
from rollick.core.specs import BehaviorSpec
from rollick.learn.algorithms.registry import build_policy
from rollick.nn.export import check_export, export
from rollick.nn.policy import Policy
from rollick.store.checkpoint import Checkpoint, read_checkpoint
from rollick.store.designs import possible_specs, read_design


def export_checkpoint(
    path: Path, config: Path | None, ask_game: Callable[[], Mapping[str, BehaviorSpec]] | None
) -> bytes:
    """ML-Agents' need their settings, and a game if their run's files leave the sensors open."""
    saved = read_checkpoint(path)
    if "design" in saved.values:
        candidates = [Policy(read_design(saved.values["design"]))]
    else:
        candidates = _of_mlagents(path.resolve(), saved, config, ask_game)
    misfits = [saved.only("policy.").restore(_live(policy)) for policy in candidates]
    fitting = [policy for policy, lines in zip(candidates, misfits, strict=True) if not lines]
    if len(fitting) == 1:
        check_export(fitting[0])
        return export(fitting[0])
    if ask_game and misfits:
        raise ResultsError(
            "\n  ".join([f"{path} does not fit the game and the settings:", *misfits[0]])
        )
    raise ResultsError(
        f"The files of this run do not say which sensors {path} was made for. Add --env BUILD or "
        "--editor, so that the game can be asked, and --config if its settings were others."
    )


def _of_mlagents(
    path: Path,
    saved: Checkpoint,
    config: Path | None,
    ask_game: Callable[[], Mapping[str, BehaviorSpec]] | None,
) -> list[Policy]:
    folder = path.parent
    if not (config := config or folder.parent / "configuration.yaml").is_file():
        raise ResultsError(f"There is no {config}. Name the settings of {path} with --config.")
    settings = load(config).for_behavior(folder.name)
    if not ask_game:
        models = sorted(folder.glob("*.onnx")) or list(folder.parent.glob(f"{folder.name}.onnx"))
        return [build_policy(spec, settings) for spec in possible_specs(saved, models)]
    specs = {file_name(name): spec for name, spec in ask_game().items()}
    if folder.name not in specs:
        raise ResultsError(f"The game has no behavior `{folder.name}`, but only {list(specs)}.")
    return [build_policy(specs[folder.name], settings)]


def _live(policy: Policy) -> Checkpoint:
    return Checkpoint(0, policy.state_dict(prefix="policy."), policy.design.spec.actions.branches)
