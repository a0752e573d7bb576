"""Writing files so that none is ever half there, and none is lost because it was in use.

Windows does not let a file be replaced or deleted while another program has it open, as virus
scanners, OneDrive, Excel and Unity's importer do. A change that such a lock holds up is postponed,
and tried again along with every later change. Meanwhile, a new version of `x.pt` is kept on disk as
`x.newer-1.pt`. Of those, the highest number is always the newest, so no clock has to be trusted.
"""

import atexit
import io
import itertools
import logging
import os
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from rollick.core.errors import ResultsError
from rollick.core.system.names import newer_versions, newest, versions

logger = logging.getLogger(__name__)

PARTIAL = ".partial"
_BRIEF_SECONDS = 0.1
"""How long a change waits for a lock, with the game frozen, before it is postponed."""
_PATIENT_SECONDS = 5.0
"""How long to wait where nothing can be postponed: to read, and at the end of a run."""
_ROOMY_LENGTH = 140
"""A folder's path up to this length leaves room for a run's files within Windows' limit of 260."""


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once it is whole."""
    with _writing(path):
        aside = path.with_name(path.name + PARTIAL)
        if aside in _backlog:  # An earlier one is locked, and is yet to be deleted.
            aside = _unused(path, "new", PARTIAL)
        try:
            with aside.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            with _backlog.changing(path) as change:
                change.replace_with(aside)
        finally:
            if aside.exists():
                remove(aside)


@contextmanager
def appending(path: Path) -> Iterator[BinaryIO]:
    """Open a file whose content is added to the end of `path`."""
    yield (added := io.BytesIO())
    with _writing(path), _backlog.changing(path) as change:
        change.appended += added.getvalue()


def write(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def remove(path: Path) -> None:
    """Delete the file if it exists. One that another program keeps open is not an error."""
    with _backlog.changing(path) as change:
        change.deletes, change.appended = True, b""


def back_up(path: Path) -> Path:
    """Copy `x.pt` to `x.backup-1.pt`, or to the next number that is free, before it changes."""
    with _writing(path), _backlog.changing(path) as change:
        backup = change.backup = change.backup or _unused(path, "backup")
    return backup


def reading(path: Path) -> BinaryIO:
    """Open the file's newest version, waiting some seconds for a program that forbids reading."""
    path = newest(path)
    # Windows refuses to open a folder with the same error as a locked file.
    for _ in _attempts(0 if path.is_dir() or path in _backlog else _PATIENT_SECONDS):
        with suppress(PermissionError):
            return path.open("rb")
    return path.open("rb")


@atexit.register
def settle() -> None:
    """Give postponed changes a last few seconds, and tell the user about those that remain."""
    _backlog.settle()


def long_path(folder: Path) -> Path:
    """The folder, spelt so that Windows' limit on the length of paths does not apply inside it."""
    whole = os.path.abspath(folder)  # noqa: PTH100 - `Path.absolute` would leave `..` in it.
    if sys.platform != "win32" or len(whole) <= _ROOMY_LENGTH or whole.startswith("\\\\?\\"):
        return folder
    return Path(rf"\\?\UNC{whole[1:]}" if whole.startswith("\\\\") else rf"\\?\{whole}")


