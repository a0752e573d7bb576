"""What other players score in the same game, so that a verdict can say how good an agent is."""

import io
import logging
import sys
from contextlib import suppress
from pathlib import Path
from unittest import mock

import numpy as np

from rollick.core.environment import GameClosed, InThisProcess
from rollick.core.episodes.score import Score
from rollick.core.errors import DemoError
from rollick.evaluation.play.conditions import constants
from rollick.evaluation.play.players import HEURISTIC, RANDOM, Player
from rollick.run.behavior import BehaviorTrainer
from rollick.run.collect.collector import MatchPlan
from rollick.run.events import RunEnded, RunStopping, YardsticksMeasured
from rollick.run.run import Run
from rollick.run.subscriber import Subscriber
from rollick.run.timers import GAME
from rollick.unity.demo import find_demos, read_demo

logger = logging.getLogger(__name__)

_LEAST_STEPS, _LEAST_EPISODES, _EPISODES = 10_000, 3, 32
_SHARE_OF_TIME, _SECONDS = 0.1, (0.5, 30)
"""A player gets this share of the time that the game has taken, within these bounds."""


class Yardsticks(Subscriber):
    """Scores the recordings, the game's heuristic and random play, once the run has been saved.

    Only a game in this process is played. Unity lends no heuristic, and its time is dear.
    """

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._may_play = False
        if not run.settings.checkpoint_settings.inference:
            self.subscribe(RunStopping, self._note_ending)
            self.subscribe(RunEnded, self._measure)

    def _note_ending(self, event: RunStopping) -> None:
        is_long = self.run.time >= _LEAST_STEPS
        self._may_play = is_long and event.between_steps and not self.run.stop.requested

    def _measure(self, event: RunEnded) -> None:
        if len(self.run.team_numbers) > 1:  # Rewards then depend on the opponent.
            return
        for behavior in self.run.behaviors.values():
            if not (behavior.score and behavior.score.unit == "return"):
                continue
            scores = {"recordings": _recorded(behavior)}
            with suppress(GameClosed, KeyboardInterrupt):
                for player in self._players(behavior.name):
                    scores[player.name] = self._played(behavior, player)
            if known := {name: score for name, score in scores.items() if score}:
                self.run.events.publish(YardsticksMeasured(behavior.name, known))

    def _players(self, behavior: str) -> list[Player]:
        game = self.run.collector.local_game
        if not (self._may_play and isinstance(game, InThisProcess)):
            return []
        return [HEURISTIC, RANDOM] if game.has_script(behavior) else [RANDOM]

    def _played(self, behavior: BehaviorTrainer, player: Player) -> Score | None:
        """Score a player in this behavior's place. Any others are played by their models."""
        own = [team for team in self.run.teams if team.behavior == behavior.name]
        others = [x for x in self.run.behaviors.values() if x is not behavior]
        models = {x.name: Player(x.name, x.export(x.snapshot.weights)) for x in others}
        evaluation = behavior.settings.evaluation
        plan = MatchPlan(
            lineup={team: [models.get(team.behavior, player)] for team in self.run.teams},
            teams=own,
            episodes=_EPISODES,
            seed=self.run.settings.env_settings.seed,
            parameters=constants(evaluation.parameters) if evaluation else {},
            decisions=sys.maxsize,
        )
        seconds = np.clip(_SHARE_OF_TIME * self.run.collector.timers[GAME].total, *_SECONDS)
        try:
            # A heuristic may be made for a person at the keyboard, and must not wait for one.
            with mock.patch("sys.stdin", io.StringIO()):
                match = self.run.play(plan, float(seconds))
        except Exception:  # The game's own code may raise anything.
            logger.debug("%s cannot be scored.", player.name, exc_info=True)
            return None
        table = match.episodes.get(own[0])
        if not table or len(table) < _LEAST_EPISODES or match.favours_short:
            return None
        return Score.of(table.totals)


def _recorded(behavior: BehaviorTrainer) -> Score | None:
    """Score the whole episodes of a behavior's recordings. They hold no group's rewards."""
    returns: list[float] = []
    with suppress(DemoError):
        for given in () if behavior.stats.in_groups else set(behavior.settings.demo_paths):
            for path in find_demos(Path(given)):
                returns += read_demo(path).recording.returns.tolist()
    return Score.of(returns) if len(returns) >= _LEAST_EPISODES else None
