"""A search for better settings, with Optuna."""

import logging
import os
import statistics
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rollick.checkpoints.folder import RunFolder
from rollick.checkpoints.start.settings import read_settings
from rollick.cluster.connection import Cluster
from rollick.config import defaults
from rollick.config.load import Config
from rollick.config.sections.run import RunSettings
from rollick.core.errors import ConfigError, RollickError, TrainingError, UsageError
from rollick.core.system.extras import require
from rollick.run.collect.demos import check_demo_paths
from rollick.search.space import default_space, read_space
from rollick.search.trial import AS_GIVEN, MARKS, scores
from rollick.terminal.streams import printing

if TYPE_CHECKING:
    from optuna import Trial

    from rollick.search.storage import StudyStorage

logger = logging.getLogger(__name__)


def sweep(
    config: Config,
    *,
    space: str | os.PathLike[str] | None = None,
    trials: int = defaults.SWEEP_TRIALS,
    jobs: int = defaults.SWEEP_JOBS,
    final: bool = False,
    cluster: Cluster | None = None,
    quiet: bool = False,
    **flags: Any,
) -> Path:
    """Search as `rollick sweep` does, and give the folder with `best.yaml` and `trials.csv`."""
    require("optuna", "sweep")
    from rollick.search.storage import StudyStorage

    if min(trials, jobs) < 1:
        raise UsageError("--trials and --jobs must be at least 1.")
    with printing(logging.WARNING if quiet else logging.INFO), ExitStack() as stack:
        settings = read_settings(config, default_trainer="ppo", **flags)
        _check_comparable(settings)
        behaviors, start = settings.all_behaviors, settings.checkpoint_settings
        searched = read_space(space, behaviors) if space else default_space(behaviors)
        run_id = start.run_id if "run_id" in start.model_fields_set else "sweep"
        start.check_new_run_id()
        folder = RunFolder(start.results_dir, run_id)
        stack.enter_context(folder.claimed())
        if cluster:
            stack.enter_context(cluster.joined(settings.debug))
        storage = StudyStorage(folder, settings, searched, final)
        try:
            _Search(storage, cluster, trials, final).run(jobs)
        finally:
            storage.publish()
        return folder.path


def _check_comparable(settings: RunSettings) -> None:
    if any(behavior.trainer_type == "bc" for behavior in settings.all_behaviors.values()):
        raise ConfigError("A sweep goes by rewards, and `trainer_type: bc` plays no game.")
    if not all(behavior.has_max_steps for behavior in settings.all_behaviors.values()):
        raise ConfigError("A sweep compares trials of one length. Give each behavior `max_steps`.")
    if not settings.env_settings.env_path:
        raise UsageError("A sweep needs a game that it can start. Name it with --env.")
    for name, parameter in (settings.environment_parameters or {}).items():
        if any(criteria.measure != "progress" for criteria in parameter.criteria):
            raise ConfigError(
                f"A trial that is stuck in an easy lesson of `{name}` would seem the best. For a "
                "sweep, make it a constant, or give its lessons `measure: progress`."
            )
    check_demo_paths(settings)


class _Search:
    """Runs the trials that a sweep still needs, several at once."""

    def __init__(
        self, storage: "StudyStorage", cluster: Cluster | None, trials: int, final: bool
    ) -> None:
        self._storage, self._cluster, self._final = storage, cluster, final
        self._left = trials - storage.finished
        self._stopping, self._lock = threading.Event(), threading.Lock()

    def run(self, jobs: int) -> None:
        with ThreadPoolExecutor(jobs) as pool, ExitStack() as stack:
            stack.callback(self._stopping.set)
            pending = {pool.submit(self._work) for _ in range(jobs)}
            while pending:  # The waits are short, or Windows would not deliver Ctrl-C.
                done, pending = wait(pending, 0.2)
                for job in done:
                    job.result()

    def _work(self) -> None:
        while not self._stopping.is_set():
            with self._lock:
                if self._left <= 0:
                    return
                self._left -= 1
                trial = self._storage.ask()
            self._try(trial)

    def _try(self, trial: "Trial") -> None:
        """Run one trial. If it is stopped, it stays open and runs again when the sweep resumes."""
        curve: list[float] = []
        is_as_given = AS_GIVEN in trial.user_attrs
        try:
            with closing(scores(self._storage.settings_of(trial), self._cluster)) as found:
                for score in found:
                    if self._stopping.is_set():
                        return
                    if score is not None:
                        curve.append(score)
                        trial.report(self._value(curve), len(curve))
                        if len(curve) < MARKS and not is_as_given and trial.should_prune():
                            break
        except RollickError as error:
            if not (curve or self._storage.has_scored) and is_as_given:
                raise TrainingError(f"The configuration itself does not train. {error}") from error
            self._storage.fail(trial, str(error))
        else:
            self._storage.finish(trial, self._value(curve), curve[-1], len(curve) == MARKS)

    def _value(self, curve: list[float]) -> float:
        return curve[-1] if self._final else statistics.fmean(curve)
