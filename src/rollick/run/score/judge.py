"""Playing a run's frozen models in matches: under `evaluation`, or against fixed players."""

import logging
from collections import Counter, defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rollick.core.episodes.score import Score
from rollick.core.episodes.table import EpisodeTable, points_for
from rollick.core.errors import ConfigError
from rollick.core.jitter import Jitter
from rollick.core.state import Stateful
from rollick.core.steps import Ints
from rollick.evaluation.play.conditions import constants, stays_set
from rollick.evaluation.play.players import RANDOM, Player
from rollick.run.behavior import BehaviorTrainer
from rollick.run.collect.collector import MatchPlan
from rollick.run.run import Run
from rollick.run.score import measuring
from rollick.run.score.ladder import Ladder
from rollick.run.score.scoreboard import Candidate
from rollick.run.self_play.fixed_opponents import NamedOpponents, load_opponents, refuse_heuristic
from rollick.run.timers import MEASURING

logger = logging.getLogger(__name__)

_MOST_EPISODES, _LEAST_GAMES = 2000, 8
"""For one side. Against opponents, fewer games than the second tell too little."""
_WIN_AND_LOSS = np.array([0.0, 1.0])
_JUDGES_STREAM = 2

Results = dict[str, Ints]
"""For each opponent by its name, 1, 0 or -1 for each game."""


class _Side(NamedTuple):
    """How a model has played on one side."""

    episodes: EpisodeTable
    results: Results
    jitter: Jitter | None = None


