"""What it takes to rebuild a policy from a checkpoint, with no game running."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from rollick.config.network import NetworkSettings
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.nn.heads import ClippedGaussian, TanhGaussian
from rollick.nn.policy import PolicyDesign
from rollick.sdk.model import Model
from rollick.store.checkpoint import Checkpoint

_MOST_SENSORS_TO_GUESS_GOALS = 8


def plain_design(design: PolicyDesign) -> dict[str, Any]:
    actions = design.spec.actions
    return {
        "sensors": [(s.name, s.shape, s.goal, s.bytes) for s in design.spec.sensors],
        "actions": (actions.continuous, actions.branches),
        "network": design.network.model_dump(mode="json"),
        "tanh": design.gaussian is TanhGaussian,
    }


def read_design(plain: Mapping[str, Any]) -> PolicyDesign:
    sensors = tuple(itertools.starmap(SensorSpec, plain["sensors"]))
    spec, network = BehaviorSpec(sensors, ActionSpec(*plain["actions"])), plain["network"]
    gaussian = TanhGaussian if plain["tanh"] else ClippedGaussian
    return PolicyDesign(spec, NetworkSettings.model_validate(network), gaussian)


def possible_specs(checkpoint: Checkpoint, models: list[Path]) -> Iterator[BehaviorSpec]:
    """ML-Agents' name no sensor, but a model of the run or its normalisers give their shapes."""
    if models:
        model = Model(models[0])
        count = sum(name.startswith("obs_") for name in model.inputs)
        shapes = [model.shape(f"obs_{index}") for index in range(count)]
    else:
        means = (
            re.fullmatch(r"policy\.normalizer\.sensors\.(\d+)\.mean", x) for x in checkpoint.tensors
        )
        by_index = {int(found[1]): checkpoint.tensors[found[0]].shape for found in means if found}
        shapes = [tuple(by_index[index]) for index in sorted(by_index)]
    sensors = [SensorSpec(f"obs_{index}", shape) for index, shape in enumerate(shapes)]
    continuous = len(checkpoint.tensors.get("policy.continuous.mean.bias", ()))
    has_goals = "policy.backbone.hyper.bias" in checkpoint.tensors
    if sensors and not (has_goals and len(sensors) > _MOST_SENSORS_TO_GUESS_GOALS):
        options = [(False, True)[: 1 + (has_goals and not s.is_entities)] for s in sensors]
        for goals in itertools.product(*options):
            marked = tuple(replace(s, goal=goal) for s, goal in zip(sensors, goals, strict=True))
            yield BehaviorSpec(marked, ActionSpec(continuous, checkpoint.branches))
