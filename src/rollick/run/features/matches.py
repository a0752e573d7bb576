"""Matches in a run: training stops, and the match runner plays a frozen model.

They give the score where that needs the user's yardstick or fixed opponents, which would change
the game for every agent. At the end of a run of `auto`, one also measures the final model.
"""

import itertools
import logging
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace

import numpy as np

from rollick.core.environment import GameClosed
from rollick.core.episodes import EpisodeTable
from rollick.core.errors import ConfigError
from rollick.core.parameters import Sampler
from rollick.core.score import Score
from rollick.core.steps import Ints, Team
from rollick.evaluation.conditions import constants, stays_set
from rollick.evaluation.players import HEURISTIC, RANDOM, Player
from rollick.run import measuring
from rollick.run.behavior import BehaviorTrainer, Run
from rollick.run.collect.collector import MatchPlan
from rollick.run.events import (
    BehaviorAdded,
    EpisodesLogged,
    RunEnded,
    RunStopping,
    ScoreChanged,
    StepEnded,
    TeamAdded,
)
from rollick.run.fixed_opponents import NamedOpponents
from rollick.run.ladder import Ladder
from rollick.run.scoreboard import Candidate
from rollick.run.subscriber import Subscriber
from rollick.run.timers import MEASURING

logger = logging.getLogger(__name__)

_MOST_EPISODES, _LEAST_GAMES = 2000, 8
"""For one side. Against opponents, fewer games than the second tell too little."""
_TAIL = 1.5
"""After a reset, the first episodes are over in about this many times the longest one."""


