"""A run from its first step to its last checkpoint."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress

import torch

from rollick.config.run import RunSettings
from rollick.core.environment import GameClosed
from rollick.learn.data.batches import TrajectoryBatch
from rollick.run.archive import REFRESH_SECONDS, Archive
from rollick.run.collect.collector import Collector
from rollick.run.company import Company
from rollick.run.hardware import using_threads
from rollick.run.interrupts import Stop
from rollick.run.lessons import Standing
from rollick.run.results import Report, Results, paced
from rollick.run.scorecard import Scorecard
from rollick.run.timers import LEARNING, SAVING, WAITING
from rollick.run.workshop import Workshop
from rollick.store.folder import RunFolder

logger = logging.getLogger(__name__)

_STEPS_BEFORE_DOUBT = 5000
"""A team or a behavior that is expected, and has not appeared by then, is asked after."""


class Run:
    def __init__(
        self, settings: RunSettings, folder: RunFolder, collector: Collector, workshop: Workshop
    ) -> None:
        self._settings, self._folder, self._timers = settings, folder, collector.timers
        self._stop = Stop(settings.checkpoint_settings.time_limit)
        self._archive = Archive(settings, folder, self._timers)
        self._company = Company(settings, self._archive, collector, workshop)
        self._saved_at, self._has_advised = time.monotonic(), False

    def run(self, report: Report) -> Results:
        """However it ends, what was learnt is saved."""
        company, is_whole = self._company, False
        with torch.random.fork_rng([]), using_threads(1), self._stop.listening():
            try:
                with suppress(GameClosed, KeyboardInterrupt):
                    self._loop(report)
                    is_whole = True
            finally:
                with self._stop.shielded():
                    self._finish(is_whole)
        report(company.progress(), self._timers.shares())
        trainees = company.trainees.values()
        completed = bool(trainees) and all(trainee.finished for trainee in trainees)
        return Results(self._folder.path, company.progress(), completed, self._stop.was_signalled)

    def _loop(self, report: Report) -> None:
        company = self._company
        company.begin()
        self._save_if_due()  # A run may have been resumed with nothing left to do.
        report_now_and_then = paced(lambda: self._report(report))
        while (company.training or not company.trainees) and not self._stop.requested:
            self._step()
            self._save_if_due()
            report_now_and_then()

    def _step(self) -> None:
        company = self._company
        for name in sorted(company.training):
            if not company.trainees[name].finished:
                company.trainees[name].start_work()
                self._pace(name)
        try:
            company.play()
        except GameClosed:
            for name in company.cards:
                self._count(name, wanted=1)
            raise
        measured = company.collector.take_statistics()
        for name, card in company.cards.items():
            card.note(measured)
            if name not in company.training:
                self._count(name, card.steps_wanted)
            elif not company.trainees[name].finished:
                self._pace(name)
                self._count(name, company.trainees[name].steps_wanted)
            if card.summary_due:
                card.summarize(*company.lessons.statistics)
                if name in company.training:
                    company.keep_if_best(name)
        company.league.advance(company.training)

    def _pace(self, name: str) -> None:
        trainee = self._company.trainees[name]
        if not trainee.at_rest:
            self._wait_until(trainee.keep_pace)
            if pool := self._company.league.pools.get(name):
                pool.latest.weights = trainee.news.weights

    def _wait_until(self, is_ready: Callable[[], bool]) -> bool:
        with self._timers[WAITING]:
            while not (ready := is_ready()) and not self._stop.is_urgent:
                pass
        return ready

    def _count(self, name: str, wanted: int) -> None:
        """Seal a batch if this many steps are ready, and show it to all whom it concerns."""
        company = self._company
        if company.collector.steps_ready(name) < max(1, wanted):
            return
        batch, card = company.collector.seal(name), company.cards[name]
        card.training = name in company.training
        if card.training:
            company.trainees[name].receive(batch)
        self._judge(name, batch, card)

    def _judge(self, name: str, batch: TrajectoryBatch, card: Scorecard) -> None:
        company = self._company
        episodes, pool = card.count(batch), company.league.pools.get(name)
        if pool:
            card.note(company.league.record(name, card.step, batch.steps, episodes))
        progress = card.step / max(1, self._settings.behaviors[name].max_steps)
        standing = Standing(progress, pool.latest.rating if pool else None)
        if passed := company.lessons.advance(name, episodes, standing):
            company.collector.set_parameters(company.lessons.samplers)
            company.forget_best()
            if any(criteria.require_reset for criteria in passed):
                company.collector.reset()
        if company.collector.decisions[name] > _STEPS_BEFORE_DOUBT:
            self._doubt()

    def _doubt(self) -> None:
        self._company.league.doubt_teams()
        self._company.lessons.doubt_behaviors(self._company.cards)

    def _save_if_due(self) -> None:
        company = self._company
        training = {name: company.trainees[name] for name in company.training}
        finished = {name for name, trainee in training.items() if trainee.finished}
        due = finished | {name for name, trainee in training.items() if trainee.checkpoint_due}
        if due or (training and time.monotonic() - self._saved_at > REFRESH_SECONDS):
            # A Unity game is not kept waiting for an update: it could not resume exactly anyway.
            self._save(due, waits=company.resumes_exactly or bool(finished))
        for name in finished:
            if training[name].is_good_enough:
                logger.info("%s has reached its `stop_at_reward`.", name)
            company.keep_if_best(name)
            company.trainees[name].swap()
            company.training.remove(name)

    def _save(self, numbered: set[str], waits: bool) -> None:
        trainees = self._company.trainees
        at_rest = waits and all(self._wait_until(x.catch_up) for x in trainees.values())
        with self._stop.shielded(), self._timers[SAVING]:
            self._company.save(numbered, at_rest and self._company.resumes_exactly)
        for name in numbered:
            trainees[name].plan_checkpoint()
        self._saved_at = time.monotonic()

    def _report(self, report: Report) -> None:
        spent = (trainee.seconds_learning for trainee in self._company.trainees.values())
        self._timers.parallel(LEARNING).total = sum(spent)
        if not self._has_advised and (advice := self._timers.advice(self._settings)):
            self._has_advised = True
            logger.info("%s", advice)
        report(self._company.progress(), self._timers.shares())

    def _finish(self, is_whole: bool) -> None:
        company = self._company
        if company.training:
            self._save(company.training, waits=is_whole and company.resumes_exactly)
        for trainee in company.trainees.values():
            trainee.swap()
        for card in company.cards.values():
            card.close(*company.lessons.statistics)
        if company.cards:
            self._doubt()
        for name, progress in company.progress().items():
            progress.announce(name)
        self._report(lambda *shown: None)
        self._archive.close()
