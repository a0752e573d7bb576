"""A run's folder while the run goes on: what it starts from, and what is saved in it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from rollick.config.run import RunSettings
from rollick.learn.optimizer import Optimizer
from rollick.nn.export import export
from rollick.nn.policy import Policy
from rollick.run.summaries import Charts
from rollick.run.timers import Timers
from rollick.store.checkpoint import Checkpoint, read_checkpoint
from rollick.store.files import write
from rollick.store.folder import NEWEST, RunFolder
from rollick.store.shelf import Shelf, clear
from rollick.store.starting import Origins
from rollick.store.status import Status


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
        return Snapshot(replace(live, tensors=copies), export(self.policy))

    def _live(self) -> Checkpoint:
        tensors = self.policy.state_dict(prefix="policy.")
        for optimizer in self.optimizers:
            tensors |= optimizer.state()
        return Checkpoint(0, tensors, self.policy.design.spec.actions.branches)


class Archive:
    def __init__(self, settings: RunSettings, folder: RunFolder, timers: Timers) -> None:
        self._settings, self._folder, self._timers = settings, folder, timers
        self._start = settings.checkpoint_settings
        self.origins = Origins(folder, self._start)
        self.status = Status(folder.status, self._start.resume)
        self.run_state = self._newest_run_state() if self._start.resume else {}
        """What belongs to no one behavior. Every checkpoint has a copy, and the newest counts."""
        self._serial: int = self.run_state.get("serial", 0)
        self._has_written = False

    def shelf(self, name: str) -> Shelf:
        keep = self._settings.behaviors[name].keep_checkpoints
        return Shelf(self._folder, name, self.status[name], keep)

    def open_charts(self, name: str, step: int) -> Charts:
        """The first thing that a run writes, and so the moment for `--force` to clear the way."""
        if self._start.replaces_run and not self._has_written:
            clear(self._folder)
        self._has_written = True
        return Charts(self._folder.behavior(name), step, self._settings.behaviors[name].to_yaml())

    def save(
        self, name: str, snapshot: Snapshot, step: int, reward: float | None, **values: Any
    ) -> None:
        """`values["run"]` is the `run_state` of a later resume."""
        self._serial += 1
        values["run"] = values.get("run", {}) | {"serial": self._serial}
        checkpoint = replace(snapshot.checkpoint, step=step, values=values)
        self.shelf(name).save(checkpoint, snapshot.model, reward)
        self.status.save()
        write(self._folder.configuration, self._settings.as_record().to_yaml().encode())

    def close(self) -> None:
        if self._has_written:
            write(self._folder.timers, self._timers.serialize())

    def _newest_run_state(self) -> dict[str, Any]:
        paths = self._folder.path.glob(f"*/{NEWEST}")
        states = [read_checkpoint(path).values.get("run") for path in paths]
        of_mlagents = {"lessons": {"numbers": self.status.lessons}}
        return max(filter(None, states), key=lambda state: state["serial"], default=of_mlagents)
