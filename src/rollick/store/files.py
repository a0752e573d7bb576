"""Writing files so that none is ever half there, and none of another trainer's is lost."""

import itertools
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rollick.core.errors import ResultsError

PARTIAL = ".partial"


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole."""
    aside = path.with_name(path.name + PARTIAL)
    with _writing(path):
        try:
            with aside.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            aside.replace(path)
        finally:
            aside.unlink(missing_ok=True)


@contextmanager
def appending(path: Path) -> Iterator[BinaryIO]:
    with _writing(path), path.open("ab") as file:
        yield file


def write(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def remove(path: Path) -> None:
    """Delete the file if it exists. One that another program keeps open is left where it is."""
    for _ in range(20):
        with suppress(PermissionError):
            return path.unlink(missing_ok=True)
        time.sleep(0.05)
    return None


def back_up(path: Path) -> Path:
    """Copy `x.pt` to `x.backup-1.pt`, or to the next number that is free."""
    names = (path.with_stem(f"{path.stem}.backup-{number}") for number in itertools.count(1))
    backup = next(name for name in names if not name.exists())
    with replacing(backup) as file, path.open("rb") as original:
        shutil.copyfileobj(original, file)
    return backup


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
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
