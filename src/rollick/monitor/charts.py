"""Writing TensorBoard's event file. Nothing is buffered, so a full disk shows where it matters."""

import os
import textwrap
import time
from pathlib import Path
from typing import Any

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard import summary

from rollick.checkpoints.files import appending

_BINS = 30
_PREFIX = "events.out.tfevents."


class Charts:
    """Writes one behavior's charts from `step` on, to a file that is made with the first point.

    A run that was killed may have charted steps past its checkpoint. TensorBoard hides those.
    """

    def __init__(self, folder: Path, step: int, settings_yaml: str) -> None:
        self._path = folder / f"{_PREFIX}{_next_time(folder):.6f}.{os.getpid()}"
        text = summary.text("Hyperparameters", textwrap.indent(settings_yaml, "    "))
        start = Event(step=step + 1, session_log=SessionLog(status=SessionLog.START))
        # TensorBoard purges at every start but a folder's first, and ML-Agents writes no start.
        self._opening = [
            Event(file_version="brain.Event:2"),
            start,
            start,
            Event(step=step, summary=text),
        ]

    def write(
        self, step: int, scalars: dict[str, float], histograms: dict[str, list[float]]
    ) -> None:
        largest = float(np.finfo(np.float32).max)
        points = [summary.scalar(tag, min(max(x, -largest), largest)) for tag, x in scalars.items()]
        points += [_histogram(f"{tag}_hist", np.array(x)) for tag, x in histograms.items()]
        events = self._opening + [Event(step=step, summary=point) for point in points]
        self._opening = []
        with appending(self._path) as file:
            records = RecordWriter(file)
            for event in events:
                event.wall_time = time.time()
                records.write(event.SerializeToString())


def _next_time(folder: Path) -> float:
    """Give a time for a file's name that is past all others'. TensorBoard goes by the names."""
    times = (path.name.split(".")[3] for path in folder.glob(f"{_PREFIX}*"))
    return max([time.time(), *(int(seconds) + 1 for seconds in times if seconds.isdecimal())])


def _histogram(tag: str, values: Any) -> Any:
    margin = 1e-6 * max(1, abs(values).max())
    return summary.histogram(
        tag, values, np.linspace(values.min() - margin, values.max() + margin, _BINS)
    )
