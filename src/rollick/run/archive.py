"""A run's folder while the run goes on: what it starts from, and what is saved in it."""

import hashlib
import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import torch

from rollick.config.run import RunSettings
from rollick.core.errors import ResultsError, TrainingError
from rollick.learn.compute.optimizer import Optimizer
from rollick.nn.export import export
from rollick.nn.policy import Policy
from rollick.run.charts import Charts
from rollick.run.summaries import Headline, Summaries, rewards
from rollick.run.timers import Timers
from rollick.run.writers import StatsPropertyType, load_writers
from rollick.store.checkpoint import Checkpoint, read_checkpoint, read_plain, write_plain
from rollick.store.designs import plain_design
from rollick.store.files import write
from rollick.store.folder import RunFolder
from rollick.store.shelf import Shelf, clear
from rollick.store.starting import Origins
from rollick.store.status import Status

logger = logging.getLogger(__name__)

REFRESH_SECONDS = 540
"""The newest checkpoint is written again after this long, whatever its interval in steps."""
_FREE_TO_CHANGE = re.compile(
    r"^ *(seed|max_steps|summary_freq|keep_checkpoints|checkpoint_interval|init_path"
    r"|stop_at_reward):.*\n",
    re.MULTILINE,
)


class Snapshot(NamedTuple):
    checkpoint: Checkpoint
    model: bytes


class Networks(NamedTuple):
    """All of a behavior's. A policy that does not learn has no optimisers."""

    policy: Policy
    optimizers: Sequence[Optimizer]

    def restore(
        self, name: str, origins: Origins, origin: Path | None
    ) -> tuple[int, dict[str, Any]]:
        """Load them. Gives the step and the plain values to go on from."""
        saved = origins.load(name, origin, self._live()) if origin else None
        return (saved.step, dict(saved.values)) if saved and origins.resumes else (0, {})

    def snapshot(self) -> Snapshot:
        live = self._live()
        copies = {name: tensor.to("cpu", copy=True) for name, tensor in live.tensors.items()}
        if broken := [name for name, tensor in copies.items() if not torch.isfinite(tensor).all()]:
            raise TrainingError(
                f"{broken[0]} is no longer finite, so it was not saved. Lower `learning_rate`, and "
                "go on from the last checkpoint with --resume."
            )
        values = {"design": plain_design(self.policy.design)}
        return Snapshot(replace(live, tensors=copies, values=values), export(self.policy))

    def _live(self) -> Checkpoint:
        tensors = self.policy.state_dict(prefix="policy.")
        for optimizer in self.optimizers:
            tensors |= optimizer.state()
        return Checkpoint(0, tensors, self.policy.design.spec.actions.branches)


class Saving(NamedTuple):
    """One behavior's part in a save. One that is not `numbered` only refreshes the newest files."""

    snapshot: Snapshot
    step: int
    reward: float | None
    values: dict[str, Any]
    numbered: bool


class Archive:
    def __init__(self, settings: RunSettings, folder: RunFolder, timers: Timers) -> None:
        self._settings, self._folder, self._timers = settings, folder, timers
        self._start = settings.checkpoint_settings
        self.origins = Origins(folder, self._start)
        self.status = Status(folder.status, self._start.resume)
        resumed = self.origins.newest.values() if self._start.resume else ()
        states = [read_checkpoint(path).values.get("run") for path in resumed]
        of_mlagents: dict[str, Any] = {"lessons": {"numbers": self.status.lessons}}
        self.run_state = max(filter(None, states), key=lambda x: x["serial"], default=of_mlagents)
        """What belongs to no one behavior. Every checkpoint has a copy, and the newest counts."""
        self._serial: int = self.run_state.get("serial", 0)
        self._is_of_one_save = all(state and state["serial"] == self._serial for state in states)
        self._fingerprint = _fingerprint(settings)
        self._writers = [] if self._start.inference else load_writers(settings)
        self._has_written = False

    def shelf(self, name: str) -> Shelf:
        keep = self._settings.behaviors[name].keep_checkpoints
        return Shelf(self._folder, name, self.status[name], keep)

    def summaries(self, name: str, step: int, headline: Headline = rewards) -> Summaries:
        settings = self._settings.behaviors[name]
        for writer in self._writers:
            writer.add_property(
                name, StatsPropertyType.HYPERPARAMETERS, settings.model_dump(mode="json")
            )
        charts = Charts(self._folder.behavior(name), step, settings.to_yaml())
        return Summaries(name, charts, self._timers, headline, self._writers)

    def save(
        self, savings: dict[str, Saving], run_state: dict[str, Any], moment: Any = None
    ) -> None:
        """The moment goes last, and counts only beside checkpoints of the same save."""
        self._begin_writing()
        self._serial += 1
        run = {"run": run_state | {"serial": self._serial}}
        for name, ((checkpoint, model), step, reward, values, numbered) in savings.items():
            whole = replace(checkpoint, step=step, values={**checkpoint.values, **values, **run})
            self.shelf(name).save(whole, model, reward, numbered)
        self.status.save()
        write(self._folder.configuration, self._settings.as_record().to_yaml().encode())
        if moment:
            stamp = {"serial": self._serial, "settings": self._fingerprint}
            write_plain(self._folder.moment, {"stamp": stamp, "moment": moment})

    def moment(self) -> Any:
        """All else that a resumed run was in the middle of, if that is known and still applies."""
        if not (self._start.resume and self._is_of_one_save and self._folder.moment.exists()):
            return None
        try:
            saved = read_plain(self._folder.moment)
        except ResultsError as error:
            logger.warning("%s Episodes that were open start afresh.", error)
            return None
        stamp = {"serial": self._serial, "settings": self._fingerprint}
        return saved["moment"] if saved.get("stamp") == stamp else None

    def close(self) -> None:
        if self._has_written:
            write(self._folder.timers, self._timers.serialize())

    def _begin_writing(self) -> None:
        """The moment for `--force` to clear the way."""
        if not self._has_written:
            self._folder.sweep()
            if self._start.replaces_run:
                clear(self._folder)
        self._has_written = True


def _fingerprint(settings: RunSettings) -> str:
    """Of all that shapes a moment: the settings, and Rollick's own code."""
    start = settings.checkpoint_settings
    neutral = settings.model_copy(update={"checkpoint_settings": type(start)(lesson=start.lesson)})
    digest = hashlib.sha256(_FREE_TO_CHANGE.sub("", neutral.to_yaml()).encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()
