"""When checkpoints are written: at their interval, by the clock, and however the run ends."""

import time
from contextlib import suppress

from rollick.checkpoints.files import back_up, reading, settle, write
from rollick.checkpoints.manager import clear
from rollick.checkpoints.status import write_status
from rollick.checkpoints.transient import write_transient_state
from rollick.core.errors import ServerLostError
from rollick.core.system.names import newest
from rollick.monitor.recorder.files import remove_evidence
from rollick.run.behavior import BehaviorTrainer
from rollick.run.events import (
    BehaviorAdded,
    CheckpointStarting,
    CheckpointWritten,
    RunEnded,
    RunStopping,
    StepEnded,
)
from rollick.run.pacing import steps_to_multiple
from rollick.run.run import Run
from rollick.run.subscriber import Subscriber
from rollick.run.timers import SAVING

EARLY_STEPS = (3000, 10_000, 30_000)
REFRESH_SECONDS = 540
"""The newest checkpoint is written again after this long, whatever its interval in steps."""


class Checkpoints(Subscriber):
    """Saves all behaviors together, with the run's status and settings."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._serial, self._saved_at = run.start.serial, time.monotonic()
        self._due_at: dict[BehaviorTrainer, int] = {}
        if not run.settings.checkpoint_settings.inference:
            self.subscribe(BehaviorAdded, self._add)
            self.subscribe(StepEnded, self._save_if_due)
            self.subscribe(RunStopping, self._save_at_end)
            self.subscribe(RunEnded, self._finish)

    def _add(self, event: BehaviorAdded) -> None:
        behavior = self.run.behaviors[event.behavior]
        behavior.batch_intervals.append(behavior.settings.checkpoint_interval)
        self._plan(behavior)
        if not self.run.settings.checkpoint_settings.resume:
            self._save([], waits=False)  # So that a run can be resumed however early it is killed.

    def _plan(self, behavior: BehaviorTrainer) -> None:
        interval = behavior.settings.checkpoint_interval
        due = behavior.step + steps_to_multiple(behavior.step, interval)
        if behavior.checkpoints.ships_best and behavior.settings.keep_checkpoints > 1:
            # Most of what `auto` learns comes before its first interval is over.
            early = next((x for x in EARLY_STEPS if behavior.step < x < interval / 2), due)
            due = min(due, early)
        self._due_at[behavior] = due

    def _finish(self, event: RunEnded) -> None:
        """Write the status again, since the last scores come after the last checkpoint."""
        if self._serial > self.run.start.serial:
            self._write_status()
        settle()  # Only after this is it known which file holds the newest model.

    def _write_status(self) -> None:
        states = {x.name: x.checkpoint_state.state_dict() for x in self._due_at}
        run_state = self.run.checkpoint_state.state_dict()
        write_status(self.run.folder, self.run.start.behavior_states | states, run_state)

    def _save_if_due(self, event: StepEnded) -> None:
        training = self._training
        due = [x for x in training if x.is_finished or x.step >= self._due_at[x]]
        if due or (training and time.monotonic() - self._saved_at > REFRESH_SECONDS):
            # A Unity game is not kept waiting for an update: it could not resume exactly anyway.
            waits = bool(self.run.collector.resumable) or any(x.is_finished for x in due)
            self._save(due, waits, hurries=not waits)

    def _save_at_end(self, event: RunStopping) -> None:
        if training := self._training:
            self._save(training, waits=event.between_steps and bool(self.run.collector.resumable))

    @property
    def _training(self) -> list[BehaviorTrainer]:
        return [behavior for behavior in self._due_at if behavior.is_training]

    def _save(self, numbered: list[BehaviorTrainer], waits: bool, hurries: bool = False) -> None:
        """Save every behavior. With `waits`, their updates end first, so a resume can be exact."""
        run, is_idle = self.run, False
        with suppress(ServerLostError):  # The policies can still be saved.
            is_idle = waits and all(behavior.updates.wait() for behavior in self._due_at)
        for behavior in numbered:
            run.events.publish(CheckpointStarting(behavior.name))
        with run.collector.timers[SAVING]:
            self._prepare_folder()
            self._serial += 1
            run_values = {"serial": self._serial, "run": run.checkpoint_state.state_dict()}
            for behavior in self._due_at:
                behavior.save(run_values, behavior in numbered, hurries)
            self._write_status()
            self._write_configuration()
            if is_idle and (game := run.collector.resumable):
                stamp, state = (
                    run.start.stamp(game, self._serial, run.behaviors),
                    run.transient_state.state_dict(),
                )
                write_transient_state(run.folder.transient_state, stamp, state)
        self._saved_at = time.monotonic()
        for behavior in numbered:
            self._plan(behavior)
            run.events.publish(CheckpointWritten(behavior.name, behavior.step))

    def _write_configuration(self) -> None:
        """Write the run's settings. A resume with other ones keeps the earlier as a backup."""
        run, record = self.run, self.run.settings.as_record().encode()
        is_first = run.settings.checkpoint_settings.resume and self._serial == run.start.serial + 1
        if is_first and (earlier := newest(run.folder.configuration)).is_file():
            with reading(earlier) as file:
                differs = file.read() != record
            if differs:
                back_up(run.folder.configuration)
        write(run.folder.configuration, record)

    def _prepare_folder(self) -> None:
        """Tidy up before the first save. `--force` acts only now that this run is sure to start."""
        if self._serial == self.run.start.serial:
            self.run.folder.remove_partial_files()
            if self.run.settings.checkpoint_settings.replaces_run:
                clear(self.run.folder)
                remove_evidence(self.run.folder.path)
