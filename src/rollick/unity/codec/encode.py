"""From specs and arrays to the messages that Unity would send."""

import io

import numpy as np
from PIL import Image

from rollick.core.specs import ActionSpec, SensorSpec
from rollick.core.steps import Array, Record

DIMENSION_PROPERTIES = {1: [1], 2: [4, 1], 3: [1, 2, 2]}


def write_brain(name: str, actions: ActionSpec) -> dict[str, object]:
    branches = {"branch_count": len(actions.branches), "branches": actions.branches}
    return {"name": name, "actions": {"continuous": actions.continuous, **branches}}


def write_report(record: Record) -> dict[str, object]:
    return {
        "id": record.id,
        "reward": record.reward,
        "done": record.done,
        "interrupted": record.interrupted,
        "forbidden": b"" if record.allowed.all() else (~record.allowed).tobytes(),
        "group": record.group,
        "group_reward": record.group_reward,
        "observations": list(map(_observation, record.spec.sensors, record.observations)),
    }


def _observation(sensor: SensorSpec, seen: Array) -> dict[str, object]:
    described = {
        "name": sensor.name,
        "shape": sensor.shape,
        "is_goal": sensor.goal,
        "dimension_properties": DIMENSION_PROPERTIES[len(sensor.shape)],
    }
    if not sensor.bytes:
        return described | {"floats": {"packed": seen.astype("<f4").tobytes()}}
    # Each PNG holds three planes. Grey fills all three, and other pictures are padded with black.
    padding = [(0, -len(seen) % 3), (0, 0), (0, 0)]
    planes = seen.repeat(3, 0) if len(seen) == 1 else np.pad(seen, padding)
    files = io.BytesIO()
    for colours in planes.reshape(-1, 3, *seen.shape[1:]):
        Image.fromarray(colours.transpose(1, 2, 0)).save(files, "png", compress_level=1)
    return described | {"is_png": True, "pngs": files.getvalue()}