class Judge(Stateful):
    """Scores a model by matches, against its behavior's fixed opponents if there are any.

    Attributes:
        spent: The decisions that each behavior's matches have taken.
    """

    state_attributes = ("spent", "_rng")

    def __init__(self, run: Run) -> None:
        self._run = run
        self.spent = Counter[str]()
        self._rng = np.random.default_rng([run.settings.env_settings.seed, _JUDGES_STREAM])
        self._named: dict[str, NamedOpponents] = {}
        self._ladders: dict[str, Ladder] = {}
        self._warned: set[str] = set()

    def check_yardsticks(self) -> None:
        """Refuse the settings for matches that this game cannot play.

        A game in another process cannot take a parameter back, and few lend a heuristic.
        """
        settings = self._run.settings
        if not (self._run.collector.has_heuristic or settings.needs_no_game):
            refuse_heuristic(settings)
        for behavior in settings.all_behaviors.values():
            if not behavior.evaluation or self._run.collector.is_in_this_process:
                continue
            for name in behavior.evaluation.parameters:
                if name not in (settings.environment_parameters or {}):
                    raise ConfigError(stays_set(name))

    def add_behavior(self, behavior: BehaviorTrainer) -> None:
        self_play, yardstick = behavior.settings.self_play, behavior.settings.evaluation
        if yardstick and yardstick.opponents:
            self._named[behavior.name] = NamedOpponents(yardstick.opponents, "evaluation")
        elif self_play:
            self._named[behavior.name] = NamedOpponents(self_play.opponents, "self_play")
            self._ladders[behavior.name] = ladder = Ladder(self_play.initial_elo)
            behavior.checkpoint_state.register("Ladder", ladder)

    def seat_opponents(self) -> None:
        """Load the fixed opponents for the teams so far."""
        load_opponents(self._named, self._run.teams, self._run)

    def sides(self, behavior: BehaviorTrainer) -> list[int]:
        """Give the teams that a behavior plays as in turn, or none if all teams play at once."""
        if behavior.name not in self._named or len(self._run.team_numbers) < 2:
            return []
        return [team.number for team in self._run.teams if team.behavior == behavior.name]

    def least_episodes(self, behavior: BehaviorTrainer) -> int:
        """Give how many episodes each side must come to, for a score."""
        return _LEAST_GAMES if self.sides(behavior) else measuring.LEAST_EPISODES

    def measure(
        self, behavior: BehaviorTrainer, candidate: Candidate, decisions: float
    ) -> Candidate | None:
        """Score a candidate in matches of at most `decisions`. Give None if those are too few."""
        self._warn_of_idle_opponents(behavior)
        models = {x.name: x.export(x.snapshot.weights) for x in self._run.behaviors.values()}
        models[behavior.name] = behavior.export(candidate.snapshot.weights, candidate.style)
        sides: list[int | None] = [*self.sides(behavior)] or [None]
        with self._run.collector.timers[MEASURING]:
            played = [self._play(behavior, x, models, int(decisions / len(sides))) for x in sides]
        if min(len(x.episodes) for x in played) < self.least_episodes(behavior):
            return None
        earned = behavior.episodes.score(EpisodeTable.joined([x.episodes for x in played]))
        candidate = replace(candidate, jitter=played[0].jitter)
        if not self.sides(behavior):
            return replace(candidate, score=earned)

        results = _from_every_side([x.results for x in played])
        if not (score := self._against_opponents(behavior, results)):
            return None
        if ladder := self._ladders.get(behavior.name):
            model = models[behavior.name]
            ladder.freeze_if_due(behavior.name, candidate.snapshot.step, model, score.value)
        counts = {k: [int((x == y).sum()) for y in (1, 0, -1)] for k, x in results.items()}
        return replace(candidate, score=score, mean_return=earned, results=counts)

    def _against_opponents(self, behavior: BehaviorTrainer, results: Results) -> Score | None:
        """Score results by the ladder's rating, or else by the points against the named ones."""
        points = {name: points_for(x) for name, x in results.items()}
        if ladder := self._ladders.get(behavior.name):
            return ladder.rate(points) if RANDOM.name in points else None
        if named := [x for name, x in points.items() if name in self._named[behavior.name]]:
            # A few wins, or losses, are no proof that it would go on so.
            return Score.of(np.concatenate(named), "points", similar=_WIN_AND_LOSS)
        return None

    def _play(
        self, behavior: BehaviorTrainer, side: int | None, models: dict[str, bytes], decisions: int
    ) -> _Side:
        own = [
            x for x in self._run.teams if x.behavior == behavior.name and side in (None, x.number)
        ]
        rivals = [team for team in self._run.teams if side not in (None, team.number)]
        pools = {team: self._pool(behavior, team.behavior) for team in rivals}
        lineup = {team: [Player(team.behavior, models[team.behavior])] for team in self._run.teams}
        lineup |= {team: list(pool.values()) for team, pool in pools.items()}
        yardstick = behavior.settings.evaluation
        plan = MatchPlan(
            lineup=lineup,
            teams=own + rivals[:1],
            episodes=_MOST_EPISODES,
            decisions=decisions,
            seed=int(self._rng.integers(2**31)),
            parameters=constants(yardstick.parameters) if yardstick else {},
        )
        match = self._run.play(plan)
        self.spent[behavior.name] += match.decisions
        if match.favours_short:
            return _Side(EpisodeTable(), {})
        episodes = EpisodeTable.joined([match.episodes.get(x, EpisodeTable()) for x in own])
        jitter = match.jitters.get(own[0])
        if not rivals:
            return _Side(episodes, {}, jitter)
        # Only the rival's episodes tell which of the pool has played them.
        theirs = match.episodes.get(rivals[0], EpisodeTable())
        names = enumerate(pools[rivals[0]])
        results = {name: -theirs.results[theirs.players == index] for index, name in names}
        return _Side(episodes, results, jitter)

    def _pool(self, behavior: BehaviorTrainer, rival: str) -> dict[str, Player]:
        pool = {RANDOM.name: RANDOM} | self._named[behavior.name].players(rival)
        if behavior.name in self._ladders and rival in self._ladders:
            pool |= self._ladders[rival].frozen_players(rival)
        return pool

    def _warn_of_idle_opponents(self, behavior: BehaviorTrainer) -> None:
        """Name a yardstick's opponents that fit no rival. Self-play warns of its own."""
        if behavior.name in self._named and behavior.name not in self._ladders:
            for model in sorted(set(self._named[behavior.name].unused) - self._warned):
                self._warned.add(model)
                fault = f"`evaluation` names {model}, which fits no rival team of `{behavior.name}`"
                logger.warning("%s, and so does not play.", fault)


def _from_every_side(sides: list[Results]) -> Results:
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
