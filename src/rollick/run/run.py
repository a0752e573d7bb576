"""The parts of a run that its behaviors and its subscribers share."""

import math
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from rollick.checkpoints.folder import RunFolder
from rollick.checkpoints.start.point import StartingPoint
from rollick.config.sections.run import RunSettings
from rollick.core.state import StateRegistry
from rollick.core.steps import Team
from rollick.core.system.rpc import Client
from rollick.evaluation.play.match import Match
from rollick.run.collect.collector import Collector, MatchPlan
from rollick.run.events import (
    EventBus,
)
from rollick.run.interrupts import Stop
from rollick.run.results import Progress, Report

if TYPE_CHECKING:
    from rollick.run.behavior import BehaviorTrainer


@dataclass
class Run:
    """One run of training: its settings, its game, its learners and its behaviors.

    Attributes:
        checkpoint_state: What belongs to no one behavior. Every checkpoint holds a copy.
        transient_state: What is of use only with the game's own state, for an exact resume.
        teams: Those that have appeared, in that order.
    """

    settings: RunSettings
    folder: RunFolder
    collector: Collector
    learners: Client
    report: Report
    start: StartingPoint
    stop: Stop
    events: EventBus
    checkpoint_state: StateRegistry
    transient_state: StateRegistry = field(default_factory=lambda: StateRegistry({}))
    behaviors: dict[str, "BehaviorTrainer"] = field(default_factory=dict)
    teams: list[Team] = field(default_factory=list)
    _waits_for_behaviors: bool = True

    @property
    def awaited(self) -> set[str]:
        """The unfinished behaviors of a resumed run that have yet to appear. They hold its end."""
        if not self._waits_for_behaviors:
            return set()
        return self.start.unfinished - self.behaviors.keys()

    @property
    def team_numbers(self) -> set[int]:
        return {team.number for team in self.teams}

    def give_up_on_awaited(self) -> None:
        self._waits_for_behaviors = False

    @property
    def progress(self) -> dict[str, Progress]:
        return {name: behavior.progress for name, behavior in self.behaviors.items()}

    @property
    def time(self) -> int:
        """The clock of episodes: how many decisions all agents have made in training."""
        return self.collector.decisions.total()

    def play(self, plan: MatchPlan, seconds: float = math.inf) -> Match:
        """Have the game play a match, for at most so long. A request to stop ends it early."""
        deadline = time.monotonic() + seconds

        def must_stop() -> bool:
            return self.stop.requested or time.monotonic() > deadline

        match = self.stop.interruptibly(lambda: self.collector.play(plan, must_stop))
        match.raise_if_interrupted()
        return match
