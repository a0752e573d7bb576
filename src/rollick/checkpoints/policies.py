"""Rebuilding the policy in any checkpoint, Rollick's or ML-Agents', so that it can be exported."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from rollick.checkpoints.checkpoint import Checkpoint, read_checkpoint
from rollick.checkpoints.designs import read_design
from rollick.checkpoints.mlagents.design import infer_design, possible_specs
from rollick.config.load import load
from rollick.config.sections.network import NetworkSettings
from rollick.core.errors import ConfigError, GameError, ResultsError
from rollick.core.specs import BehaviorSpec
from rollick.core.system.names import file_name
from rollick.nn.onnx.export import ExportOptions
from rollick.nn.policy import Policy, PolicyDesign

AskGame: TypeAlias = Callable[[Path], BehaviorSpec]
"""Gives the game's spec for the behavior whose checkpoints are in this folder."""


def load_policy(path: Path, config: Path | None = None, ask_game: AskGame | None = None) -> Policy:
    return policy_in(read_checkpoint(path), path, config, ask_game)


def policy_in(
    checkpoint: Checkpoint, path: Path, config: Path | None = None, ask_game: AskGame | None = None
) -> Policy:
    """Return the policy in a checkpoint that was read at this path, with its weights.

    Args:
        config: For ML-Agents' checkpoints, settings that overrule what the tensors imply.
        ask_game: For those too. Without it, the sensors must follow from the run's files.
    """
    saved, misfits = checkpoint.only("policy."), list[str]()
    if not all(tensor.isfinite().all() for tensor in saved.tensors.values()):
        raise ResultsError(f"The weights in {path} hold NaN or infinity. Export an earlier one.")
    for designs in _possible_designs(path.resolve(), saved, config, ask_game):
        trials = [_try_design(design, saved) for design in designs]
        fitting = [trial for trial in trials if isinstance(trial, Policy)]
        if len(fitting) == 1:
            return fitting[0]
        if fitting:
            break
        misfits = misfits or next((x for x in trials if isinstance(x, list)), [])
    if misfits and (ask_game or config or "design" in saved.values):
        raise ResultsError(
            "\n  ".join([f"{path} does not fit the game and the settings:", *misfits])
        )
    raise ResultsError(
        f"The files of this run do not say which sensors {path} was made for. Add --env BUILD or "
        "--editor, so that the game can be asked."
    )


def load_policy_for(path: Path, spec: BehaviorSpec | None) -> Policy:
    """Return the policy in a checkpoint. One of ML-Agents is taken to be for agents of `spec`."""
    return load_policy(path, ask_game=answering(spec) if spec else None)


def answering(spec: BehaviorSpec) -> AskGame:
    return lambda folder: spec


def inference_advice(spec: BehaviorSpec, options: ExportOptions) -> str | None:
    """Say what must be set in Unity for the exported model to play properly, if anything."""
    if options.targets_barracuda(spec) and any(sensor.is_entities for sensor in spec.sensors):
        return (
            "In Behavior Parameters, set Inference Device to Burst, and not to CPU, on which "
            "com.unity.ml-agents 2.x misreads this model's list of entities."
        )
    return None


def _possible_designs(
    path: Path, saved: Checkpoint, config: Path | None, ask_game: AskGame | None
) -> Iterator[list[PolicyDesign]]:
    """Yield the designs that each source allows, from the most reliable source to the least."""
    if "design" in saved.values:
        yield [read_design(saved.values["design"])]
        return
    network = _network_in(config, path.parent) if config else None
    sources: Iterable[list[BehaviorSpec]] = (
        [[ask_game(path.parent)]] if ask_game else possible_specs(path, saved)
    )
    for specs in sources:
        designs = [infer_design(saved, spec) for spec in specs]
        yield [replace(design, network=network or design.network) for design in designs]


def behavior_in(folder: Path, names: Iterable[str]) -> str | None:
    """Give the one among these behaviors whose checkpoints a run keeps in this folder."""
    return next((name for name in names if file_name(name, folder.parent) == folder.name), None)


def spec_for(folder: Path, specs: Mapping[str, BehaviorSpec]) -> BehaviorSpec:
    if (name := behavior_in(folder, specs)) is None:
        raise ResultsError(f"The game has no behavior `{folder.name}`, but only {list(specs)}.")
    return specs[name]


def _network_in(config: Path, folder: Path) -> NetworkSettings:
    settings = load(config)
    name = behavior_in(folder, settings.behaviors)
    if not (own := settings.default_settings if name is None else settings.behaviors[name]):
        raise ConfigError(f"{config} has no behavior `{folder.name}`. Try it without --config.")
    return own.network_settings


def _try_design(design: PolicyDesign, saved: Checkpoint) -> Policy | list[str]:
    """Return the policy with the saved weights, or else a line for each thing that does not fit."""
    try:
        policy = Policy(design)
    except (ConfigError, GameError) as error:
        return [str(error)]
    live = Checkpoint(0, policy.state_dict(prefix="policy."), design.spec.actions.branches)
    return saved.restore(live) or policy
