"""The framed messages that travel beside the steps: settings out, statistics in."""

import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from uuid import UUID

from rollick.core.errors import GameError
from rollick.core.parameters import Sampler
from rollick.core.statistics import Aggregation, Statistic

ENGINE = UUID("e951342c-4f7e-11ea-b238-784f4387d1f7").bytes_le
PARAMETERS = UUID("534c891e-810f-11ea-a9d0-822485860400").bytes_le
STATISTICS = UUID("a1d8f7b7-cec8-50f9-b78b-d3e165a78520").bytes_le

_HEADER = struct.Struct("<16sI")
_SAMPLER_CODES = {"uniform": 0, "gaussian": 1, "multirangeuniform": 2}


@dataclass(frozen=True)
class Engine:
    width: int = 84
    height: int = 84
    quality_level: int = 5
    time_scale: float = 20.0
    target_frame_rate: int = -1
    capture_frame_rate: int = 60


def frame(channel: bytes, payload: bytes) -> bytes:
    return _HEADER.pack(channel, len(payload)) + payload


def frames(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    offset = 0
    while offset < len(data):
        channel, size = _HEADER.unpack_from(data, offset)
        yield channel, struct.unpack_from(f"{size}s", data, offset + _HEADER.size)[0]
        offset += _HEADER.size + size


def write_engine(engine: Engine) -> bytes:
    payloads = (
        struct.pack("<iii", 0, engine.width, engine.height),
        struct.pack("<ii", 1, engine.quality_level),
        struct.pack("<if", 2, engine.time_scale),
        struct.pack("<ii", 3, engine.target_frame_rate),
        struct.pack("<ii", 4, engine.capture_frame_rate),
    )
    return b"".join(frame(ENGINE, payload) for payload in payloads)


def write_parameters(parameters: Mapping[str, Sampler]) -> bytes:
    return b"".join(
        frame(PARAMETERS, _string(name) + _sampler(sampler)) for name, sampler in parameters.items()
    )


def read_statistics(data: bytes) -> list[Statistic]:
    """Frames of the game's own channels are passed over."""
    try:
        return [_statistic(payload) for channel, payload in frames(data) if channel == STATISTICS]
    except (struct.error, ValueError) as error:
        raise GameError(f"The game sent a damaged side-channel message: {error}.") from error


def _string(text: str) -> bytes:
    data = text.encode()
    return struct.pack("<i", len(data)) + data


def _sampler(sampler: Sampler) -> bytes:
    arguments = struct.pack(f"<{len(sampler.arguments)}f", *sampler.arguments)
    if sampler.kind == "constant":
        return struct.pack("<i", 0) + arguments
    head = struct.pack("<iii", 1, sampler.seed, _SAMPLER_CODES[sampler.kind])
    if sampler.kind == "multirangeuniform":
        head += struct.pack("<i", len(sampler.arguments))
    return head + arguments


def _statistic(payload: bytes) -> Statistic:
    (size,) = struct.unpack_from("<I", payload)
    tag, value, aggregation = struct.unpack_from(f"<{size}sfi", payload, 4)
    return Statistic(tag.decode(errors="replace"), value, Aggregation(aggregation))
