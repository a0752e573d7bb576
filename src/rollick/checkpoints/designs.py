"""A policy's design as plain values, so that a checkpoint can be exported with no game running."""

import itertools
from collections.abc import Mapping
from typing import Any

from rollick.config.sections.network import NetworkSettings
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.nn.heads import ClippedGaussian, TanhGaussian
from rollick.nn.policy import PolicyDesign


def plain_design(design: PolicyDesign) -> dict[str, Any]:
    actions = design.spec.actions
    return {
        "sensors": [(s.name, s.shape, s.goal, s.bytes) for s in design.spec.sensors],
        "actions": (actions.continuous, actions.branches),
        "unity_package": design.spec.unity_package,
        "network": design.network.model_dump(mode="json"),
        "tanh": design.gaussian is TanhGaussian,
    }


def read_design(plain: Mapping[str, Any]) -> PolicyDesign:
    """Rebuild a design from `plain_design`. Those of older checkpoints name no Unity package."""
    sensors = tuple(itertools.starmap(SensorSpec, plain["sensors"]))
    spec = BehaviorSpec(sensors, ActionSpec(*plain["actions"]), plain.get("unity_package", ()))
    gaussian = TanhGaussian if plain["tanh"] else ClippedGaussian
    return PolicyDesign(spec, NetworkSettings.model_validate(plain["network"]), gaussian)
