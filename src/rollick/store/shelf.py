"""One behavior's files in a run's folder: numbered checkpoints, the newest, and the model."""

import logging
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError

from rollick.core.errors import DamagedError, ResultsError
from rollick.learn.data.buffers import SequenceBuffer
from rollick.nn.model_file import PRODUCER, Model
from rollick.store.checkpoint import Checkpoint, read_plain, write_plain
from rollick.store.files import back_up, write
from rollick.store.folder import NEWEST, RunFolder
from rollick.store.plain import capture, restore
from rollick.store.status import Entry, Record

logger = logging.getLogger(__name__)

_REPLAY, _BEST = "replay.pt", ".best.onnx"


class Shelf:
    def __init__(self, folder: RunFolder, name: str, record: Record, keep: int) -> None:
        self._model = folder.model(name)
        self._path, self._record, self._keep = folder.behavior(name), record, keep

    @property
    def saved_model(self) -> Path | None:
        return self._model if self._record.final_checkpoint else None

    def save(
        self, checkpoint: Checkpoint, model: bytes, reward: float | None, numbered: bool
    ) -> None:
        state = checkpoint.serialize()
        _put(self._path / NEWEST, state)
        if numbered or checkpoint.step:
            _put(self._model, model)
        if not numbered:
            return
        numbered_model, numbered_state = self._numbered(checkpoint.step)
        _put(numbered_state, state)
        _put(numbered_model, model)

        entry = _entry(checkpoint.step, reward, numbered_model, numbered_state)
        entries = [old for old in self._record.checkpoints if old.steps != entry.steps] + [entry]
        while 0 < self._keep < len(entries):
            for path in self._numbered(entries.pop(0).steps):
                _discard(path)
        self._record.checkpoints = entries
        self._record.final_checkpoint = entry.model_copy(update={"file_path": str(self._model)})

    def is_best(self, reward: float) -> bool:
        best = self._record.best
        return best is None or best.reward is None or reward > best.reward

    def save_best(self, model: bytes, step: int, reward: float) -> None:
        _put(path := self._model.with_suffix(_BEST), model)
        self._record.best = _entry(step, reward, path)

    def save_replay(self, replay: SequenceBuffer[Any]) -> None:
        write_plain(self._path / _REPLAY, {"replay": capture(replay.dump())})

    def load_replay(self, replay: SequenceBuffer[Any]) -> None:
        if not (path := self._path / _REPLAY).exists():
            logger.warning("There is no %s, so the replay buffer starts empty.", path)
            return
        try:
            replay.restore(**restore(read_plain(path)["replay"]))
        except DamagedError as error:
            logger.warning("%s The replay buffer starts empty.", error)
        except ValueError as error:
            raise ResultsError(f"Cannot use {path}: {error}. Move it away to go on.") from error

    def _numbered(self, step: int) -> tuple[Path, Path]:
        stem = f"{self._path.name}-{step}"
        return self._path / f"{stem}.onnx", self._path / f"{stem}.pt"


def clear(folder: RunFolder) -> None:
    """Remove an earlier run's charts, and the checkpoints and models in it that Rollick wrote."""
    for behavior in [path for path in folder.path.glob("*") if path.is_dir()]:
        numbered = re.compile(re.escape(behavior.name) + r"-\d+\.(pt|onnx)")
        for path in list(behavior.iterdir()):
            if path.name.startswith("events.out.tfevents."):
                path.unlink()
            elif path.name in (NEWEST, _REPLAY) or numbered.fullmatch(path.name):
                _discard(path)
        for ending in (".onnx", _BEST):
            _discard(behavior.with_name(behavior.name + ending))
    _discard(folder.moment)


def _entry(step: int, reward: float | None, model: Path, *others: Path) -> Entry:
    return Entry(
        steps=step,
        file_path=str(model),
        reward=reward,
        creation_time=time.time(),
        auxillary_file_paths=list(map(str, others)),
    )


def _put(path: Path, data: bytes) -> None:
    if path.exists() and not _is_ours(path):
        logger.info(
            "%s is not a whole file of Rollick's, and is kept as %s.", path, back_up(path).name
        )
    write(path, data)


def _discard(path: Path) -> None:
    if path.exists() and _is_ours(path):
        path.unlink()


def _is_ours(path: Path) -> bool:
    with suppress(ResultsError, DecodeError, TypeError):
        if path.suffix == ".onnx":
            return bool(Model.FromString(path.read_bytes()).producer == PRODUCER)
        return "format" in read_plain(path)
    return False
