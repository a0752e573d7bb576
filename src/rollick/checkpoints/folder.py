"""A run's folder, laid out as ML-Agents lays it out. It does not need PyTorch."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from rollick.checkpoints.files import PARTIAL, long_path, remove, settle
from rollick.config.sections.options import CheckpointSettings
from rollick.config.sections.values import local_path
from rollick.core.errors import ResultsError
from rollick.core.system.names import file_name, versions

NEWEST, REPLAY, BEST = "checkpoint.pt", "replay.pt", ".best.onnx"


def best_in(behavior: Path) -> Path:
    """Give the best model's checkpoint in a behavior's folder."""
    return behavior / f"{behavior.name}.best.pt"


class RunFolder:
    """The paths of one run's files. The folder need not exist yet."""

    def __init__(self, results_dir: str, run_id: str) -> None:
        self.path = long_path(Path(local_path(str(Path(results_dir).expanduser() / run_id))))
        self.logs = self.path / "run_logs"
        self.configuration = self.path / "configuration.yaml"
        self.status = self.logs / "training_status.json"
        self.timers = self.logs / "timers.json"
        self.transient_state = self.logs / "moment.pt"
        self._lock = self.logs / "trainer.lock"

    @classmethod
    def at(cls, path: Path) -> "RunFolder":
        """Give the run whose folder this is."""
        return cls(str(path.parent), path.name)

    def behavior(self, name: str) -> Path:
        return self.path / file_name(name, self.path)

    def model(self, name: str) -> Path:
        return self.path / f"{self.behavior(name).name}.onnx"

    def best_model(self, name: str) -> Path:
        return self.model(name).with_suffix(BEST)

    def numbered(self, name: str, step: int, suffix: str) -> Path:
        return self.behavior(name) / f"{self.behavior(name).name}-{step}{suffix}"

    def player_log(self, index: int) -> Path:
        return self.logs / f"Player-{index}.log"

    @property
    def saved_behaviors(self) -> list[str]:
        return sorted(x.name for x in self.path.glob("*") if self.checkpoints(x))

    def checkpoints(self, behavior: Path, until: int | None = None) -> list[Path]:
        """List a folder's checkpoints, newest first. With `until`, only numbered ones up to it."""
        pattern = re.compile(re.escape(behavior.name) + r"-(\d+)")
        found = {
            int(x[1]): path for path in behavior.glob("*.pt") if (x := pattern.fullmatch(path.stem))
        }
        numbered = [found[x] for x in sorted(found, reverse=True) if until is None or x <= until]
        return [*versions(behavior / NEWEST)[:1], *numbered] if until is None else numbered

    def remove_partial_files(self) -> None:
        """Remove what a killed run had half written."""
        for path in [*self.path.glob(f"*{PARTIAL}"), *self.path.glob(f"*/*{PARTIAL}")]:
            if path.with_suffix("").suffix in (".pt", ".onnx", ".json", ".yaml"):
                remove(path)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Lock the folder against other trainers. The lock ends with the process, at the latest."""
        made = [path for path in (self.logs, *self.logs.parents) if not path.exists()]
        try:
            self.logs.mkdir(parents=True, exist_ok=True)
            held = filelock.FileLock(self._lock, timeout=0).acquire()
        except filelock.Timeout:
            raise ResultsError(
                f"Another trainer is using {self.path}. Stop it, or choose another --run-id."
            ) from None
        except OSError as error:
            raise ResultsError(f"Cannot write in {self.path}: {error.strerror}.") from error
        try:
            with held:
                try:
                    yield
                finally:
                    settle()
        finally:
            with suppress(OSError):  # A start that failed leaves no empty folder.
                self._lock.unlink(missing_ok=True)
                for path in made:
                    path.rmdir()

    @property
    def is_taken(self) -> bool:
        """Whether the folder holds a run. The players' logs of a failed start do not count."""
        files = (path for path in self.path.rglob("*") if path.is_file() and path != self._lock)
        return not all(
            path.match("run_logs/Player-*.log") or path.suffix == PARTIAL for path in files
        )


def open_folder(start: CheckpointSettings) -> RunFolder:
    """Give a run's folder, after checking that the run can start as asked. Nothing is written."""
    start.check_new_run_id()
    folder = RunFolder(start.results_dir, start.run_id)
    if start.initialize_from:
        source = RunFolder(start.results_dir, start.initialize_from)
        if not source.path.is_dir():
            raise ResultsError(f"There is no run to initialize from at {source.path}.")
    if start.resume and not folder.saved_behaviors:
        raise ResultsError(
            f"There is no checkpoint to resume in {folder.path}. Check --run-id and "
            "--results-dir, or leave out --resume to start a new run."
        )
    step = start.resume_from
    for name in folder.saved_behaviors:
        if step is not None and not folder.checkpoints(folder.path / name, step):
            kept = ", ".join(path.name for path in folder.checkpoints(folder.path / name))
            raise ResultsError(f"`{name}` has no checkpoint up to step {step}. It has {kept}.")
    if folder.is_taken and not (start.resume or start.force or start.inference):
        raise ResultsError(
            f"The run `{start.run_id}` already exists in {folder.path}. Choose another --run-id, "
            "go on from it with --resume, or replace it with --force."
        )
    return folder
