"""One run of a sweep, in a process of its own, which tells how it is doing."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any

from rollick import api
from rollick.core.errors import RollickError, TrainingError
from rollick.core.processes import start_module
from rollick.run.results import Progress

MARKS = 20
"""A trial is scored after each twentieth of its steps."""
_PATIENCE_SECONDS = 20


def scores(config: dict[str, Any], home: str) -> Generator[float | None, None, None]:
    """Train. Yields the score at each mark, and None for a sign of life. Closing it stops the run.

    Raises:
        TrainingError: The run failed.
    """
    with tempfile.TemporaryFile() as complaints:
        process = start_module(
            ["rollick.search.trial"],
            {"OMP_NUM_THREADS": "1"},
            stderr=complaints,
            cwd=home if Path(home).is_dir() else None,
        )
        assert process.stdin
        assert process.stdout
        try:
            with process.stdin, suppress(OSError):
                process.stdin.write(json.dumps(config).encode())
            yield from map(json.loads, process.stdout)
        finally:
            process.stdout.close()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_PATIENCE_SECONDS)
            process.kill()
        if code := process.wait():
            complaints.seek(0)
            said = complaints.read().decode(errors="replace").strip()[-2000:]
            raise TrainingError(said or f"Its process ended with code {code}.")


def _train() -> None:
    """It ends with a save once nobody reads its scores."""
    lines = os.fdopen(os.dup(1), "wb", buffering=0)
    os.dup2(2, 1)  # What a game prints is no score.
    passed = 0

    def tell(behaviors: dict[str, Progress], done: float | None = None) -> None:
        nonlocal passed
        lines.write(b"null\n")
        if found := [x.score for x in behaviors.values() if x.score is not None]:
            done = done or statistics.fmean(
                x.steps / (x.max_steps or 1) for x in behaviors.values()
            )
            while passed < int(MARKS * min(1, done)):
                lines.write(b"%r\n" % statistics.fmean(found))
                passed += 1

    results = api.train(json.load(sys.stdin.buffer), quiet=True, on_progress=tell)
    tell(results.behaviors, done=1)
    if not passed:
        raise TrainingError("No episode came to an end, so there is no reward to go by.")


if __name__ == "__main__":
    try:
        with suppress(BrokenPipeError):
            _train()
    except RollickError as error:
        sys.exit(str(error))
