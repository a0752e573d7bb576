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
from rollick.play.actors import EnvRunner
from rollick.play.episodes import EpisodeCounter

logger = logging.getLogger(__name__)

_RESULTS = ("wins", "draws", "losses")


def evaluate(
    runner: EnvRunner, episodes: int, max_length: int, report: Callable[[int], None]
) -> dict[str, dict[str, Any]]:
    """Return each behavior's `Score` as a dict: its first team's, with all teams' in `teams`."""
    counters: dict[Team, EpisodeCounter] = defaultdict(lambda: EpisodeCounter(episodes, max_length))
    with suppress(GameClosed, KeyboardInterrupt):
        for steps in runner.play():
            for team, step in steps.items():
                counters[team].add(step)
            report(min((len(counter.finished) for counter in counters.values()), default=0))
            if counters and all(counter.is_complete for counter in counters.values()):
                break
    _warn(runner, counters)

    has_rivals, scores = len({team.number for team in counters}) > 1, dict[str, dict[str, Any]]()
    for team in sorted(team for team, counter in counters.items() if counter.finished):
        score = {
            k: x
            for k, x in asdict(counters[team].score()).items()
            if has_rivals or k not in _RESULTS
        }
        score["model"] = runner.sources[runner.assigned[team]].model
        scores.setdefault(team.behavior, score | {"teams": {}})["teams"][str(team.number)] = score
    if not scores:
        raise GameError("The game was stopped before any episode had ended.")
    return scores


def _warn(runner: EnvRunner, counters: dict[Team, EpisodeCounter]) -> None:
    if not all(counter.is_complete for counter in counters.values()):
        logger.warning("The game was stopped early, so these figures favour short episodes.")
    if cut_off := sum(counter.cut_off for counter in counters.values()):
        logger.warning("%d episodes did not end, and count as far as --max-length.", cut_off)
    for index, source in enumerate(runner.sources):
        if index not in runner.assigned.values():
            behaviors = ", ".join(sorted({f"`{team.behavior}`" for team in counters}))
            logger.warning("%s did not play. The game has only %s.", source.model, behaviors)
