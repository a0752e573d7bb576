"""One behavior's files in a run's folder: numbered checkpoints, the newest one, and its models."""

import filecmp
import logging
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from rollick.checkpoints.checkpoint import Checkpoint, read_plain
from rollick.checkpoints.files import back_up, reading, remove, write
from rollick.checkpoints.folder import BEST, NEWEST, REPLAY, RunFolder, best_in
from rollick.core.episodes.spacing import least_missed
from rollick.core.errors import ResultsError
from rollick.core.model_file import ModelFile
from rollick.core.state import Stateful
from rollick.core.system.names import newest, versions
from rollick.nn.onnx.fields import PRODUCER

logger = logging.getLogger(__name__)


class CheckpointManager(Stateful):
    """The writer of one behavior's files. It keeps `keep` numbered checkpoints, or with 0 all.

    Attributes:
        ships_best: `<Behavior>.onnx` is the best model, and the kept checkpoints are spread over
            the run. Otherwise both are the newest, as in ML-Agents.
    """

    state_attributes = ("_entries",)

    def __init__(self, folder: RunFolder, name: str, keep: int, ships_best: bool) -> None:
        self._folder, self._name, self._keep = folder, name, keep
        self.ships_best, self._has_best = ships_best, False
        self.replay = folder.behavior(name) / REPLAY
        self._entries: list[dict[str, Any]] = []
        self._expired: list[Path] = []

    @property
    def saved_model(self) -> Path | None:
        return newest(self._folder.model(self._name)) if self._entries else None

    @property
    def saved_best(self) -> Path | None:
        return newest(self._folder.best_model(self._name)) if self._has_best else None

    def go_back_to(self, step: int) -> None:
        """Prepare to resume from an earlier step, keeping its checkpoint and all later ones."""
        self._entries = [entry for entry in self._entries if entry["steps"] <= step]
        for entry in self._entries:
            entry["pinned"] = entry.get("pinned") or entry["steps"] == step
        folder = self._folder.behavior(self._name)
        latest, *numbered = self._folder.checkpoints(folder)
        if latest.name == NEWEST and not any(filecmp.cmp(latest, x, False) for x in numbered):
            back_up(latest)
        self.back_up_best()

    def add(self, step: int, reward: float | None) -> None:
        """List a numbered checkpoint ahead of its `save`, so that it holds its own entry."""
        earlier = {entry["steps"]: entry for entry in self._entries}
        if step not in earlier:  # Files of this step are then from before a `--resume-from`.
            for path in filter(_is_ours, self._numbered(step)):
                back_up(path)
        now = {"steps": step, "reward": reward, "creation_time": time.time()}
        self._entries = [
            *(x for x in self._entries if x["steps"] != step),
            earlier.get(step, {}) | now,
        ]
        loose = [entry for entry in self._entries if not entry.get("pinned")]
        while 0 < self._keep < len(loose):
            entry = loose.pop(least_missed([x["steps"] for x in loose]) if self.ships_best else 0)
            self._entries.remove(entry)
            self._expired += self._numbered(entry["steps"])

    def save(self, checkpoint: Checkpoint, model: bytes, numbered: bool) -> None:
        folder, data = self._folder, checkpoint.serialize()
        _replace(folder.behavior(self._name) / NEWEST, data)
        if (numbered or checkpoint.step) and not (self.ships_best and self._has_best):
            _replace(folder.model(self._name), model)
        if numbered:
            for path, content in zip(self._numbered(checkpoint.step), (data, model), strict=True):
                _replace(path, content)
        while self._expired:
            _discard(self._expired.pop())

    def save_best(self, checkpoint: Checkpoint, model: bytes) -> None:
        _replace(best_in(self._folder.behavior(self._name)), checkpoint.serialize())
        _replace(self._folder.best_model(self._name), model)
        if self.ships_best:
            _replace(self._folder.model(self._name), model)
        self._has_best = True

    def back_up_best(self) -> None:
        for path in filter(_is_ours, self._best_files):
            logger.info("The earlier %s is kept as %s.", path.name, back_up(path).name)

    def discard_best(self) -> None:
        self._has_best = False
        for path in self._best_files:
            _discard(path)

    @property
    def _best_files(self) -> list[Path]:
        return [self._folder.best_model(self._name), best_in(self._folder.behavior(self._name))]

    def _numbered(self, step: int) -> list[Path]:
        return [self._folder.numbered(self._name, step, suffix) for suffix in (".pt", ".onnx")]


def saved_files(folder: RunFolder) -> list[Path]:
    """List the checkpoints and models that another run in the same folder would replace."""
    paths = [folder.transient_state]
    for behavior in [path for path in folder.path.glob("*") if path.is_dir()]:
        numbered = re.compile(re.escape(behavior.name) + r"-\d+\.(pt|onnx)")
        paths += [path for path in behavior.iterdir() if numbered.fullmatch(path.name)]
        paths += [behavior / NEWEST, behavior / REPLAY, best_in(behavior)]
        paths += [behavior.with_name(behavior.name + ending) for ending in (".onnx", BEST)]
    return [path for path in paths if versions(path)]


def clear(folder: RunFolder) -> None:
    """Remove an earlier run's charts, and the checkpoints and models in it that Rollick wrote."""
    for path in list(folder.path.glob("*/events.out.tfevents.*")):
        remove(path)
    for path in saved_files(folder):
        _discard(path)


def _replace(path: Path, data: bytes) -> None:
    if path.exists() and not _is_ours(path):
        logger.info("The %s that was there is kept as %s.", path.name, back_up(path).name)
    write(path, data)
    _written[path] = _signature(path)


def _discard(path: Path) -> None:
    if _is_ours(path):
        remove(path)


_written: dict[Path, object] = {}
"""The files that this process has written, so that the game need not wait while they are read."""


def _signature(path: Path) -> object:
    found = newest(path).stat()
    return found.st_size, found.st_mtime_ns


def _is_ours(path: Path) -> bool:
    with suppress(OSError, ResultsError, DecodeError, TypeError):
        if _written.get(path) == _signature(path):
            return True
        if path.suffix == ".onnx":
            with reading(path) as file:
                return bool(ModelFile.FromString(file.read()).producer == PRODUCER)
        return "format" in read_plain(path)
    return False
