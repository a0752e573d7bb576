"""The framed messages that travel beside the steps: settings out, statistics in."""

import struct
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple
from uuid import UUID

import numpy as np

from rollick.core.errors import GameError
from rollick.core.parameters import Sampler, SamplerKind
from rollick.core.statistics import Aggregation, Statistic

ENGINE = UUID("e951342c-4f7e-11ea-b238-784f4387d1f7").bytes_le
PARAMETERS = UUID("534c891e-810f-11ea-a9d0-822485860400").bytes_le
STATISTICS = UUID("a1d8f7b7-cec8-50f9-b78b-d3e165a78520").bytes_le

_HEADER = struct.Struct("<16sI")
_SAMPLERS: list[SamplerKind] = ["uniform", "gaussian", "multirangeuniform"]


class EngineConfig(NamedTuple):
    """Settings of Unity's window, quality and clock. One that is None is left as it is."""

    width: int | None
    height: int | None
    quality_level: int | None
    time_scale: float | None
    target_frame_rate: int | None
    capture_frame_rate: int | None

    @staticmethod
    def default_config() -> "EngineConfig":
        return EngineConfig(80, 80, 1, 20.0, -1, 60)


def frame(channel: bytes, payload: bytes) -> bytes:
    return _HEADER.pack(channel, len(payload)) + payload


def frames(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Split side-channel data into messages, each with the id of its channel."""
    offset = 0
    while offset < len(data):
        channel, size = _HEADER.unpack_from(data, offset)
        yield channel, struct.unpack_from(f"{size}s", data, offset + _HEADER.size)[0]
        offset += _HEADER.size + size


def write_engine(engine: EngineConfig) -> bytes:
    # Unity knows each setting by its index in this list.
    settings: list[tuple[str, list[float | None]]] = [
        ("ii", [engine.width, engine.height]),
        ("i", [engine.quality_level]),
        ("f", [engine.time_scale]),
        ("i", [engine.target_frame_rate]),
        ("i", [engine.capture_frame_rate]),
    ]
    return b"".join(
        frame(ENGINE, struct.pack(f"<i{form}", kind, *values))
        for kind, (form, values) in enumerate(settings)
        if None not in values
    )


def write_parameters(parameters: Mapping[str, Sampler]) -> bytes:
    return b"".join(
        frame(PARAMETERS, write_string(name) + _sampler(sampler))
        for name, sampler in parameters.items()
    )


def read_statistics(data: bytes) -> list[Statistic]:
    """Decode the statistics among these frames. Those of other channels are passed over."""
    with _reading():
        return [_statistic(payload) for channel, payload in frames(data) if channel == STATISTICS]


def read_parameters(data: bytes) -> dict[str, Sampler]:
    with _reading():
        return dict(_parameter(x) for channel, x in frames(data) if channel == PARAMETERS)


def write_statistics(statistics: Iterable[Statistic]) -> bytes:
    return b"".join(
        frame(STATISTICS, write_string(tag) + struct.pack("<fi", sample, aggregation))
        for tag, samples, aggregation in statistics
        for sample in np.ravel(samples)
    )


def write_string(text: str) -> bytes:
    data = text.encode()
    return struct.pack("<i", len(data)) + data


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (struct.error, ValueError, IndexError) as error:
        raise GameError(f"A side-channel message is damaged: {error}.") from error


def _sampler(sampler: Sampler) -> bytes:
    arguments = struct.pack(f"<{len(sampler.arguments)}f", *sampler.arguments)
    if sampler.kind == "constant":
        return struct.pack("<i", 0) + arguments
    head = struct.pack("<iii", 1, sampler.seed, _SAMPLERS.index(sampler.kind))
    if sampler.kind == "multirangeuniform":
        head += struct.pack("<i", len(sampler.arguments))
    return head + arguments


def _parameter(payload: bytes) -> tuple[str, Sampler]:
    (size,) = struct.unpack_from("<I", payload)
    name, words = payload[4 : 4 + size].decode(), payload[4 + size :]
    integers, numbers = (np.frombuffer(words, kind).tolist() for kind in ("<i4", "<f4"))
    if not integers[0]:
        return name, Sampler("constant", (numbers[1],))
    kind = _SAMPLERS[integers[2]]
    start = 4 if kind == "multirangeuniform" else 3  # Its arguments follow their count.
    return name, Sampler(kind, tuple(numbers[start:]), seed=integers[1])


def _statistic(payload: bytes) -> Statistic:
    (size,) = struct.unpack_from("<I", payload)
    tag, value, aggregation = struct.unpack_from(f"<{size}sfi", payload, 4)
    return Statistic(tag.decode(errors="replace"), value, Aggregation(aggregation))
