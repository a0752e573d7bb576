"""Putting models in order, by playing until the order is clear."""

import filecmp
import itertools
import logging
import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from rollick.checkpoints.folder import RunFolder
from rollick.config import defaults
from rollick.core.environment import GameClosed
from rollick.core.episodes.score import Score
from rollick.core.errors import GameError, ResultsError, UsageError
from rollick.core.steps import Team
from rollick.evaluation.evaluator import (
    Evaluator,
    ModelName,
    TimeIsUp,
    open_for_comparing,
    parse_names,
    roster_of,
)
from rollick.evaluation.play.match import Lineup, MatchProgress, Specs, StopCause
from rollick.evaluation.play.players import Player, PlayerName
from rollick.evaluation.play.ratings import Ratings, beats, cycles, elo_ratings, mean_ratings
from rollick.evaluation.settings import seconds_allowed

logger = logging.getLogger(__name__)

FIRST_ROUND, FIRST_ROUND_IN_A_HURRY = 40, 4
"""The episodes of each match in the first round. Each later round doubles the number so far.

Under a time limit, there is a table sooner. No match is taken as settled before the first number.
"""

_FULL_MATCHES = 4
"""A rating rests on all of a model's games. So with more rivals than this, matches get shorter."""

Pairing = tuple[int, ...]
"""The indices of two models that play each other, or of one that plays for a score."""


class Entrant(NamedTuple):
    """One line of the ranking. With several behaviors, it may have a file for each."""

    name: str
    sources: list[PlayerName]


def rank(
    *models: ModelName,
    checkpoints: bool = False,
    others: Sequence[ModelName] = (),
    episodes: int = defaults.RANK_EPISODES,
    time_limit: str | None = None,
    **flags: Any,
) -> list[dict[str, Any]]:
    """Order models as `rollick rank` does, and give what it prints with `--json`, best first.

    Args:
        checkpoints: A run's folder enters each of its checkpoints, and not its final model.
        others: Who plays the behaviors that are not ranked, as `Behavior=MODEL`.
        episodes: The most for each pair of models, or in a game of one team for each model.
        time_limit: Give the table so far after this long, such as `10m`.
        flags: Any other flag of the command, with `_` for `-`.
    """
    entrants, fixed = _entrants(parse_names(models), checkpoints), parse_names(others)
    if len(entrants) < 2:
        raise UsageError("There must be two models to rank. For a run's own, add --checkpoints.")
    if episodes < 2:
        raise UsageError("--episodes must be at least 2.")
    limit = seconds_allowed(time_limit)
    named = [source for entrant in entrants for source in entrant.sources]
    with open_for_comparing(named, fixed, **flags) as game:
        tournament = Tournament(game, entrants, fixed)
        deadline = time.monotonic() + limit

        def is_time_up(progress: MatchProgress) -> bool:
            return time.monotonic() > deadline and tournament.has_table

        stopped_by: StopCause | None = None
        try:
            tournament.play(
                episodes, FIRST_ROUND_IN_A_HURRY if time_limit else FIRST_ROUND, is_time_up
            )
        except TimeIsUp:
            stopped_by = "limit"
        except KeyboardInterrupt:
            if not tournament.has_table:
                raise
            stopped_by = "interrupt"
        except GameClosed:
            stopped_by = "game"
        if not tournament.has_table:
            raise GameError("The game was stopped before two models had played.")
        return [row | {"stopped_by": stopped_by} for row in tournament.table()]


