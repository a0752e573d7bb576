"""Writing a `.demo` file, which ML-Agents and Unity can read too."""

from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike

from rollick.core.recording import Recording
from rollick.core.specs import BehaviorSpec
from rollick.core.steps import Record
from rollick.unity.codec import wire
from rollick.unity.codec.encode import write_brain, write_report
from rollick.unity.codec.wire import Message
from rollick.unity.demo import HEADER_BYTES


class DemoWriter:
    """Writes a `.demo` file record by record, so a crash loses only the header's counts."""

    def __init__(self, file: BinaryIO, name: str, behavior: str, spec: BehaviorSpec) -> None:
        self._file, self._name = file, name
        self.records = self._episodes = 0
        self._reward = 0.0
        self._in_episode = False
        brain = wire.Brain(**write_brain(behavior, spec.actions), floats_are_chw=True)
        file.write(self._header() + _framed(brain))

    def write(self, record: Record, continuous: ArrayLike, discrete: ArrayLike) -> None:
        """Add a record with the action that led to it, or with zeros at an episode's start."""
        if not self._in_episode:
            self._episodes += 1
            continuous, discrete = np.zeros_like(continuous), np.zeros_like(discrete)
        action = {
            "continuous": np.asarray(continuous, "<f4").tobytes(),
            "discrete": np.asarray(discrete, np.int64).tolist(),
        }
        self._file.write(_framed(wire.DemoRecord(report=write_report(record), action=action)))
        self._file.flush()
        self.records += 1
        self._reward += record.reward
        self._in_episode = not record.done

    def close(self) -> None:
        with self._file:
            self._file.seek(0)
            self._file.write(self._header())

    def _header(self) -> bytes:
        mean = self._reward / max(1, self._episodes)
        counts = {"records": self.records, "episodes": self._episodes, "mean_reward": mean}
        meta = wire.DemoMeta(version=1, name=self._name, **counts)
        while meta.ByteSize() >= HEADER_BYTES:
            meta.name = meta.name[:-1]
        return _framed(meta).ljust(HEADER_BYTES, b"\0")


def write_demo(file: BinaryIO, recording: Recording) -> None:
    """Write a whole recording, and close the file."""
    spec, (continuous, discrete) = recording.spec, recording.actions
    writer = DemoWriter(file, recording.behavior, recording.behavior, spec)
    allowed = np.ones(spec.actions.choices, np.bool_)
    outcomes = (x.tolist() for x in (recording.reward, recording.done, recording.interrupted))
    for index, (reward, done, interrupted) in enumerate(zip(*outcomes, strict=True)):
        seen = tuple(column[index] for column in recording.observations)
        record = Record(0, spec, seen, allowed, reward, done, interrupted)
        writer.write(record, continuous[index - 1], discrete[index - 1])
    writer.close()


def _framed(message: Message) -> bytes:
    data: bytes = message.SerializeToString()
    length, prefix = len(data), bytearray()
    while length >= 0x80:
        prefix.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*prefix, length]) + data
