"""Reading the `.demo` files of Unity's Demonstration Recorder."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import psutil
from google.protobuf.message import DecodeError

from rollick.core.errors import DemoError, GameError
from rollick.core.recording import Recording
from rollick.core.specs import ActionSpec, BehaviorSpec
from rollick.core.steps import Actions, Array, Flags
from rollick.unity.codec import wire
from rollick.unity.codec.decode import MAX_CHOICES, read_action_spec, read_observations
from rollick.unity.codec.sensors import SensorReader
from rollick.unity.codec.wire import Message

logger = logging.getLogger(__name__)

HEADER_BYTES = 33
MAX_BYTES = 4 * 10**9
_LFS_POINTER = b"version https://git-lfs"


class Demo(NamedTuple):
    """A recording read from a `.demo` file, with what had to be guessed to read it.

    Attributes:
        branches_are_guessed: The file gives no branch sizes, so they are the least that fit.
        unordered_sensors: Pictures that were read as (C, H, W), but may be (H, W, C).
    """

    path: Path
    recording: Recording
    branches_are_guessed: bool
    unordered_sensors: list[int]


def find_demos(path: Path) -> list[Path]:
    """List the recordings at a path: the file itself, or those directly in a folder."""
    path = path.expanduser()
    if not path.exists():
        raise DemoError(f"There is no recording or folder at {path.absolute()}.")
    if not path.is_dir():
        return [path]
    if found := sorted(x for x in path.iterdir() if x.suffix.lower() == ".demo" and x.is_file()):
        return found
    raise DemoError(f"The folder {path} holds no `.demo` file. Its subfolders are not searched.")


def check_demo(path: Path) -> None:
    """Check only the start of a recording, which is quick."""
    with _opened(path) as file:
        _Frames(file, path).header()


def read_demo(path: Path) -> Demo:
    with _opened(path) as file:
        frames = _Frames(file, path)
        announced, brain = frames.header()
        records = list(frames.records(announced))
        if not records:
            raise DemoError(f"{path} holds no whole record.")
        if len(records) != announced:
            logger.warning("%s was cut short. Its %d whole records are used.", path, len(records))
        return _decode(path, brain, records)


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise DemoError(f"Cannot read {path}: {error.strerror}.") from error
    except DecodeError as error:
        raise DemoError(f"{path} is damaged, or is not a recording.") from error
    except GameError as error:
        raise DemoError(f"{path} is damaged: {error}.") from error


class _Frames:
    """Reads a file of messages, each of which follows its length."""

    def __init__(self, file: BinaryIO, path: Path) -> None:
        self._file, self._path, self._size = file, path, path.stat().st_size

    def header(self) -> tuple[int, Message]:
        """Read the number of records, which is 0 after a crash, and the behavior's description."""
        if self._size > MAX_BYTES:
            raise DemoError(f"{self._path} is over {MAX_BYTES:,} bytes, the limit for a recording.")
        start = self._file.read(HEADER_BYTES)
        if start.startswith(_LFS_POINTER):
            raise DemoError(
                f"{self._path} is only a Git LFS pointer. Fetch it with `git lfs pull`."
            )
        if len(start) < HEADER_BYTES or start[0] >= HEADER_BYTES:
            raise DecodeError
        meta = wire.DemoMeta.FromString(start[1 : 1 + start[0]])
        if meta.version not in (0, 1):
            raise DemoError(f"{self._path} is of version {meta.version}, and not of 0 or 1.")
        return meta.records, wire.Brain.FromString(self._next())

    def records(self, announced: int) -> Iterator[Message]:
        """Read the records, by their count, since a closed file ends with a copy of its header."""
        for _ in range(announced or self._size):
            if not (frame := self._next()):
                return
            yield wire.DemoRecord.FromString(frame)

    def _next(self) -> bytes:
        """Read one message. It is empty if the file ends in the middle of it."""
        length = 0
        for shift in range(0, 70, 7):
            byte = self._file.read(1)
            length |= (int.from_bytes(byte) & 0x7F) << shift
            if byte < b"\x80":
                break
        if length > self._size:
            raise GameError(
                f"a length field says {length:,} bytes, and the file has {self._size:,}"
            )
        data = self._file.read(length)
        return data if len(data) == length else b""


def _decode(path: Path, brain: Message, records: Sequence[Message]) -> Demo:
    reports = [record.report for record in records]
    first = reports[0].observations
    if any(len(report.observations) != len(first) for report in reports):
        raise GameError("its records have different numbers of sensors")
    readers = [SensorReader(index, seen, (), "chw") for index, seen in enumerate(first)]
    sensors = [reader.spec for reader in readers]
    values = len(records) * sum(math.prod(sensor.shape) for sensor in sensors)
    if values > psutil.virtual_memory().available / 2:
        raise DemoError(f"The observations in {path} do not fit in the free RAM.")
    seen = read_observations(reports, readers)
    unordered = [
        index
        for index, sensor in enumerate(sensors)
        if sensor.written_as == "chw" and sensor.shape[0] > 1 and not brain.floats_are_chw
    ]
    for index in unordered:
        sensors[index] = replace(sensors[index], written_as=None)

    done = np.array([report.done for report in reports])
    declared = read_action_spec(brain)
    actions, spec = _read_actions([record.action for record in records], ~done, declared)
    reward = np.array([report.reward for report in reports], np.float32)
    if not all(np.isfinite(x).all() for x in (*seen, actions.continuous, reward)):
        raise GameError("it holds NaN or infinity")
    interrupted = np.array([report.interrupted for report in reports])
    behavior = BehaviorSpec(tuple(sensors), spec)
    recording = Recording(brain.name, behavior, seen, actions, reward, done, done & interrupted)
    return Demo(path, recording, spec.branches != declared.branches, unordered)


def _read_actions(
    recorded: Sequence[Message], asked: Flags, declared: ActionSpec
) -> tuple[Actions, ActionSpec]:
    """Give the action that answered each record, and the spec that those actions imply."""
    # A record holds the action that led to it. In the oldest files, whose last record has none,
    # it holds its own.
    answers = recorded[1:] if recorded[-1].ByteSize() else recorded[:-1]
    steps = np.flatnonzero(asked[:-1]).tolist()
    pairs = [_read_action(answers[step], declared) for step in steps]
    widths = {(len(floats), len(choices)) for floats, choices in pairs}
    if len(widths) > 1:
        raise GameError("its actions differ in size")
    continuous, branches = widths.pop() if widths else (declared.continuous, len(declared.branches))
    actions = Actions.zeros(len(asked), ActionSpec(continuous, (0,) * branches))
    for step, pair in zip(steps, pairs, strict=True):
        actions.continuous[step], actions.discrete[step] = pair
    # The brain leaves out the actions of actuator components.
    least = actions.discrete.max(0) + 1
    sizes = declared.branches if len(declared.branches) == branches else tuple(least.tolist())
    if (least > sizes).any() or (actions.discrete < 0).any() or sum(sizes) > MAX_CHOICES:
        raise GameError(f"a choice lies outside its branches {list(sizes)}")
    return actions, ActionSpec(continuous, sizes)


def _read_action(action: Message, declared: ActionSpec) -> tuple[Array, Array]:
    packed = action.continuous or action.old_floats
    floats = np.frombuffer(packed, "<f4", len(packed) // 4)
    if action.continuous or action.discrete:
        return floats[: len(action.continuous) // 4], np.array(action.discrete)
    choices = np.nan_to_num(floats[declared.continuous :], nan=-1).clip(-1, MAX_CHOICES)
    return floats[: declared.continuous], choices