class Tournament:
    """The play that orders some models: a round robin, or else the same episodes for each.

    Neighbours in the list meet first. So at any time, those that have played are the first few,
    and games link them all.
    """

    def __init__(
        self, game: Evaluator, entrants: Sequence[Entrant], others: Sequence[PlayerName]
    ) -> None:
        self._game = game
        self._names = [entrant.name for entrant in entrants]
        self._others = roster_of(others)
        behaviors = game.behaviors
        self._ranked = [name for name in behaviors if not self._others.fitting(name, behaviors)]
        if not self._ranked:
            raise UsageError("--with leaves no behavior to rank. Write it as `Behavior=MODEL`.")
        self._lineups = list(map(self._lineup, entrants))
        sides = {team.number for team in game.specs if team.behavior in self._ranked}
        self._in_pairs = game.measure == "wins" and len(sides) > 1
        pairings = itertools.combinations(range(len(entrants)), 2 if self._in_pairs else 1)
        self._pairings = sorted(pairings, key=lambda pairing: pairing[-1] - pairing[0])
        self._scores: dict[Pairing, list[float]] = {}

    @property
    def has_table(self) -> bool:
        return self._played > 1

    def play(self, most: int, first: int, must_stop: Callable[[MatchProgress], bool]) -> None:
        """Play the matches whose outcome is open, for up to `most` episodes each."""
        game, pairings, total = self._game, self._pairings, 0
        if self._in_pairs:
            most = min(most, max(FIRST_ROUND, _FULL_MATCHES * most // (len(self._names) - 1)))
        game.find_unit()
        while pairings and total < most:
            count = min(max(total, first), most - total)
            logger.info("The order is open. Playing %d more episodes.", len(pairings) * count)
            for pairing in pairings:
                if not self._in_pairs:
                    game.restart(game.seed + total)
                own, other = self._lineups[pairing[0]], self._lineups[pairing[-1]]
                scores = game.scores(own, other, self._ranked, count, must_stop)
                self._scores.setdefault(pairing, []).extend(scores)
            total += count
            if total >= FIRST_ROUND:
                pairings = self._open_pairings()

    def table(self) -> list[dict[str, Any]]:
        """Give a row for each model that has played, best first."""
        ratings, names = self._ratings(), self._names
        rows = []
        if self._game.measure == "wins" and {*itertools.chain(*self._scores.values())} == {0.5}:
            logger.warning("Every game was a draw. If the game has no winner, add `--by return`.")
        if waiting := len(names) - self._played:
            logger.warning("The last %d models have not played, and are not listed.", waiting)
        head_to_head = self._head_to_head() if self._in_pairs else {}
        for index, following in itertools.zip_longest(ratings.order, ratings.order[1:]):
            own = [scores for pairing, scores in self._scores.items() if index in pairing]
            row = {
                "model": names[index],
                "rating": ratings.scores[index].value,
                "interval": list(ratings.scores[index].interval),
                "measure": "elo" if self._in_pairs else self._game.measure,
                "episodes": sum(map(len, own)),
                "above_next": following is not None and self._is_clear(ratings, index, following),
            }
            rows.append(row | head_to_head.get(index, {}))
        return rows

    @property
    def _played(self) -> int:
        return max((pairing[-1] + 1 for pairing in self._scores), default=0)

    @property
    def _points(self) -> dict[tuple[int, int], list[float]]:
        return {(pairing[0], pairing[-1]): points for pairing, points in self._scores.items()}

    def _head_to_head(self) -> dict[int, dict[str, Any]]:
        names = self._names
        found: dict[int, dict[str, Any]] = {
            index: {"against": {}, "cycles": []} for index in range(self._played)
        }
        for (a, b), points in self._points.items():
            share = statistics.fmean(points)
            found[a]["against"][names[b]], found[b]["against"][names[a]] = share, 1 - share
        for cycle in cycles(self._points):
            for index in cycle:
                found[index]["cycles"].append([names[member] for member in cycle])
        return found

    def _is_clear(self, ratings: Ratings, a: int, b: int) -> bool:
        """Whether two models surely differ. A few episodes may all be alike by mere luck."""
        fewest = min(len(x) for pairing, x in self._scores.items() if {a, b} & {*pairing})
        return ratings.differ(a, b) and (self._in_pairs or fewest > 2 * FIRST_ROUND_IN_A_HURRY)

    def _lineup(self, entrant: Entrant) -> Lineup:
        own, game = roster_of(entrant.sources), self._game

        def lineup(team: Team, specs: Specs) -> Player:
            return (own if team.behavior in self._ranked else self._others)(team, specs)

        for team in game.specs:  # A model that does not fit fails before any match.
            game.actor(lineup(team, game.specs), team)
        return lineup

    def _ratings(self) -> Ratings:
        if self._in_pairs:
            return elo_ratings(self._points, self._played)
        return mean_ratings(list(map(Score.of, self._scores.values())))

    def _open_pairings(self) -> list[Pairing]:
        ratings, pairs = self._ratings(), itertools.combinations(range(len(self._names)), 2)
        close = {pair for pair in pairs if not ratings.differ(*pair)}
        if not self._in_pairs:
            return [(index,) for index in sorted(set(itertools.chain(*close)))]

        def may_be_upset(a: int, b: int) -> bool:
            """Whether the lower of two leads in their own games, as it might in a cycle."""
            points = self._scores[a, b]
            lower = points if ratings.lead(a, b) < 0 else [1 - x for x in points]
            return statistics.fmean(lower) > 0.5 and not beats(lower)

        return [pairing for pairing in self._scores if pairing in close or may_be_upset(*pairing)]


def _entrants(sources: Sequence[PlayerName], checkpoints: bool) -> list[Entrant]:
    entrants: dict[str, Entrant] = {}
    for source in sources:
        is_run = checkpoints and source.is_model and source.path.is_dir()
        for entrant in _checkpoints(source) if is_run else [Entrant(source.model, [source])]:
            entrants.setdefault(entrant.name, entrant)
    return list(entrants.values())


def _checkpoints(source: PlayerName) -> list[Entrant]:
    """Give an entrant for each checkpoint of a run.

    With several behaviors, the newest of each play together, and then the second newest.
    """
    run = RunFolder.at(source.path)
    folders = [run.path / name for name in run.saved_behaviors]
    if source.behavior:
        folders = [folder for folder in folders if folder == run.behavior(source.behavior)]
    if not folders:
        raise ResultsError(f"{source.path} is not the folder of a run with such a checkpoint.")
    series = []
    for newest, *older in map(run.checkpoints, folders):
        series.append(older if older and filecmp.cmp(newest, older[0], False) else [newest, *older])
    return [
        Entrant(" + ".join(map(str, files)), [source._replace(model=str(file)) for file in files])
        for files in zip(*series, strict=False)
    ]
