"""Where a behavior's first weights come from."""

import itertools
import logging
from collections.abc import Mapping
from pathlib import Path

from rollick.config.behavior import BehaviorSettings
from rollick.config.options import CheckpointSettings
from rollick.core.errors import DamagedError, ResultsError
from rollick.core.names import file_name
from rollick.store.checkpoint import Checkpoint, read_checkpoint, read_plain
from rollick.store.folder import NEWEST, RunFolder

logger = logging.getLogger(__name__)


class Origins:
    """Finds the checkpoints that `--resume`, `--initialize-from` and `init_path` ask for."""

    def __init__(self, folder: RunFolder, start: CheckpointSettings) -> None:
        self._folder, self._start, self.resumes = folder, start, start.resume
        self._source: RunFolder | None = None
        if start.initialize_from:
            self._source = RunFolder(start.results_dir, start.initialize_from)
        elif start.resume or start.inference:
            self._source = folder
        self._found_any = False
        self.newest: dict[str, Path] = {}
        """By the name of its folder, each behavior's newest checkpoint that is whole."""
        for name in self._source.saved_behaviors if self._source else ():
            assert self._source
            self.newest[name] = _first_whole(
                self._source.checkpoints(self._source.path / name, start.resume_from)
            )

    def find(self, behaviors: Mapping[str, BehaviorSettings]) -> dict[str, Path]:
        """One that an earlier run never met may start afresh, but not all of them."""
        paths = {name: self._path(name, settings) for name, settings in behaviors.items()}
        found = {name: path for name, path in paths.items() if path and path.is_file()}
        self._found_any |= bool(found)
        for name, path in paths.items():
            if path and name not in found:
                self._report_missing(name, path)
        for path in found.values():
            if self._start.replaces_run and path.resolve().is_relative_to(
                self._folder.path.resolve()
            ):
                raise ResultsError(
                    f"--force would remove {path}, which this run is to start from. "
                    "Choose another --run-id."
                )
        return found

    def load(self, name: str, path: Path, live: Checkpoint) -> Checkpoint:
        """Write a checkpoint into the live tensors."""
        saved, start = read_checkpoint(path), self._start
        if start.inference:
            saved = saved.only("policy.")
        listed = "".join(f"\n  {misfit}" for misfit in saved.restore(live))
        if listed and (start.resume or start.inference):
            raise ResultsError(
                f"{path} does not fit the game and the configuration:{listed}\nUse the settings "
                "that it was trained with, or take what fits into a new run with --initialize-from."
            )
        if listed:
            logger.warning(
                "%s: these parts of %s do not fit, and start afresh:%s", name, path, listed
            )
        logger.info("%s starts from %s, at step %d.", name, path, saved.step * start.resume)
        return saved

    def _path(self, name: str, settings: BehaviorSettings) -> Path | None:
        own = Path(settings.init_path).expanduser() if settings.init_path else None
        usual = self._source.behavior(name) / NEWEST if self._source else None
        newest = self.newest.get(file_name(name), usual)
        if self._start.resume:
            return newest
        if self._source and self._start.initialize_from and own and len(own.parts) == 1:
            return self._source.behavior(name) / own
        return own or newest

    def _report_missing(self, name: str, path: Path) -> None:
        if not self._source or path != self._source.behavior(name) / NEWEST:
            raise ResultsError(f"The `init_path` of `{name}` leads to {path}, which is no file.")
        saved = ", ".join(f"`{other}`" for other in self._source.saved_behaviors) or "no behavior"
        fault = f"There is no {path}: that run has checkpoints of {saved}."
        if not self._found_any and (self._start.resume or self._start.initialize_from):
            raise ResultsError(f"{fault} Check the run's name, and the agents' Behavior Name.")
        logger.warning("%s `%s` starts with random weights.", fault, name)


def _first_whole(paths: list[Path]) -> Path:
    """Or else the last, whose fault is reported if it is needed."""
    for path, older in itertools.pairwise(paths):
        try:
            read_plain(path)
        except DamagedError:
            logger.warning("%s is damaged. Falling back to %s.", path, older.name)
        else:
            return path
    return paths[-1]
