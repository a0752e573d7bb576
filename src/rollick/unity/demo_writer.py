"""Writing a recording as a `.demo` file, which ML-Agents and Unity can read too."""

import io

import numpy as np
from PIL import Image

from rollick.core.recording import Recording
from rollick.core.specs import SensorSpec
from rollick.core.steps import Array
from rollick.unity import wire
from rollick.unity.demo import HEADER_BYTES
from rollick.unity.wire import Message

_NAME_BYTES = 11
"""What is left of the header when its numbers are at their longest."""
_DIMENSION_PROPERTIES = {1: [1], 2: [4, 1], 3: [1, 2, 2]}


def serialize_demo(recording: Recording) -> bytes:
    actions = recording.spec.actions
    meta = wire.DemoMeta(
        version=1,
        name=recording.behavior.encode()[:_NAME_BYTES].decode(errors="ignore"),
        records=len(recording.done),
        episodes=recording.episodes,
        mean_reward=recording.mean_reward,
    )
    sizes = {
        "continuous": actions.continuous,
        "branch_count": len(actions.branches),
        "branches": actions.branches,
    }
    brain = wire.Brain(name=recording.behavior, actions=sizes, floats_are_chw=True)
    records = (_framed(_record(recording, index)) for index in range(len(recording.done)))
    return b"".join([_framed(meta).ljust(HEADER_BYTES, b"\0"), _framed(brain), *records])


def _record(recording: Recording, index: int) -> Message:
    """It holds the action that led to it, which is zero at the start of an episode."""
    follows_a_step = index > 0 and not recording.done[index - 1]
    continuous, discrete = (column[index - 1] * follows_a_step for column in recording.actions)
    pairs = zip(recording.spec.sensors, recording.observations, strict=True)
    report = {
        "reward": recording.reward[index],
        "done": bool(recording.done[index]),
        "interrupted": bool(recording.interrupted[index]),
        "observations": [_observation(sensor, seen[index]) for sensor, seen in pairs],
    }
    action = {"continuous": continuous.astype("<f4").tobytes(), "discrete": discrete.tolist()}
    return wire.DemoRecord(report=report, action=action)


def _observation(sensor: SensorSpec, seen: Array) -> dict[str, object]:
    described = {
        "name": sensor.name,
        "shape": sensor.shape,
        "is_goal": sensor.goal,
        "dimension_properties": _DIMENSION_PROPERTIES[len(sensor.shape)],
    }
    if not sensor.bytes:
        return described | {"floats": {"packed": seen.astype("<f4").tobytes()}}
    planes = (
        seen.repeat(3, 0) if len(seen) == 1 else np.pad(seen, [(0, -len(seen) % 3), (0, 0), (0, 0)])
    )
    files = io.BytesIO()
    for colours in planes.reshape(-1, 3, *seen.shape[1:]):
        Image.fromarray(colours.transpose(1, 2, 0)).save(files, "png")
    return described | {"is_png": True, "pngs": files.getvalue()}


def _framed(message: Message) -> bytes:
    data: bytes = message.SerializeToString()
    length, prefix = len(data), bytearray()
    while length >= 0x80:
        prefix.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*prefix, length]) + data
