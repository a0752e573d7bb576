"""A run from its first step to its last checkpoint."""

import logging
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch

from rollick.config.behavior import BehaviorSettings
from rollick.config.run import RunSettings
from rollick.core.environment import Environment, GameClosed
from rollick.core.errors import RollickError
from rollick.core.specs import BehaviorSpec
from rollick.learn.algorithms import build_learner, build_policy
from rollick.nn.export import check_export
from rollick.run.collector import Collector, Role
from rollick.run.hardware import choose_device, using_threads
from rollick.run.interrupts import uninterrupted
from rollick.run.results import Progress, Results
from rollick.run.scorecard import Scorecard
from rollick.run.summaries import Charts, Summaries
from rollick.run.timers import Timers
from rollick.run.trainee import Trainee
from rollick.store.checkpoint import Checkpoint
from rollick.store.files import write
from rollick.store.folder import RunFolder
from rollick.store.shelf import Shelf, clear
from rollick.store.starting import Origins
from rollick.store.status import Status

logger = logging.getLogger(__name__)

_REPORT_SECONDS = 0.25


class Run:
    def __init__(self, settings: RunSettings, folder: RunFolder, environment: Environment) -> None:
        self._settings, self._folder, self._environment = settings, folder, environment
        self._start = settings.checkpoint_settings
        self._device = choose_device(settings.torch_settings.device)
        self._origins = Origins(folder, self._start)
        self._status = Status(folder.status, self._start.resume)
        self._timers = Timers()
        self._collector = Collector(environment, self._cast, self._timers)
        self._cards: dict[str, Scorecard] = {}
        self._trainees: dict[str, Trainee] = {}
        self._training: dict[str, Trainee] = {}

    def run(self, report: Callable[[dict[str, Progress]], None]) -> Results:
        """However it ends, what was learnt is saved."""
        with torch.random.fork_rng([]), using_threads(1), suppress(KeyboardInterrupt):
            try:
                self._loop(report)
            except GameClosed:
                for name, card in self._cards.items():
                    if self._collector.steps_ready(name):
                        card.count(self._collector.seal(name), name in self._training)
            finally:
                with uninterrupted():
                    self._finish()
        report(self._progress())
        return Results(self._folder.path, self._progress(), self._completed)

    @property
    def _completed(self) -> bool:
        return bool(self._trainees) and all(t.finished for t in self._trainees.values())

    def _loop(self, report: Callable[[dict[str, Progress]], None]) -> None:
        parameters = (self._settings.environment_parameters or {}).items()
        self._environment.reset({name: p.curriculum[0].value.sampler() for name, p in parameters})
        next_report = 0.0
        while self._training or not self._trainees:
            self._collector.play()
            measured = self._environment.take_statistics()
            for name, card in self._cards.items():
                card.note(measured)
                self._advance(name, card)
            if time.monotonic() > next_report:
                next_report = time.monotonic() + _REPORT_SECONDS
                report(self._progress())

    def _advance(self, name: str, card: Scorecard) -> None:
        if trainee := self._training.get(name):
            trainee.advance(self._collector)
            if trainee.checkpoint_due or trainee.finished:
                self._save(trainee)
        elif self._collector.steps_ready(name) >= card.steps_wanted:
            card.count(self._collector.seal(name), training=False)

    def _cast(self, specs: dict[str, BehaviorSpec]) -> dict[str, Role]:
        behaviors = {name: self._settings.for_behavior(name) for name in specs}
        origins = self._origins.find(behaviors)
        roles = {}
        for name, settings in behaviors.items():
            try:
                roles[name] = self._enrol(name, specs[name], settings, origins.get(name))
            except RollickError as error:
                raise type(error)(f"Cannot start the behavior `{name}`. {error}") from error
            self._settings.behaviors[name] = settings
        return roles

    def _enrol(
        self, name: str, spec: BehaviorSpec, settings: BehaviorSettings, origin: Path | None
    ) -> Role:
        seeds = [self._settings.env_settings.seed, zlib.crc32(name.encode())]
        rng = np.random.default_rng(seeds)
        torch.manual_seed(rng.integers(2**63))
        policy = build_policy(spec, settings)
        learner = (
            None if self._start.inference else build_learner(policy, settings, rng, self._device)
        )
        state = learner.state() if learner else policy.state_dict(prefix="policy.")
        live = Checkpoint(0, state, spec.actions.branches)
        step = self._origins.load(name, origin, live) if origin else 0

        charts = None
        if learner:
            check_export(policy)
            shelf = Shelf(self._folder, name, self._status[name], settings.keep_checkpoints)
            if self._start.resume and learner.replay is not None:
                shelf.load_replay(learner.replay)
            if self._start.replaces_run and not self._trainees:
                clear(self._folder)
            charts = Charts(self._folder.behavior(name), step, settings.to_yaml())
        card = Scorecard(Summaries(name, charts, self._timers), step, settings.summary_freq)
        self._cards[name] = card
        if learner:
            trainee = Trainee(name, settings, learner, card, shelf, self._timers)
            self._trainees[name] = self._training[name] = trainee
        return Role(policy.design, policy.state_dict(), settings.time_horizon, [*seeds, step])

    def _save(self, trainee: Trainee) -> None:
        with uninterrupted(), self._timers["saving"]:
            trainee.save()
            if trainee.finished:
                del self._training[trainee.name]
            self._status.save()
            write(self._folder.configuration, self._settings.as_record().to_yaml().encode())

    def _finish(self) -> None:
        for trainee in list(self._training.values()):
            self._save(trainee)
        for card in self._cards.values():
            card.close()
        for name, trainee in self._trainees.items():
            optimizer = trainee.learner.optimizer
            logger.info(
                "%s made %d gradient steps on batches of %d. Its model is %s",
                *(name, optimizer.steps, optimizer.batch_size, trainee.shelf.model),
            )
        if self._trainees:
            write(self._folder.timers, self._timers.serialize())

    def _progress(self) -> dict[str, Progress]:
        return {
            name: self._trainees[name].progress
            if name in self._trainees
            else Progress(card.step, None, card.reward)
            for name, card in self._cards.items()
        }
