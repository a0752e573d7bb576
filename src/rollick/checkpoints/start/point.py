"""What a run starts from: earlier weights and, on a resume, the state that goes with them."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from rollick.checkpoints.checkpoint import Checkpoint, read_checkpoint
from rollick.checkpoints.folder import NEWEST, RunFolder
from rollick.checkpoints.manager import saved_files
from rollick.checkpoints.start.plan import StartPlan, plan_start
from rollick.checkpoints.status import State, read_status
from rollick.checkpoints.transient import fingerprint, read_transient_state
from rollick.config.sections.behavior import BehaviorSettings
from rollick.config.sections.network import NetworkSettings
from rollick.config.sections.run import RunSettings
from rollick.core.errors import DamagedError, ModelError, ResultsError
from rollick.core.specs import BehaviorSpec
from rollick.core.system.names import versions
from rollick.evaluation.play.players import PlayerName

logger = logging.getLogger(__name__)


class StartingPoint:
    """Finds the checkpoints that `--resume`, `--initialize-from` and `init_path` ask for.

    Attributes:
        behavior_states: On a resume, the state of each behavior that the run has saved.
        run_state: On a resume, the state that belongs to no one behavior.
        unfinished: On a resume, the saved behaviors that are short of their `max_steps`.
        serial: On a resume, the number of the save that `run_state` is from.
    """

    def __init__(self, folder: RunFolder, settings: RunSettings) -> None:
        self._folder, self._start = folder, settings.checkpoint_settings
        self._settings, start = settings, self._start
        self._source = folder if start.resume or start.inference else None
        if start.initialize_from:
            self._source = RunFolder(start.results_dir, start.initialize_from)
        self._found_any = False
        self._read: dict[Path, Checkpoint] = {}
        self._newest: dict[str, Path] = {}
        if source := self._source:
            for name in source.saved_behaviors:
                paths = source.checkpoints(source.path / name, start.resume_from)
                self._newest[name] = self._first_whole(paths)
        self.behavior_states: dict[str, State] = {}
        self.run_state: State = {}
        self.unfinished: set[str] = set()
        self.serial, self._is_of_one_save = 0, False
        if start.resume:
            self._read_states()
        if start.replaces_run:
            self._check_force_spares_inputs()

    def stamp(self, game: str, serial: int, names: Iterable[str]) -> list[Any]:
        """Give the game, the save's number and the settings that a transient state must match."""
        settings = self._settings.model_copy(deep=True)
        for behavior in settings.all_behaviors.values():
            # The rest of a network's settings may come from its checkpoint, which a resume checks.
            own = behavior.network_settings
            kept = NetworkSettings(memory=own.memory, deterministic=own.deterministic)
            behavior.network_settings = kept
        return [game, serial, fingerprint(settings, names)]

    def transient_state(self, game: str | None) -> Any:
        """Give all that a resumed run was in the middle of, if that is known and still applies."""
        start = self._start
        if not (game and self._is_of_one_save) or start.inference or start.lesson is not None:
            return None
        stamp = self.stamp(game, self.serial, self.behavior_states)
        return read_transient_state(self._folder.transient_state, stamp)

    def plan(self, specs: Mapping[str, BehaviorSpec]) -> list[StartPlan]:
        """Plan the start of behaviors that have just appeared, and settle their settings.

        A behavior that the earlier run never met may start afresh, but not all of them.
        """
        behaviors = {name: self._settings.for_behavior(name) for name in specs}
        paths = {name: self._path(name, settings) for name, settings in behaviors.items()}
        found = {name: path for name, path in paths.items() if path and path.is_file()}
        self._found_any |= bool(found)
        for name, path in paths.items():
            if path and name not in found:
                self._report_missing(name, path)
        self._settings.behaviors |= behaviors
        origins = {name: (path, self._checkpoint(path)) for name, path in found.items()}
        for path in found.values():
            self._read.pop(path, None)
        plans = [plan_start(x, spec, self._settings, origins.get(x)) for x, spec in specs.items()]
        self._settings.behaviors |= {plan.name: plan.settings for plan in plans}
        return plans

    def _checkpoint(self, path: Path) -> Checkpoint:
        """Read a checkpoint, and keep it until its behavior starts."""
        if path not in self._read:
            self._read[path] = read_checkpoint(path)
        return self._read[path]

    def _first_whole(self, paths: list[Path]) -> Path:
        """Give the first checkpoint that is not damaged, or else the last one."""
        for path, older in itertools.pairwise(paths):
            try:
                self._checkpoint(path)
            except DamagedError:
                logger.warning("%s is damaged. Falling back to %s.", path, older.name)
            else:
                return path
        return paths[-1]  # If this one is damaged too, reading it reports that.

    def _check_force_spares_inputs(self) -> None:
        """Refuse a `--force` that would remove a file that any behavior needs."""
        # All are checked now, since the folder is cleared as soon as the first behavior appears.
        removed = [x for path in saved_files(self._folder) for x in versions(path)]
        for path, use in self._inputs():
            if path.exists() and removed and any(map(path.samefile, [self._folder.path, *removed])):
                raise ResultsError(
                    f"--force would remove {path}, which this run is to {use}. Choose another "
                    "--run-id, or name a copy that lies elsewhere."
                )

    def _inputs(self) -> Iterator[tuple[Path, str]]:
        """Yield each run, checkpoint and model that the settings name, with what it is for."""
        if self._source:
            yield self._source.path, "start from"
        for name, settings in self._settings.all_behaviors.items():
            if path := self._path(name, settings):
                yield path, "start from"
            opponents = settings.self_play.opponents if settings.self_play else []
            yardsticks = settings.evaluation.opponents if settings.evaluation else []
            for opponent in opponents + yardsticks:
                with suppress(ModelError):  # One that is missing is reported as it is loaded.
                    if (player := PlayerName.parse(opponent)).is_model:
                        yield player.path, "play against"

    def _read_states(self) -> None:
        saved = {folder: self._checkpoint(path) for folder, path in self._newest.items()}
        names = [x.values["name"] for x in saved.values() if "name" in x.values]
        listed: dict[str, State] = {}
        if len(names) < len(saved):
            listed, self.run_state = read_status(self._folder)
        by_folder = {self._folder.behavior(name).name: name for name in (*listed, *names)}
        for folder, checkpoint in saved.items():
            name = by_folder.get(folder, folder)
            own = checkpoint.values.get("behavior", {})
            self.behavior_states[name] = listed.get(name, {}) | own
            settings = self._settings.behaviors.get(name, self._settings.default_settings)
            if settings and checkpoint.step < settings.max_steps:
                self.unfinished.add(name)
        serials = {x.values.get("serial", 0): x.values for x in saved.values()}
        self.serial, self._is_of_one_save = max(serials), len(serials) == 1
        self.run_state = serials[self.serial].get("run", self.run_state)

    def _path(self, name: str, settings: BehaviorSettings) -> Path | None:
        own = Path(settings.init_path).expanduser() if settings.init_path else None
        usual = self._source.behavior(name) / NEWEST if self._source else None
        newest = self._newest.get(usual.parent.name, usual) if usual else None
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
