"""Reading TensorBoard's event files. They are all the evidence that a run of ML-Agents has."""

import math
import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from google.protobuf.message import DecodeError
from tensorboard.compat.proto.event_pb2 import Event, SessionLog

from rollick.core.steps import Array
from rollick.monitor.diagnosis.evidence import (
    EPISODE_LENGTH,
    GROUP_REWARD,
    LENGTH,
    LESSON_PREFIX,
    OWN_REWARD,
    PERIODS,
    REWARD,
    SECONDS,
    Curve,
    Evidence,
    LessonRecord,
    Setup,
)

PATTERN = "events.out.tfevents.*"
_HEADER, _CHECKSUM_BYTES = struct.Struct("<QI"), 4
_PAUSE = 10
"""A gap between points that is this many times the median counts as a pause before a resume."""


def read_event_files(behavior: str, paths: Sequence[Path]) -> Evidence:
    """Make a behavior's evidence from its charts alone."""
    points = {tag: np.array(x).T for tag, x in _points(paths).items() if x}
    lessons = [
        LessonRecord(tag.removeprefix(LESSON_PREFIX), int(values[i]), "", int(steps[i]) if i else 0)
        for tag, (steps, values, _) in points.items()
        if tag.startswith(LESSON_PREFIX) and np.ptp(values)
        for i in [0, *np.flatnonzero(np.diff(values)) + 1]
    ]
    series = {tag: (x[0], x[1]) for tag, x in points.items() if not tag.startswith(LESSON_PREFIX)}
    if OWN_REWARD in series:
        steps, own = series[OWN_REWARD]
        shared = np.interp(steps, *series[GROUP_REWARD]) if GROUP_REWARD in series else 0
        series[REWARD] = (steps, own + shared)
    if EPISODE_LENGTH in series:
        series[LENGTH] = series[EPISODE_LENGTH]
    if points:
        steps, _, times = max(points.values(), key=lambda x: x.shape[1])
        series[SECONDS] = (steps, _seconds_of_training(times))
    return Evidence(
        behavior,
        Setup(trainer="unknown"),
        "stopped",
        int(max((x[0, -1] for x in points.values()), default=0)),
        curves={tag: _curve(*pair) for tag, pair in series.items()},
        lessons=sorted(lessons, key=lambda lesson: lesson.step),
    )


def _points(paths: Sequence[Path]) -> dict[str, list[tuple[int, float, float]]]:
    """Give each tag's steps, values and times. Those that a resume went back over are dropped."""
    points: dict[str, list[tuple[int, float, float]]] = defaultdict(list)
    for event in (event for path in sorted(paths) for event in read_events(path)):
        step = event.step
        if event.HasField("session_log") and event.session_log.status == SessionLog.START:
            for held in points.values():
                held[:] = [point for point in held if point[0] < step]
        for value in event.summary.value:
            if value.HasField("simple_value") and abs(number := value.simple_value) < np.inf:
                held = points[value.tag]
                while held and held[-1][0] >= step:
                    held.pop()
                held.append((step, number, event.wall_time))
    return points


def read_events(path: Path) -> Iterator[Event]:
    """Give a file's events, up to any damage. TensorBoard's own reader is 100 times slower."""
    data, start = memoryview(path.read_bytes()), 0
    with suppress(DecodeError, struct.error):
        while (end := start + _HEADER.size + _HEADER.unpack_from(data, start)[0]) <= len(data):
            yield Event.FromString(data[start + _HEADER.size : end])
            start = end + _CHECKSUM_BYTES


def _seconds_of_training(times: Array) -> Array:
    gaps = np.diff(times)
    usual = np.median(gaps) if len(gaps) else 0
    return np.cumsum([usual, *np.where((gaps > _PAUSE * usual) | (gaps < 0), usual, gaps)])


def _curve(steps: Array, values: Array) -> Curve:
    starts = np.arange(0, len(steps), math.ceil(len(steps) / PERIODS))
    return Curve(steps, values, np.ones(len(steps))).merged(starts)
