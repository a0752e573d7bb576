"""The training loop. Every feature of a run is a subscriber to the events that it publishes."""

import logging
import sys
from contextlib import suppress

import torch

from rollick.checkpoints.folder import RunFolder
from rollick.checkpoints.start.point import StartingPoint
from rollick.config.sections.run import RunSettings
from rollick.config.sections.self_play import SelfPlaySettings
from rollick.core.environment import GameClosed
from rollick.core.errors import GameError
from rollick.core.specs import BehaviorSpec
from rollick.core.state import Attributes, StateRegistry
from rollick.core.steps import Team
from rollick.core.system.rpc import Client
from rollick.run.behavior import BehaviorTrainer
from rollick.run.collect.collector import Collector, MatchPlan
from rollick.run.events import (
    BehaviorAdded,
    EventBus,
    RunEnded,
    RunStarted,
    RunStopping,
    StepEnded,
    TeamAdded,
)
from rollick.run.hardware import using_threads
from rollick.run.interrupts import Stop
from rollick.run.results import Report, Results
from rollick.run.run import Run
from rollick.run.subscribers.order import SUBSCRIBERS, add_subscribers

logger = logging.getLogger(__name__)

_LOOK_STEPS, _LOOK_DECISIONS = 8, 5000


class Runner:
    """Steps the game, adds the behaviors that appear in it, and ends the run."""

    def __init__(
        self,
        settings: RunSettings,
        folder: RunFolder,
        collector: Collector,
        learners: Client,
        report: Report,
    ) -> None:
        start = StartingPoint(folder, settings)
        self._run = Run(
            settings=settings,
            folder=folder,
            collector=collector,
            learners=learners,
            report=report,
            start=start,
            stop=Stop(settings.checkpoint_settings.time_limit),
            events=EventBus(SUBSCRIBERS),
            checkpoint_state=StateRegistry(start.run_state),
        )
        self._publish, self._behaviors = self._run.events.publish, self._run.behaviors.values()
        self._teams: dict[Team, BehaviorSpec] = {}
        self._run.transient_state.register("Runner", Attributes(self, ["_teams"]))
        self._run.transient_state.register("Collector", collector)
        add_subscribers(self._run)

    def run(self) -> Results:
        """Train until every behavior is finished. However that ends, what was learnt is saved."""
        run, between_steps = self._run, False
        with torch.random.fork_rng([]), using_threads(1), run.stop.listening():
            try:
                with suppress(GameClosed, KeyboardInterrupt):
                    self._start()
                    while not (self._is_complete or run.stop.requested):
                        self._step()
                    between_steps = True
            except GameError:
                if not run.stop.was_signalled:  # The same signal may have ended the game.
                    raise
            finally:
                self._publish(RunStopping(between_steps))
                self._end_training(everyone=True)
                self._publish(RunEnded())
        completed = self._is_complete and run.start.unfinished <= run.behaviors.keys()
        return Results(run.folder.path, run.progress, completed, run.stop.was_signalled)

    def _step(self) -> None:
        collector = self._run.collector
        for behavior in self._behaviors:
            behavior.before_step()
        try:
            while teams := self._run.stop.interruptibly(collector.step):
                self._add(teams)
        except GameClosed:
            for behavior in self._behaviors:
                behavior.collect()
            raise
        statistics = collector.take_statistics()
        for behavior in self._behaviors:
            behavior.record(statistics)
            behavior.after_step()
        self._publish(StepEnded())
        self._end_training()

    @property
    def _is_complete(self) -> bool:
        plays_on = self._run.settings.checkpoint_settings.inference or self._run.awaited
        finished = [behavior.is_finished for behavior in self._behaviors]
        return not plays_on and bool(finished) and all(finished)

    def _start(self) -> None:
        run = self._run
        self._publish(RunStarted())
        if run.settings.infers_self_play:
            self._choose_self_play()
        else:
            run.stop.interruptibly(run.collector.reset)
        if state := run.start.transient_state(run.collector.resumable):
            self._add(state["Runner"]["teams"])
            run.transient_state.load_state_dict(state)

    def _choose_self_play(self) -> None:
        """Look at a few steps of random play, since teams that take turns appear one by one."""
        settings = self._run.settings
        plan = MatchPlan(
            lineup={},
            teams=None,
            episodes=sys.maxsize,
            seed=settings.env_settings.seed,
            parameters={},
            decisions=_LOOK_DECISIONS,
            steps=_LOOK_STEPS,
        )
        if len({team.number for team in self._run.play(plan).specs}) > 1:
            logger.info("The game has two teams, so they learn by self-play.")
            for behavior in settings.all_behaviors.values():
                behavior.self_play = behavior.self_play or SelfPlaySettings()

    def _add(self, teams: dict[Team, BehaviorSpec]) -> None:
        """Take in teams that have just appeared, or whose agents have just joined groups."""
        run = self._run
        new = {x.behavior: spec for x, spec in teams.items() if x.behavior not in run.behaviors}
        for plan in run.start.plan(new):
            run.behaviors[plan.name] = BehaviorTrainer(run, plan)
            add_subscribers(run, run.behaviors[plan.name])
            self._publish(BehaviorAdded(plan.name))
        for team, spec in teams.items():
            if spec.in_groups:
                run.behaviors[team.behavior].join_groups()
        for team in [x for x in teams if x not in self._teams]:
            self._teams[team] = teams[team]
            run.teams.append(team)
            self._publish(TeamAdded(team))

    def _end_training(self, everyone: bool = False) -> None:
        for behavior in self._behaviors:
            if behavior.is_training and (everyone or behavior.is_finished):
                behavior.end_training()
