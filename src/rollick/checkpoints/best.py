"""`<Behavior>.best.pt`: the networks behind the best model, with its score."""

from contextlib import suppress
from pathlib import Path

from rollick.checkpoints.checkpoint import Checkpoint, read_checkpoint
from rollick.checkpoints.folder import RunFolder, best_in
from rollick.core.errors import ResultsError
from rollick.core.system.names import newest


def read_best(behavior: Path) -> Checkpoint | None:
    """Read the best model's checkpoint in a behavior's folder, or None if missing or damaged."""
    with suppress(ResultsError):
        if newest(best_in(behavior)).is_file():
            saved = read_checkpoint(best_in(behavior))
            return saved if "best" in saved.values else None
    return None


def shipped_checkpoint(run: RunFolder, behavior: Path) -> Path:
    """Give the checkpoint that `<Behavior>.onnx` is made from: under `auto` the best one."""
    best = read_best(behavior)
    is_final = best and best.values["best"]["is_final_model"]
    return newest(best_in(behavior)) if is_final else run.checkpoints(behavior)[0]
