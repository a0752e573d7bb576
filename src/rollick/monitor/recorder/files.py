"""The files in which a behavior's evidence is kept. Each is replaced whole, and so survives a kill.

<Behavior>/evidence.json         curves, a sample of episodes, inputs and actions
<Behavior>/episodes-<step>.json  a few episodes from around that step, step by step
replay.json in run_logs          a Python game's own pictures of the last model at play
"""

import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeVar

import psutil
from pydantic import TypeAdapter

from rollick.checkpoints.files import reading, remove, write
from rollick.core.episodes.spacing import most_crowded
from rollick.core.errors import DamagedError
from rollick.monitor.diagnosis.evidence import Evidence
from rollick.monitor.diagnosis.traces import Trace

EVIDENCE = "evidence.json"
KEPT_STAGES = 5
"""Episodes are kept from so many points of a run: its start, its end, and evenly in between."""
_FRESH_SECONDS = 10

Content = TypeVar("Content")


@dataclass(frozen=True)
class StoredEvidence:
    """The evidence, with the id and the start time of the process that wrote it."""

    evidence: Evidence
    format: Literal[1] = 1
    written_at: float = field(default_factory=time.time)
    process: int = field(default_factory=os.getpid)
    process_started_at: float = field(default_factory=lambda: psutil.Process().create_time())

    @property
    def has_live_writer(self) -> bool:
        """Whether the trainer that wrote this still runs, as its process or a recent write shows.

        A paused game keeps its trainer from writing, and a trainer may be on another machine.
        """
        try:
            writer = psutil.Process(self.process)
            is_same = abs(writer.create_time() - self.process_started_at) < 2
            if is_same and writer.status() != psutil.STATUS_ZOMBIE:
                return True
        except (psutil.Error, ValueError, OverflowError):
            pass
        return abs(time.time() - self.written_at) < _FRESH_SECONDS


def write_evidence(folder: Path, evidence: Evidence) -> None:
    write(folder / EVIDENCE, _adapter(StoredEvidence).dump_json(StoredEvidence(evidence)))


def read_evidence(folder: Path) -> StoredEvidence:
    return _read(folder / EVIDENCE, StoredEvidence)


def trace_files(folder: Path) -> dict[int, Path]:
    """Give a behavior's files of episodes by their steps, in order."""
    names = (re.fullmatch(r"episodes-([0-9]+)\.json", x.name) for x in folder.glob("episodes-*"))
    return dict(sorted((int(name[1]), folder / name[0]) for name in names if name))


def add_traces(folder: Path, step: int, traces: list[Trace]) -> None:
    """Keep these episodes, and drop any that are then too close to their neighbours."""
    write_traces(folder / f"episodes-{step}.json", traces)
    steps = list(files := trace_files(folder))
    if len(steps) > KEPT_STAGES:
        remove(files[steps[most_crowded(steps)]])


def write_traces(path: Path, traces: list[Trace]) -> None:
    write(path, _adapter(list[Trace]).dump_json(traces))


def read_traces(path: Path) -> list[Trace]:
    return _read(path, list[Trace])


def video_file(run: Path) -> Path:
    return run / "run_logs" / "replay.json"


def remove_evidence(run: Path) -> None:
    for folder in (path for path in run.glob("*") if path.is_dir()):
        for path in (folder / EVIDENCE, *trace_files(folder).values()):
            remove(path)
    remove(video_file(run))


def _read(path: Path, kind: type[Content]) -> Content:
    try:
        with reading(path) as file:
            content: Content = _adapter(kind).validate_json(file.read())
    except (OSError, ValueError) as error:
        raise DamagedError(f"{path} is damaged, or is from a newer Rollick.") from error
    return content


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