@dataclass
class _Change:
    """All that is still to be done to one file, apart from its newer versions on disk."""

    path: Path
    backup: Path | None = None
    deletes: bool = False
    appended: bytes = b""

    def replace_with(self, whole: Path) -> None:
        self.deletes, self.appended = False, b""
        numbers = newer_versions(self.path)
        if not (numbers or self.backup):
            try:
                whole.replace(self.path)
                return
            except PermissionError:
                if self.path.is_dir():
                    raise
        newer = _numbered(self.path, "newer", max(numbers, default=0) + 1)
        try:
            whole.rename(newer)
        except PermissionError:  # A scanner has opened even the file that was only just closed.
            with reading(whole) as source, newer.open("wb") as copy:
                shutil.copyfileobj(source, copy)

    def apply(self) -> None:
        """Carry out the change. A lock raises PermissionError, and a later call does the rest."""
        newer = [version for version in versions(self.path) if version != self.path]
        for superseded in newer[1:]:
            with suppress(PermissionError):
                superseded.unlink()
        if self.backup:
            with self.path.open("rb") as original:
                backup, self.backup = self.backup, None
                with replacing(backup) as copy:
                    shutil.copyfileobj(original, copy)
        for superseded in newer[1:]:  # One that stayed would later pass for the newest.
            superseded.unlink(missing_ok=True)
        if self.deletes:
            for version in (*newer[:1], self.path):
                version.unlink(missing_ok=True)
            self.deletes = False
        elif newer:
            newer[0].replace(self.path)
        if self.appended:
            with self.path.open("ab") as file:
                file.write(self.appended)
            self.appended = b""

    def give_up(self) -> str:
        """Put what is only in memory on disk, and say where things stand."""
        if self.appended:
            write(rest := _unused(self.path, "more"), self.appended)
            return f"What was to be added to it is in {rest}"
        if self.deletes:
            return "It was not deleted."
        return f"Its newest version is {newest(self.path)}"


class _Backlog:
    """The changes that locks have held up. A sweep writes from several threads."""

    def __init__(self) -> None:
        self._changes: dict[Path, _Change] = {}
        self._mutex = threading.RLock()
        self._has_warned = False

    def __contains__(self, path: Path) -> bool:
        return path.absolute() in self._changes

    @contextmanager
    def changing(self, path: Path) -> Iterator[_Change]:
        """Yield a file's pending change to add to. Then apply it, or postpone it if locked."""
        with self._mutex:
            path = path.absolute()
            # While anything is postponed, nothing is waited for, or every save would be slow.
            patience = 0 if self._changes else _BRIEF_SECONDS
            yield self._changes.setdefault(path, _Change(path))
            self._catch_up(patience)
            if path in self._changes and not self._changes[path].deletes and not self._has_warned:
                self._has_warned = True
                logger.warning(
                    "%s is in use by another program. Nothing is lost: such files are brought up "
                    "to date once they are free.",
                    path,
                )

    def settle(self) -> None:
        with self._mutex:
            self._catch_up(_PATIENT_SECONDS)
            left, self._changes = self._changes, {}
            for path, change in left.items():
                logger.warning("%s is still in use, or is read-only. %s", path, change.give_up())
            self._has_warned = False

    def _catch_up(self, seconds: float) -> None:
        for _ in _attempts(seconds):
            for path in list(self._changes):
                # It is taken out first, since a backup comes through here again.
                if change := self._changes.pop(path, None):
                    with _explaining(path):
                        try:
                            change.apply()
                        except PermissionError:
                            if not versions(path):  # Then it is the folder that is read-only.
                                raise
                            self._changes[path] = change
            if not self._changes:
                return


_backlog = _Backlog()


def _attempts(seconds: float) -> Iterator[None]:
    """Yields once, and then again after short pauses until the time is up."""
    deadline = time.monotonic() + seconds
    yield
    while time.monotonic() < deadline:
        time.sleep(0.02)
        yield


def _numbered(path: Path, label: str, number: int) -> Path:
    return path.with_name(f"{path.stem}.{label}-{number}{path.suffix}")


def _unused(path: Path, label: str, ending: str = "") -> Path:
    names = (Path(f"{_numbered(path, label, number)}{ending}") for number in itertools.count(1))
    return next(name for name in names if not name.exists())


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    with _explaining(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        yield


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:
        # PyTorch raises the latter while it cleans up after the former.
        if not isinstance(
            cause := error if isinstance(error, OSError) else error.__context__, OSError
        ):
            raise
        raise ResultsError(
            f"Cannot write {path}: {cause.strerror}. Earlier checkpoints are whole, and --resume "
            "goes on from them."
        ) from error
