"""A run from its first step to its last checkpoint."""

import logging
from contextlib import suppress
from pathlib import Path

import torch

from rollick.config.run import RunSettings
from rollick.core.environment import Environment, GameClosed
from rollick.core.specs import BehaviorSpec
from rollick.core.steps import Team
from rollick.learn.algorithms import build_policy
from rollick.learn.blocks import Block
from rollick.learn.pool import Pool
from rollick.run import tasks
from rollick.run.archive import Archive, Networks
from rollick.run.collector import Collector, Role
from rollick.run.hardware import using_threads
from rollick.run.interrupts import Stop
from rollick.run.league import League
from rollick.run.lessons import Lessons, Standing
from rollick.run.results import Progress, Report, Results, paced
from rollick.run.scorecard import Scorecard
from rollick.run.summaries import Summaries
from rollick.run.supplies import building, seed_of
from rollick.run.timers import Timers
from rollick.run.trainee import LAG, Trainee
from rollick.run.workshop import Workshop
from rollick.store.folder import RunFolder

logger = logging.getLogger(__name__)

_STEPS_BEFORE_DOUBT = 5000
"""A team or a behavior that is expected, and has not appeared by then, is asked after."""


class Run:
    def __init__(
        self, settings: RunSettings, folder: RunFolder, environment: Environment, workshop: Workshop
    ) -> None:
        self._settings, self._folder, self._environment = settings, folder, environment
        self._start = settings.checkpoint_settings
        self._workshop = workshop
        self._timers, self._stop = Timers(), Stop()
        self._archive = Archive(settings, folder, self._timers)
        self._collector = Collector(environment, self._welcome, self._timers)
        saved = self._archive.run_state
        seed = [settings.env_settings.seed, saved.get("serial", 0)]
        self._league = League(self._collector, seed, saved.get("league", {}))
        parameters = settings.environment_parameters or {}
        self._lessons = Lessons(parameters, self._start.lesson or 0, saved.get("lessons", {}))
        self._cards: dict[str, Scorecard] = {}
        self._trainees: dict[str, Trainee] = {}
        self._training: set[str] = set()

    def run(self, report: Report) -> Results:
        """However it ends, what was learnt is saved."""
        with torch.random.fork_rng([]), using_threads(1), self._stop.listening():
            try:
                with suppress(GameClosed, KeyboardInterrupt):
                    self._loop(report)
            finally:
                with self._stop.shielded():
                    self._finish()
        report(self._progress())
        completed = bool(self._trainees) and all(t.finished for t in self._trainees.values())
        return Results(self._folder.path, self._progress(), completed)

    def _loop(self, report: Report) -> None:
        self._environment.set_parameters(self._lessons.samplers)
        self._collector.reset()
        report_now_and_then = paced(lambda: report(self._progress()))
        while (self._training or not self._trainees) and not self._stop.requested:
            try:
                self._collector.play()
            except GameClosed:
                for name in self._cards:
                    self._count(name, wanted=1)
                raise
            measured = self._environment.take_statistics()
            for name, card in self._cards.items():
                card.note(measured)
                if name in self._training:
                    self._train(name, self._trainees[name])
                else:
                    self._count(name, card.steps_wanted)
                if card.summary_due:
                    card.summarize(*self._lessons.statistics)
            self._league.advance(self._training)
            report_now_and_then()

    def _train(self, name: str, trainee: Trainee) -> None:
        self._wait_for(name, trainee)
        self._count(name, trainee.steps_wanted)
        if trainee.at_rest and trainee.checkpoint_due and not trainee.finished:
            self._save(name)
        trainee.start_work()
        self._wait_for(name, trainee)
        if trainee.at_rest and trainee.finished:
            self._retire(name)

    def _wait_for(self, name: str, trainee: Trainee) -> None:
        with self._timers["waiting for the learner"]:
            while not (trainee.keep_pace() or self._stop.requested):
                pass
        if pool := self._league.pools.get(name):
            pool.latest.weights = trainee.news.weights

    def _count(self, name: str, wanted: int) -> None:
        """Seal a block if this many steps are ready, and show it to all whom it concerns."""
        if self._collector.steps_ready(name) < max(1, wanted):
            return
        block, card = self._collector.seal(name), self._cards[name]
        card.training = name in self._training
        if card.training:
            self._trainees[name].receive(block)
        self._judge(name, block, card)

    def _judge(self, name: str, block: Block, card: Scorecard) -> None:
        episodes, pool = card.count(block), self._league.pools.get(name)
        if pool:
            card.note(self._league.record(name, card.step, block.steps, episodes))
        progress = card.step / max(1, self._settings.behaviors[name].max_steps)
        if passed := self._lessons.advance(
            name, episodes, Standing(progress, pool.latest.rating if pool else None)
        ):
            self._environment.set_parameters(self._lessons.samplers)
            if any(criteria.require_reset for criteria in passed):
                self._collector.reset()
        if self._collector.decisions[name] > _STEPS_BEFORE_DOUBT:
            self._doubt()

    def _doubt(self) -> None:
        self._league.doubt_teams()
        self._lessons.doubt_behaviors(self._cards)

    def _welcome(self, specs: dict[Team, BehaviorSpec]) -> None:
        new = {
            team.behavior: spec for team, spec in specs.items() if team.behavior not in self._cards
        }
        behaviors = {name: self._settings.for_behavior(name) for name in new}
        origins = self._archive.origins.find(behaviors)
        self._settings.behaviors |= behaviors
        for name, spec in new.items():
            enrol = self._enrol_to_play if self._start.inference else self._enrol_to_train
            enrol(name, spec, origins.get(name))
        for team in specs:
            if team.behavior in self._league.pools:
                self._league.join(team)

    def _enrol_to_play(self, name: str, spec: BehaviorSpec, origin: Path | None) -> None:
        settings = self._settings.behaviors[name]
        with building(name, spec, self._settings):
            policy = build_policy(spec, settings)
            step, _ = Networks(policy, []).restore(name, self._archive.origins, origin)
        self._cards[name] = Scorecard(Summaries(name, None, self._timers), step, settings)
        role = Role(
            policy.design, settings.time_horizon, settings.in_groups, seed_of(name, self._settings)
        )
        self._collector.enlist(name, role, policy.weights())

    def _enrol_to_train(self, name: str, spec: BehaviorSpec, origin: Path | None) -> None:
        settings, archive = self._settings.behaviors[name], self._archive
        sources = (archive.origins, origin, archive.shelf(name))
        enrolment = self._workshop.submit(tasks.enrol, name, spec, self._settings, *sources).wait()
        design, horizon, step, values, news = enrolment
        role = Role(design, horizon, settings.in_groups, [*seed_of(name, self._settings), step])
        self._collector.enlist(name, role, news.weights)

        summaries = Summaries(name, archive.open_charts(name, step), self._timers)
        card = self._cards[name] = Scorecard(summaries, step, settings)
        lag = 0 if self._settings.torch_settings.no_overlap else LAG
        self._trainees[name] = Trainee(
            name, settings, enrolment, card, self._collector, self._workshop, lag
        )
        self._training.add(name)
        if settings.self_play:
            pool = Pool(settings.self_play, news.weights, step, archive.status[name].elo)
            if "pool" in values:
                pool.restore(values["pool"])
            self._league.pools[name] = pool

    def _save(self, name: str) -> None:
        trainee, card, status = self._trainees[name], self._cards[name], self._archive.status
        values = {"run": {"league": self._league.state(), "lessons": self._lessons.state()}}
        if pool := self._league.pools.get(name):
            values["pool"], status[name].elo = pool.state(), pool.latest.rating
        for parameter, number in self._lessons.numbers.items():
            status[parameter].lesson_num = number
        with self._stop.shielded(), self._timers["saving"]:
            snapshot = self._workshop.submit(tasks.snapshot, name, self._archive.shelf(name)).wait()
            self._archive.save(name, snapshot, card.step, card.reward, **values)
        trainee.plan_checkpoint()

    def _retire(self, name: str) -> None:
        self._save(name)
        self._training.remove(name)

    def _finish(self) -> None:
        for name in sorted(self._training):
            self._retire(name)
        for card in self._cards.values():
            card.close(*self._lessons.statistics)
        if self._cards:
            self._doubt()
        for name, progress in self._progress().items():
            progress.announce(name)
        self._archive.close()

    def _progress(self) -> dict[str, Progress]:
        progress = {
            name: Progress(card.step, None, card.reward) for name, card in self._cards.items()
        }
        for name, trainee in self._trainees.items():
            card, news = self._cards[name], trainee.news
            max_steps, model = (
                self._settings.behaviors[name].max_steps,
                self._archive.shelf(name).saved_model,
            )
            progress[name] = Progress(
                card.step, max_steps, card.reward, model, news.gradient_steps, news.batch_size
            )
        return progress
