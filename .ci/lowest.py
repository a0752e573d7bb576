"""Install the lowest version of each dependency in a fresh environment, and run the tests there.

    python3.11 .ci/lowest.py /tmp/lowest [pytest's arguments]

Run it with the oldest Python that Rollick supports, since the oldest packages have no wheels for
a newer one. The environment sees that Python's own packages. If the lowest PyTorch is among them,
as a CPU build, pip keeps it and downloads no CUDA.
"""

import os
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def lowest_versions() -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    return [line.replace(">=", "==") for group in groups for line in group if ">=" in line]


def main(folder: Path, pytest_arguments: list[str]) -> int:
    if any(folder.glob("*")) and not (folder / "pyvenv.cfg").exists():
        sys.exit(f"{folder} would be emptied, and is not a virtual environment. Name a new folder.")
    subprocess.check_call(
        [sys.executable, "-m", "venv", "--clear", "--system-site-packages", folder]
    )
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    install = ["install", "--quiet", "--only-binary=:all:", *lowest_versions(), "-e", ".[dev]"]
    return subprocess.call([python, "-m", "pip", *install], cwd=ROOT) or subprocess.call(
        [python, "-m", "pytest", *pytest_arguments], cwd=ROOT
    )


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1].startswith("-"):
        sys.exit(__doc__)
    sys.exit(main(Path(sys.argv[1]).absolute(), sys.argv[2:]))
