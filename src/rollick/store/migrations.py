"""Bringing checkpoints of earlier formats up to today's."""

import re
from collections.abc import Mapping
from typing import Any

_PARTS_RENAMED_IN_2 = {
    "body": "backbone",
    "senses": "observation_encoder",
    "seeing": "observation_embedding",
    "doing": "action_embedding",
    "foresight": "forward_model",
    "hindsight": "inverse_model",
    "pupil": "predictor",
    "verdict": "classifier",
    "price": "beta",
}


def from_format_1(saved: Mapping[str, Any]) -> dict[str, Any]:
    """Format 2 renamed some parts of the networks."""
    values = dict(saved["values"])
    if pool := values.get("pool"):
        pool["snapshots"] = [(_renamed(weights), *rest) for weights, *rest in pool["snapshots"]]
    return {**saved, "tensors": _renamed(saved["tensors"]), "values": values}


def _renamed(tensors: Mapping[str, Any]) -> dict[str, Any]:
    return {
        re.sub(r"[^.]+", lambda part: _PARTS_RENAMED_IN_2.get(part[0], part[0]), name): tensor
        for name, tensor in tensors.items()
    }
