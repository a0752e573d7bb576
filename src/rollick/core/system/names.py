"""The names of files: a behavior's, and those of the versions of a file that was locked."""

import hashlib
import os
import re
from pathlib import Path

_RESERVED = r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)|run_logs$|configuration\.yaml$"
_UNSAFE = re.compile(rf'[\x00-\x1f<>:"/\\|?*%]|[ .]$|^$|^(?={_RESERVED}).', re.IGNORECASE)
_MAX_BYTES = 255 - len("-123456789.backup-1.onnx.partial")
"""The limit of common file systems, less the longest ending that a run adds to the name."""
_KEPT_CHARACTERS = 40
"""Few enough for Windows' limit on a whole path, in which the name appears twice."""


def file_name(behavior: str, run: Path | None = None) -> str:
    """The behavior's name, with `%XX` for each character that some system would refuse.

    A name that is too long is cut, and ends with a hash of the whole. It is left whole if the
    folder `run` already holds the behavior under that name.
    """
    name = _UNSAFE.sub(lambda found: "%" + found[0].encode().hex().upper(), behavior)
    # `Path.is_dir` would raise for a name that is too long.
    if len(name.encode()) <= _MAX_BYTES or (run and os.path.isdir(run / name)):  # noqa: PTH112
        return name
    return f"{name[:_KEPT_CHARACTERS]}~{hashlib.sha256(name.encode()).hexdigest()[:12]}"


def versions(path: Path) -> list[Path]:
    """The files that stand for `path`, newest first. That is `path` alone, unless it was locked."""
    newer = newer_versions(path)
    found = [newer[number] for number in sorted(newer, reverse=True)]
    return [*found, path] if path.exists() else found


def newest(path: Path) -> Path:
    """The file that holds what was last written to `path`."""
    return next(iter(versions(path)), path)


def newer_versions(path: Path) -> dict[int, Path]:
    """The versions that were written while `path` was locked, by their numbers."""
    pattern = re.compile(rf"{re.escape(path.stem)}\.newer-(\d+){re.escape(path.suffix)}")
    beside = path.parent.glob("*.newer-*")
    return {int(found[1]): other for other in beside if (found := pattern.fullmatch(other.name))}
