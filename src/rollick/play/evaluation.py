"""How well models play a game."""

import logging
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from rollick.core.environment import GameClosed
from rollick.core.errors import GameError
from rollick.core.steps import Team
from rollick.play.pilots import Crew
from rollick.play.tally import Tally

logger = logging.getLogger(__name__)

_RESULTS = ("wins", "draws", "losses")


def evaluate(
    crew: Crew, episodes: int, max_length: int, report: Callable[[int], None]
) -> dict[str, dict[str, Any]]:
    """By behavior, the fields of `Score` for its first team, and under `teams` those of all."""
    tallies: dict[Team, Tally] = defaultdict(lambda: Tally(episodes, max_length))
    with suppress(GameClosed, KeyboardInterrupt):
        for steps in crew.play():
            for team, step in steps.items():
                tallies[team].add(step)
            report(min((len(tally.finished) for tally in tallies.values()), default=0))
            if tallies and all(tally.is_complete for tally in tallies.values()):
                break
    _warn(crew, tallies)

    has_rivals, scores = len({team.number for team in tallies}) > 1, dict[str, dict[str, Any]]()
    for team in sorted(team for team, tally in tallies.items() if tally.finished):
        score = {
            k: x
            for k, x in asdict(tallies[team].score()).items()
            if has_rivals or k not in _RESULTS
        }
        score["model"] = crew.entrants[crew.seated[team]].model
        scores.setdefault(team.behavior, score | {"teams": {}})["teams"][str(team.number)] = score
    if not scores:
        raise GameError("The game was stopped before any episode had ended.")
    return scores


def _warn(crew: Crew, tallies: dict[Team, Tally]) -> None:
    if not all(tally.is_complete for tally in tallies.values()):
        logger.warning("The game was stopped early, so these figures favour short episodes.")
    if cut_off := sum(tally.cut_off for tally in tallies.values()):
        logger.warning("%d episodes did not end, and count as far as --max-length.", cut_off)
    for index, entrant in enumerate(crew.entrants):
        if index not in crew.seated.values():
            behaviors = ", ".join(sorted({f"`{team.behavior}`" for team in tallies}))
            logger.warning("%s did not play. The game has only %s.", entrant.model, behaviors)
