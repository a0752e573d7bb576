"""A run's folder, laid out as ML-Agents lays it out. It does not need PyTorch."""

from pathlib import Path

from rollick.config.options import CheckpointSettings
from rollick.core.errors import ResultsError
from rollick.core.names import file_name

NEWEST = "checkpoint.pt"


class RunFolder:
    def __init__(self, results_dir: str, run_id: str) -> None:
        self.path = Path(results_dir).expanduser() / run_id
        self.logs = self.path / "run_logs"
        self.configuration = self.path / "configuration.yaml"
        self.status = self.logs / "training_status.json"
        self.timers = self.logs / "timers.json"

    def behavior(self, name: str) -> Path:
        return self.path / file_name(name)

    def model(self, name: str) -> Path:
        return self.path / f"{file_name(name)}.onnx"

    def player_log(self, index: int) -> Path:
        return self.logs / f"Player-{index}.log"

    @property
    def saved_behaviors(self) -> list[str]:
        return sorted(path.parent.name for path in self.path.glob(f"*/{NEWEST}"))

    @property
    def is_taken(self) -> bool:
        """A start that failed leaves nothing but players' logs, and does not count."""
        files = (path for path in self.path.rglob("*") if path.is_file())
        return not all(path.match("run_logs/Player-*.log") for path in files)


def open_folder(start: CheckpointSettings) -> RunFolder:
    """Check that the run can start as asked. Nothing is written yet."""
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
    if folder.is_taken and not (start.resume or start.force or start.inference):
        raise ResultsError(
            f"The run `{start.run_id}` already exists in {folder.path}. Choose another --run-id, "
            "go on from it with --resume, or replace it with --force."
        )
    return folder
