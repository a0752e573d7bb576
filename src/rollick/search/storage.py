"""A sweep's folder: its study in SQLite, its trials' runs, the ranking and the best settings."""

import csv
import io
import json
import logging
import sqlite3
import threading
from functools import partial
from typing import Any

import optuna
import yaml
from optuna.trial import FrozenTrial, Trial, TrialState

from rollick.checkpoints.files import write
from rollick.checkpoints.folder import RunFolder
from rollick.config.load import load
from rollick.config.sections.run import RunSettings
from rollick.core.errors import ResultsError
from rollick.search.space import Range, Space, value_at, with_values
from rollick.search.trial import AS_GIVEN, MARKS
from rollick.terminal.tables import print_table

logger = logging.getLogger(__name__)

_OUTCOMES = {TrialState.COMPLETE: "done", TrialState.PRUNED: "pruned", TrialState.FAIL: "failed"}
_RANDOM_TRIALS, _SHOWN = 6, 10


class StudyStorage:
    """A sweep's Optuna study. Its first trial has the given settings, so the best is no worse."""

    def __init__(self, folder: RunFolder, settings: RunSettings, space: Space, final: bool) -> None:
        self._folder, self._settings, self._space = folder, settings, space
        self._writing = threading.Lock()
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._study = self._open(final)
        seed = settings.env_settings.seed
        self._study.sampler = optuna.samplers.TPESampler(
            n_startup_trials=_RANDOM_TRIALS,
            constant_liar=True,
            seed=None if seed == -1 else seed + len(self._study.trials),
        )
        self._study.pruner = optuna.pruners.MedianPruner(3, n_warmup_steps=MARKS // 4)
        for cut_off in self._study.get_trials(states=[TrialState.RUNNING]):
            self._study.enqueue_trial(cut_off.params, cut_off.user_attrs)
            self._study.tell(cut_off.number, state=TrialState.FAIL)
        if not self._study.trials:
            self._study.enqueue_trial({}, {AS_GIVEN: True})

    @property
    def finished(self) -> int:
        return len(self._ranked())

    @property
    def has_scored(self) -> bool:
        return _has_scored(self._study)

    def ask(self) -> Trial:
        trial = self._study.ask()
        if AS_GIVEN in trial.user_attrs:
            return trial
        for name, values in self._space.items():
            if not isinstance(values, Range):
                trial.suggest_categorical(name, values)
            elif isinstance(values.low, int) and isinstance(values.high, int):
                trial.suggest_int(name, values.low, values.high, log=values.log)
            else:
                trial.suggest_float(name, values.low, values.high, log=values.log)
        return trial

    def settings_of(self, trial: Trial) -> RunSettings:
        start = self._settings.checkpoint_settings
        seed = max(0, self._settings.env_settings.seed)
        flags: dict[str, Any] = {"base_port": 0, "seed": (seed + trial.number) % 2**31}
        flags |= {"results_dir": self._folder.path, "run_id": f"trial-{trial.number}"}
        if start.initialize_from:
            source = RunFolder(start.results_dir, start.initialize_from).path
            flags["initialize_from"] = source.absolute()
        return load(self._document(trial.params), force=True, **flags)

    def finish(self, trial: Trial, score: float, last: float, is_whole: bool) -> None:
        trial.set_user_attr("result", {"score": score, "last": last})
        state = TrialState.COMPLETE if is_whole else TrialState.PRUNED
        self._study.tell(trial, score if is_whole else None, state)
        logger.info("Trial %d is %s, with a score of %.3f.", trial.number, _OUTCOMES[state], score)
        self._write()

    def fail(self, trial: Trial, cause: str) -> None:
        trial.set_user_attr("result", {"error": cause})
        self._study.tell(trial, state=TrialState.FAIL)
        logger.warning("Trial %d failed. %s", trial.number, cause)
        self._write()

    def publish(self) -> None:
        if (rows := self._write()) and logger.isEnabledFor(logging.INFO):
            names = [name.rsplit(".", maxsplit=1)[-1] for name in rows[0]][:-1]
            print_table(names, [list(row.values())[:-1] for row in rows[:_SHOWN]])
        if (best := self._folder.path / "best.yaml").exists():
            logger.info("The best settings are in %s, and all trials in trials.csv.", best)

    def _open(self, final: bool) -> optuna.Study:
        path = self._folder.path / "study.db"
        if self._folder.is_taken and not path.exists():
            raise ResultsError(f"{self._folder.path} holds no sweep. Choose another --run-id.")
        # The path stays out of the URL, where braces, `?` and `%` would be read as syntax.
        connect = partial(sqlite3.connect, path.absolute(), check_same_thread=False)
        database = optuna.storages.RDBStorage("sqlite:///study.db", {"creator": connect})
        where: dict[str, Any] = {"storage": database, "study_name": "rollick"}
        question = json.dumps([self._document({}), self._space, final])
        study = optuna.create_study(**where, direction="maximize", load_if_exists=True)
        if self._settings.checkpoint_settings.force or not _has_scored(study):
            (self._folder.path / "best.yaml").unlink(missing_ok=True)
            optuna.delete_study(**where)
            study = optuna.create_study(**where, direction="maximize")
            study.set_user_attr("question", question)
        if study.user_attrs["question"] != question:
            raise ResultsError(
                f"The sweep in {self._folder.path} has another configuration, space or score. "
                "Choose another --run-id, or replace it with --force."
            )
        return study

    def _document(self, values: dict[str, Any]) -> dict[str, Any]:
        """The configuration with these values, and without what belongs to one run."""
        settings = self._settings
        document = settings.model_dump(mode="json", exclude={"debug"})
        start = document["checkpoint_settings"]
        document["checkpoint_settings"] = {
            key: start[key] for key in ("initialize_from", "lesson", "time_limit") if start.get(key)
        }
        written = settings.env_settings.model_fields_set - {"seed", "base_port"}
        document["env_settings"] = settings.env_settings.model_dump(mode="json", include=written)
        document["behaviors"] = {k: with_values(x, values) for k, x in settings.behaviors.items()}
        if settings.default_settings:
            document["default_settings"] = with_values(settings.default_settings, values)
        return document

    def _ranked(self) -> list[FrozenTrial]:
        """Finished trials, best first. A pruned one scored only its start, so it ranks lower."""
        trials = [x for x in self._study.get_trials(states=list(_OUTCOMES)) if _result(x)]
        return sorted(
            trials,
            key=lambda x: ("error" in _result(x), -(x.last_step or 0), -_result(x).get("score", 0)),
        )

    def _write(self) -> list[dict[str, Any]]:
        with self._writing:
            if not (ranked := self._ranked()):
                return []
            rows = list(map(self._row, ranked))
            text = io.StringIO()
            table = csv.DictWriter(text, rows[0])
            table.writeheader()
            table.writerows(rows)
            write(self._folder.path / "trials.csv", text.getvalue().encode())
            if ranked[0].state == TrialState.COMPLETE:
                best = yaml.safe_dump(self._document(ranked[0].params), sort_keys=False)
                write(self._folder.path / "best.yaml", best.encode())
            return rows

    def _row(self, trial: FrozenTrial) -> dict[str, Any]:
        result = _result(trial)
        behavior = next(iter(self._settings.all_behaviors.values()))
        values = {name: trial.params.get(name, value_at(behavior, name)) for name in self._space}
        scores = {name: result.get(name, "") for name in ("score", "last")}
        head = {"trial": trial.number, "state": _OUTCOMES[trial.state]}
        return head | scores | values | {"error": result.get("error", "")}


def _has_scored(study: optuna.Study) -> bool:
    return any(trial.intermediate_values for trial in study.trials)


def _result(trial: FrozenTrial) -> dict[str, Any]:
    """A trial's scores or error. It is empty for an interrupted trial, which is run again."""
    result: dict[str, Any] = trial.user_attrs.get("result", {})
    return result