class Matches(Subscriber):
    order = 1  # After self-play has seated its teams, and before a checkpoint.
    transient_attributes = ("_spent", "_played_at", "_caution", "_rng", "_due")

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._teams: list[Team] = []
        self._ladders: dict[str, Ladder] = {}
        self._named: dict[str, NamedOpponents] = {}
        self._spent, self._played_at = Counter[str](), dict[str, int]()
        self._caution: dict[str, float] = {}
        """Doubles a behavior's expected cost each time that a match has run out of steps."""
        self._due: list[str] = []
        self._rng = np.random.default_rng([run.settings.env_settings.seed, 2])
        self._has_ended_well = False
        if not run.settings.checkpoint_settings.inference:
            self._check_yardsticks()
            self.subscribe(BehaviorAdded, self._add_behavior)
            self.subscribe(TeamAdded, self._add_team)
            self.subscribe(EpisodesLogged, self._note_if_due)
            self.subscribe(StepEnded, self._play_those_due)
            self.subscribe(RunStopping, self._note_ending)
            self.subscribe(RunEnded, self._measure_final_models)

    def _check_yardsticks(self) -> None:
        """A game in another process cannot take a parameter back, and lends no heuristic."""
        trained = self.run.settings.environment_parameters or {}
        for settings in self.run.settings.all_behaviors.values():
            if not settings.evaluation or self.run.collector.is_in_this_process:
                continue
            if missing := [name for name in settings.evaluation.parameters if name not in trained]:
                raise ConfigError(stays_set(missing[0]))
            game = self.run.settings.env_settings.env_path
            if HEURISTIC.name in settings.evaluation.opponents:
                raise ConfigError(
                    f"`evaluation` names `{HEURISTIC.name}`, which {game or 'the Editor'} cannot "
                    "lend: only a game in Python does, without --num-envs."
                )

    def _add_behavior(self, event: BehaviorAdded) -> None:
        behavior = self.run.behaviors[name := event.behavior]
        self_play, yardstick = behavior.settings.self_play, behavior.settings.evaluation
        self._played_at.setdefault(name, behavior.step)
        if yardstick and yardstick.opponents:
            self._named[name] = NamedOpponents(yardstick.opponents, "evaluation")
        elif self_play:
            self._named[name] = NamedOpponents(self_play.opponents, "self_play")
            self._ladders[name] = Ladder(self_play.initial_elo)
            behavior.checkpoint_state.register("Ladder", self._ladders[name])

    def _add_team(self, event: TeamAdded) -> None:
        self._teams.append(event.team)
        behaviors = self.run.behaviors
        for own, rival in itertools.permutations(self._teams, 2):
            if own.number != rival.number and (named := self._named.get(own.behavior)):
                named.load_for(rival.behavior, behaviors[rival.behavior].design.spec, behaviors)

    def _note_if_due(self, event: EpisodesLogged) -> None:
        behavior = self.run.behaviors[name := event.behavior]
        board = behavior.scoreboard
        if board.method != "matches" or not behavior.is_training or name in self._due:
            return
        episodes = self._affordable(behavior, self._allowance(behavior, measuring.MATCH_SHARE))
        since = behavior.step - max(self._played_at[name], board.start)
        if measuring.is_due(episodes, since, behavior.step - board.start):
            self._due.append(name)

    def _play_those_due(self, event: StepEnded) -> None:
        while self._due:
            behavior = self.run.behaviors[self._due.pop(0)]
            allowance = self._allowance(behavior, measuring.MATCH_SHARE)
            self._played_at[behavior.name] = behavior.step
            if not behavior.is_finished and (latest := self._measure_latest(behavior, allowance)):
                behavior.scoreboard.add_measured(latest)
                self.run.events.publish(ScoreChanged(behavior.name))

    def _note_ending(self, event: RunStopping) -> None:
        self._has_ended_well = event.between_steps and not self.run.stop.requested

    def _measure_final_models(self, event: RunEnded) -> None:
        """Everything is saved by now, so this may be given up at any time."""
        with suppress(GameClosed, KeyboardInterrupt):
            for behavior in self.run.behaviors.values() if self._has_ended_well else ():
                if behavior.scoreboard.method != "training":
                    self._measure_final_model(behavior)
        for name, named in self._named.items():
            yardstick = self.run.behaviors[name].settings.evaluation
            if yardstick and yardstick.opponents and (unused := named.unused):
                logger.warning(
                    "`evaluation` names %s, which met no rival team of `%s` to play.",
                    unused[0],
                    name,
                )

    def _measure_final_model(self, behavior: BehaviorTrainer) -> None:
        """The leader plays again too, if there are steps for both: it may have led by luck."""
        board, allowance = behavior.scoreboard, self._allowance(behavior, measuring.MOST_SHARE)
        if self._affordable(behavior, allowance) < measuring.LEAST_EPISODES:
            return
        leader = board.best.candidate
        # Fewer episodes than it has already played would tell less.
        if leader and 2 * self._affordable(behavior, allowance / 2) < leader.score.episodes:
            leader = None
        if not (final := self._measure_latest(behavior, allowance / 2 if leader else allowance)):
            return
        board.withdraw_latest()
        is_close = leader and abs(final.score.value - leader.score.value) <= (
            final.score.margin + leader.score.margin
        )
        if leader and is_close and (again := self._measure(behavior, leader, allowance / 2)):
            board.settle(again, final)
        else:
            board.add_measured(final)
        self.run.events.publish(ScoreChanged(behavior.name))

    def _allowance(self, behavior: BehaviorTrainer, share: float) -> float:
        """Give the decisions that it may spend now. Its own play earns them, and its rivals'."""
        played = self.run.time / len(self.run.behaviors)
        if behavior.scoreboard.method == "trials":
            played = behavior.decisions
        return share * played - self._spent[behavior.name] - behavior.decisions_in_trials

    def _affordable(self, behavior: BehaviorTrainer, allowance: float) -> float:
        """Expect how many episodes a match of so many decisions would score."""
        log, sides = behavior.episodes, self._sides(behavior)
        if not len(latest := log.settled[-200:]):
            return 0
        durations = np.concatenate([latest.durations, log.open.durations])
        each_side = allowance / len(sides) / self._caution.get(behavior.name, 1)
        spare = each_side - _TAIL * np.quantile(durations, 0.95)
        if spare < 0:
            return 0
        episodes = max(1, len(log.open)) * (1 + spare / max(1, latest.durations.mean()))
        return 0 if sides != [None] and episodes < _LEAST_GAMES else float(episodes)

    def _sides(self, behavior: BehaviorTrainer) -> list[int | None]:
        """Give the team numbers that it plays as in turn, or None if all play at once."""
        has_rivals = len({team.number for team in self._teams}) > 1
        if not (has_rivals and behavior.name in self._named):
            return [None]
        return [team.number for team in self._teams if team.behavior == behavior.name]

    def _measure_latest(self, behavior: BehaviorTrainer, allowance: float) -> Candidate | None:
        in_training = behavior.scoreboard.latest_in_training
        unscored = Candidate(
            behavior.snapshot,
            Score(0, 0, 0, 0),
            in_training=in_training.value if in_training else None,
        )
        return self._measure(behavior, unscored, allowance)

    def _measure(
        self, behavior: BehaviorTrainer, candidate: Candidate, allowance: float
    ) -> Candidate | None:
        """Give it with a new score, unless its decisions run out too soon."""
        name, sides = behavior.name, self._sides(behavior)
        models = {x.name: x.export(x.snapshot.weights) for x in self.run.behaviors.values()}
        models[name] = behavior.export(candidate.snapshot.weights)
        with self.run.collector.timers[MEASURING]:
            played = [self._play(behavior, x, models, allowance / len(sides)) for x in sides]
        least = measuring.LEAST_EPISODES if sides == [None] else _LEAST_GAMES
        if min(len(own) for own, _ in played) < least:
            self._caution[name] = 2 * self._caution.get(name, 1)
            return None
        earned = behavior.episodes.score(EpisodeTable.joined([own for own, _ in played]))
        if sides == [None]:
            return replace(candidate, score=earned)
        results = _joined([results for _, results in played])
        if not (score := self._against_opponents(behavior, results)):
            return None
        if ladder := self._ladders.get(name):
            ladder.freeze_if_due(name, candidate.snapshot.step, models[name], score.value)
        counts = {k: [int((x == y).sum()) for y in (1, 0, -1)] for k, x in results.items()}
        return replace(candidate, score=score, mean_return=earned, results=counts)

    def _against_opponents(
        self, behavior: BehaviorTrainer, results: dict[str, Ints]
    ) -> Score | None:
        points = {name: (x + 1) / 2 for name, x in results.items()}
        if ladder := self._ladders.get(behavior.name):
            return ladder.rate(points) if RANDOM.name in points else None
        named = [x for name, x in points.items() if name in self._named[behavior.name]]
        # A run of wins or of losses alone is no proof that it would go on.
        return (
            Score.of(np.concatenate(named), "points", similar=np.array([0.0, 1.0]))
            if named
            else None
        )

    def _play(
        self,
        behavior: BehaviorTrainer,
        side: int | None,
        models: dict[str, bytes],
        decisions: float,
    ) -> tuple[EpisodeTable, dict[str, Ints]]:
        """Play one side. Give its episodes, and its results against each opponent."""
        own = [x for x in self._teams if x.behavior == behavior.name and side in (None, x.number)]
        rivals = [team for team in self._teams if side not in (None, team.number)]
        pools = {team: self._pool(behavior, team.behavior) for team in rivals}
        lineup = {team: [Player(team.behavior, models[team.behavior])] for team in self._teams}
        lineup |= {team: list(pool.values()) for team, pool in pools.items()}
        plan = MatchPlan(
            lineup=lineup,
            teams=own + rivals[:1],
            episodes=_MOST_EPISODES,
            decisions=int(decisions),
            seed=int(self._rng.integers(2**31)),
            parameters=self._parameters(behavior),
        )
        match = self.run.play(plan)
        self._spent[behavior.name] += match.decisions
        if match.favours_short:
            return EpisodeTable(), {}
        episodes = EpisodeTable.joined([match.episodes.get(x, EpisodeTable()) for x in own])
        if not rivals:
            return episodes, {}
        # Only the rival's episodes tell which of the pool has played them.
        theirs = match.episodes.get(rivals[0], EpisodeTable())
        names = enumerate(pools[rivals[0]])
        return episodes, {name: -theirs.results[theirs.players == index] for index, name in names}

    def _pool(self, behavior: BehaviorTrainer, rival: str) -> dict[str, Player]:
        pool = {RANDOM.name: RANDOM} | self._named[behavior.name].players(rival)
        if behavior.name in self._ladders and rival in self._ladders:
            pool |= self._ladders[rival].frozen_players(rival)
        return pool

    def _parameters(self, behavior: BehaviorTrainer) -> dict[str, Sampler]:
        yardstick = behavior.settings.evaluation
        return constants(yardstick.parameters) if yardstick else {}


def _joined(sides: list[dict[str, Ints]]) -> dict[str, Ints]:
    """Give the results against each opponent that was met, with equally many from each side."""
    by_opponent: dict[str, list[Ints]] = defaultdict(list)
    for results in sides:
        for name, own in results.items():
            by_opponent[name].append(own)
    least = {name: min(map(len, parts)) for name, parts in by_opponent.items()}
    return {
        name: np.concatenate([x[: least[name]] for x in parts])
        for name, parts in by_opponent.items()
        if least[name]
    }
