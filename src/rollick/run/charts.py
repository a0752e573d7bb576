"""TensorBoard's event file. It is written at once, so that a full disk shows where it matters."""

import os
import textwrap
import time
from pathlib import Path
from typing import Any

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard import summary

from rollick.store.files import appending

_BINS = 30


class Charts:
    """The file begins with its first point. Older ones past `step`, of a killed run, are hidden."""

    def __init__(self, folder: Path, step: int, settings_yaml: str) -> None:
        self._path = folder / f"events.out.tfevents.{time.time():.6f}.{os.getpid()}"
        text = summary.text("Hyperparameters", textwrap.indent(settings_yaml, "    "))
        start = [{"step": step + 1, "session_log": SessionLog(status=SessionLog.START)}]
        self._opening: list[dict[str, Any]] = [
            {"file_version": "brain.Event:2"},
            *start,
            {"step": step, "summary": text},
        ]

    def write(
        self, step: int, scalars: dict[str, float], histograms: dict[str, list[float]]
    ) -> None:
        largest = float(np.finfo(np.float32).max)
        points = [summary.scalar(tag, min(max(x, -largest), largest)) for tag, x in scalars.items()]
        points += [_histogram(f"{tag}_hist", np.array(x)) for tag, x in histograms.items()]
        events, self._opening = (
            [*self._opening, *({"step": step, "summary": x} for x in points)],
            [],
        )
        with appending(self._path) as file:
            records = RecordWriter(file)
            for fields in events:
                records.write(Event(wall_time=time.time(), **fields).SerializeToString())


def _histogram(tag: str, values: Any) -> Any:
    margin = 1e-6 * max(1, abs(values).max())
    return summary.histogram(
        tag, values, np.linspace(values.min() - margin, values.max() + margin, _BINS)
    )
