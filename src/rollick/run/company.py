"""A run's behaviors: how each is taken on, and how all are saved and brought back."""

from pathlib import Path
from typing import Any

import torch

from rollick.config.run import RunSettings
from rollick.core.specs import BehaviorSpec
from rollick.core.steps import Team
from rollick.learn.algorithms.registry import build_policy
from rollick.nn.export import export
from rollick.nn.policy import Policy
from rollick.run import tasks
from rollick.run.archive import Archive, Networks, Saving
from rollick.run.collect.collector import Collector, Role
from rollick.run.league import League
from rollick.run.lessons import Lessons
from rollick.run.opponents import OpponentPool
from rollick.run.results import Progress
from rollick.run.scorecard import Scorecard
from rollick.run.summaries import Summaries
from rollick.run.supplies import building, seed_of
from rollick.run.trainee import Trainee
from rollick.run.workshop import Workshop
from rollick.store.plain import capture, restore


class Company:
    """Each behavior has a card. One that is trained also has a trainee, even after its end."""

    kept = ("collector", "cards", "trainees")

    def __init__(
        self, settings: RunSettings, archive: Archive, collector: Collector, workshop: Workshop
    ) -> None:
        self._settings, self._archive, self._workshop = settings, archive, workshop
        self.collector = collector
        self._teams: dict[Team, BehaviorSpec] = {}
        saved, start = archive.run_state, settings.checkpoint_settings
        seed = [settings.env_settings.seed, saved.get("serial", 0)]
        self.league = League(self.collector, seed, saved.get("league", {}))
        parameters = settings.environment_parameters or {}
        self.lessons = Lessons(parameters, start.lesson or 0, saved.get("lessons", {}))
        self.cards: dict[str, Scorecard] = {}
        self.trainees: dict[str, Trainee] = {}
        self.training: set[str] = set()
        self.resumes_exactly = bool(collector.resumable) and not start.inference

    def begin(self) -> None:
        self.collector.set_parameters(self.lessons.samplers)
        self.collector.reset()
        moment = self.resumes_exactly and self._archive.moment()
        if moment and moment["game"] == self.collector.resumable:
            self._welcome(restore(moment["teams"]))
            restore(moment["league"], self.league)
            self.league.take_seats()  # Before the collector, whose opponents these are.
            restore(moment["company"], self)
            for name, state in moment["learners"].items():
                self._workshop.submit(tasks.resume, name, state).wait()

    def play(self) -> None:
        while teams := self.collector.play():
            self._welcome({team: spec for team, spec in teams.items() if team not in self._teams})

    def save(self, numbered: set[str], with_moment: bool = False) -> None:
        """The moment is whole only between two of the game's steps, with every learner at rest."""
        savings, learners, status = {}, {}, self._archive.status
        for name in self.trainees:
            card, values = self.cards[name], {}
            if pool := self.league.pools.get(name):
                values["pool"], status[name].elo = pool.state(), pool.latest.rating
            task = self._workshop.submit(
                tasks.snapshot, name, self._archive.shelf(name), with_moment
            )
            snapshot, learners[name] = task.wait()
            savings[name] = Saving(snapshot, card.step, card.reward, values, name in numbered)
        for parameter, number in self.lessons.numbers.items():
            status[parameter].lesson_num = number
        moment: dict[str, Any] = {}
        if with_moment:
            parts = {"teams": self._teams, "league": self.league, "company": self}
            moment = {key: capture(part) for key, part in parts.items()}
            moment |= {"learners": learners, "game": self.collector.resumable}
        run_state = {"league": self.league.state(), "lessons": self.lessons.state()}
        self._archive.save(savings, run_state, moment)

    def keep_if_best(self, name: str) -> None:
        """The weights that played are the ones that earned it. Self-play's rewards say nothing."""
        card, trainee, shelf = self.cards[name], self.trainees[name], self._archive.shelf(name)
        if (
            name not in self.league.pools
            and (reward := card.steady_reward) is not None
            and shelf.is_best(reward)
        ):
            policy = Policy(trainee.design)
            policy.load_state_dict(
                {k: torch.from_numpy(x) for k, x in trainee.news.weights.items()}
            )
            shelf.save_best(export(policy), card.step, reward)
            self._archive.status.save()

    def forget_best(self) -> None:
        """After a new lesson, whose rewards cannot be compared with the last one's."""
        for name in self.trainees:
            self._archive.status[name].best = None
            self.cards[name].forget_rewards()

    def progress(self) -> dict[str, Progress]:
        progress = {name: Progress(x.step, None, x.reward) for name, x in self.cards.items()}
        for name, trainee in self.trainees.items():
            card, model = self.cards[name], self._archive.shelf(name).saved_model
            counts = (trainee.news.gradient_steps, trainee.news.batch_size)
            max_steps = self._settings.behaviors[name].max_steps
            elo = pool.latest.rating if (pool := self.league.pools.get(name)) else None
            progress[name] = Progress(card.step, max_steps, card.reward, model, *counts, elo)
        return progress

    def _welcome(self, specs: dict[Team, BehaviorSpec]) -> None:
        self._teams |= specs
        new = {team.behavior: x for team, x in specs.items() if team.behavior not in self.cards}
        behaviors = {name: self._settings.for_behavior(name) for name in new}
        origins, start = self._archive.origins.find(behaviors), self._settings.checkpoint_settings
        self._settings.behaviors |= behaviors
        for name, spec in new.items():
            enrol = self._enrol_to_play if start.inference else self._enrol_to_train
            enrol(name, spec, origins.get(name))
        for team in specs:
            if team.behavior in self.league.pools:
                self.league.join(team)
        if new and not (start.resume or start.inference):
            self.save(set())  # So that a run can be resumed however early it is killed.

    def _enrol_to_play(self, name: str, spec: BehaviorSpec, origin: Path | None) -> None:
        settings = self._settings.behaviors[name]
        with building(name, spec, self._settings):
            policy = build_policy(spec, settings)
            step, _ = Networks(policy, []).restore(name, self._archive.origins, origin)
        self.cards[name] = Scorecard(Summaries(name, None, self.collector.timers), step, settings)
        seed = seed_of(name, self._settings)
        role = Role(policy.design, settings.time_horizon, settings.in_groups, seed)
        self.collector.enlist(name, role, policy.weights())

    def _enrol_to_train(self, name: str, spec: BehaviorSpec, origin: Path | None) -> None:
        settings, archive = self._settings.behaviors[name], self._archive
        sources = (archive.origins, origin, archive.shelf(name))
        enrolment = self._workshop.submit(tasks.enrol, name, spec, self._settings, *sources).wait()
        design, horizon, _, step, values, news = enrolment
        role = Role(design, horizon, settings.in_groups, [*seed_of(name, self._settings), step])
        self.collector.enlist(name, role, news.weights)

        saved = archive.status[name].final_checkpoint
        reward = saved.reward if saved and saved.steps == step else None
        card = self.cards[name] = Scorecard(archive.summaries(name, step), step, settings, reward)
        self.trainees[name] = Trainee(
            name, self._settings, enrolment, card, self.collector, self._workshop
        )
        self.training.add(name)
        if settings.self_play:
            pool = OpponentPool(settings.self_play, news.weights, step, archive.status[name].elo)
            if "pool" in values:
                pool.restore(values["pool"])
            self.league.pools[name] = pool
