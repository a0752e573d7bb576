"""Finding the program inside a Unity build."""

import os
import sys
from pathlib import Path

from rollick.core.errors import GameError

_SUFFIXES = (".app", ".exe", ".x86_64", ".x86")


def find_executable(build: str, platform: str = sys.platform) -> Path | None:
    """The program that `build` stands for on this platform. Its suffix is optional."""
    given = Path(build).expanduser().absolute()
    stem = given.with_suffix("") if given.suffix in _SUFFIXES else given
    if platform == "win32":
        inside = [path for path in stem.glob("*.exe") if "UnityCrashHandler" not in path.name]
        candidates = [Path(f"{stem}.exe"), *sorted(inside)]
    elif platform == "darwin":
        programs = Path(f"{stem}.app", "Contents", "MacOS")
        candidates = [programs / stem.name, *sorted(programs.glob("*"))]
    else:
        candidates = [Path(f"{stem}.x86_64"), Path(f"{stem}.x86"), stem]
    found = next((path for path in candidates if path.is_file()), None)
    if found and platform != "win32" and not os.access(found, os.X_OK):
        raise GameError(f"The build {found} is not executable. Allow it with `chmod +x`.")
    return found
