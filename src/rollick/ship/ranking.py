"""Putting models in order, by playing until the order is clear."""

import filecmp
import itertools
import logging
import math
import statistics
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from rollick.config.values import seconds
from rollick.core.environment import GameClosed
from rollick.core.errors import GameError, ResultsError, UsageError
from rollick.evaluation.players import ActorSource, sources_for
from rollick.ship.evaluator import Evaluator, Lineup, ModelName, open_evaluator, parse_sources
from rollick.ship.ratings import Ratings, beats, cycles, elo_ratings, mean_ratings
from rollick.store.folder import RunFolder

logger = logging.getLogger(__name__)

FIRST_ROUND = 40
"""The episodes of each match in the first round. Each later round doubles the number so far."""

Match = tuple[int, ...]
"""The indices of two models that play each other, or of one that plays for a score."""


class Entrant(NamedTuple):
    """One line of the ranking. With several behaviors, it may have a file for each."""

    name: str
    sources: list[ActorSource]


def rank(
    *models: ModelName,
    checkpoints: bool = False,
    others: Sequence[ModelName] = (),
    episodes: int = 1000,
    time_limit: str | None = None,
    **flags: Any,
) -> list[dict[str, Any]]:
    """Order models as `rollick rank` does, and give what it prints with `--json`, best first.

    Args:
        checkpoints: A run's folder enters each of its checkpoints, and not its final model.
        others: Who plays the behaviors that are not ranked, as `Behavior=MODEL`.
        episodes: The most for each pair of models, or in a game of one team for each model.
        time_limit: Start no further match after so long, such as `10m`.
        flags: Any other flag of the command, with `_` for `-`.
    """
    entrants, fixed = _entrants(parse_sources(models), checkpoints), parse_sources(others)
    if len(entrants) < 2:
        raise UsageError("There must be two models to rank. For a run's own, add --checkpoints.")
    if episodes < 2:
        raise UsageError("--episodes must be at least 2.")
    try:
        limit = math.inf if time_limit is None else seconds(time_limit)
    except ValueError as error:
        raise UsageError(f"--time-limit {error}") from None
    paths = [source.path for x in entrants for source in x.sources if source.is_model]
    with open_evaluator(paths, **flags) as game:
        game.meet()
        tournament, deadline = Tournament(game, entrants, fixed), time.monotonic() + limit
        with suppress(GameClosed, KeyboardInterrupt):
            for _ in tournament.play(episodes):
                if tournament.has_results and time.monotonic() > deadline:
                    break
        if not tournament.has_results:
            raise GameError("The ranking was stopped before every model had played.")
        return tournament.table()


class Tournament:
    """A round robin if the models can meet each other, and else the same episodes for each."""

    def __init__(
        self, game: Evaluator, entrants: Sequence[Entrant], others: Sequence[ActorSource]
    ) -> None:
        self._game, self._names = game, [entrant.name for entrant in entrants]
        behaviors = game.behaviors
        self._ranked = [name for name in behaviors if not sources_for(name, behaviors, others)]
        if not self._ranked:
            raise UsageError("--with leaves no behavior to rank. Write it as `Behavior=MODEL`.")
        self._lineups = [self._lineup(entrant, others) for entrant in entrants]
        for lineup, team in itertools.product(self._lineups, game.specs):
            if not callable(player := lineup(team)):
                game.actor(player, team)  # A model that does not fit fails before any match.
        sides = {team.number for team in game.specs if team.behavior in self._ranked}
        self._in_pairs = game.measure == "wins" and len(sides) > 1
        matches = itertools.combinations(range(len(entrants)), 1 + self._in_pairs)
        self._scores: dict[Match, list[float]] = {match: [] for match in matches}

    @property
    def has_results(self) -> bool:
        return all(self._scores.values())

    def play(self, most: int) -> Iterator[None]:
        """Play the matches whose outcome is open, up to `most` episodes. Yield after each."""
        matches, total = list(self._scores), 0
        while matches and total < most:
            count = min(max(total, FIRST_ROUND), most - total)
            logger.info("The order is open. Playing %d more episodes.", len(matches) * count)
            for match in matches:
                if not self._in_pairs:
                    self._game.restart(self._game.seed + total)
                own, other = self._lineups[match[0]], self._lineups[match[-1]]
                self._scores[match] += self._game.scores(own, other, self._ranked, count)
                yield
            matches, total = self._open_matches(), total + count

    def table(self) -> list[dict[str, Any]]:
        ratings, names, rows = self._ratings(), self._names, list[dict[str, Any]]()
        if self._game.measure == "wins" and {*itertools.chain(*self._scores.values())} == {0.5}:
            logger.warning("Every game was a draw. If the game has no winner, add `--by return`.")
        for index, following in itertools.zip_longest(ratings.order, ratings.order[1:]):
            own = {match: x for match, x in self._scores.items() if index in match}
            row = {
                "model": names[index],
                "rating": float(ratings.values[index]),
                "interval": list(ratings.interval(index)),
                "measure": "elo" if self._in_pairs else self._game.measure,
                "episodes": sum(map(len, own.values())),
                "above_next": following is not None and ratings.differ(index, following),
            }
            rows.append(row | (self._head_to_head(index) if self._in_pairs else {}))
        return rows

    @property
    def _points(self) -> dict[tuple[int, int], list[float]]:
        return {(match[0], match[-1]): points for match, points in self._scores.items()}

    def _head_to_head(self, index: int) -> dict[str, Any]:
        shares = {pair: statistics.fmean(points) for pair, points in self._points.items()}
        shares |= {(b, a): 1 - share for (a, b), share in shares.items()}
        own = (cycle for cycle in cycles(self._points) if index in cycle)
        return {
            "against": {self._names[b]: share for (a, b), share in shares.items() if a == index},
            "cycles": [[self._names[member] for member in cycle] for cycle in own],
        }

    def _lineup(self, entrant: Entrant, others: Sequence[ActorSource]) -> Lineup:
        game = self._game
        own, fixed = game.lineup(entrant.sources), game.lineup(others)
        return lambda x: (fixed if sources_for(x.behavior, game.behaviors, others) else own)(x)

    def _ratings(self) -> Ratings:
        if self._in_pairs:
            return elo_ratings(self._points, len(self._names))
        return mean_ratings(list(self._scores.values()))

    def _open_matches(self) -> list[Match]:
        ratings, pairs = self._ratings(), itertools.combinations(range(len(self._names)), 2)
        close = [pair for pair in pairs if not ratings.differ(*pair)]
        if not self._in_pairs:
            return [match for match in self._scores if any(match[0] in pair for pair in close)]

        def may_be_upset(a: int, b: int) -> bool:
            """The lower of the two leads in their own games, which may be part of a cycle."""
            points = self._scores[a, b]
            lower = points if ratings.values[a] < ratings.values[b] else [1 - x for x in points]
            return statistics.fmean(lower) > 0.5 and not beats(lower)

        return [match for match in self._scores if match in close or may_be_upset(*match)]


def _entrants(sources: Sequence[ActorSource], checkpoints: bool) -> list[Entrant]:
    entrants: dict[str, Entrant] = {}
    for source in sources:
        is_run = checkpoints and source.is_model and source.path.is_dir()
        for entrant in _checkpoints(source) if is_run else [Entrant(source.model, [source])]:
            entrants.setdefault(entrant.name, entrant)
    return list(entrants.values())


def _checkpoints(source: ActorSource) -> list[Entrant]:
    """With several behaviors, the newest of each play together, and then the second newest."""
    run = RunFolder(str(source.path.parent), source.path.name)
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
