"""How an agent's score stands beside those of other players of its game."""

from typing import NamedTuple

from rollick.core.episodes.score import Level, Score
from rollick.core.wording import listed, number
from rollick.monitor.diagnosis.evidence import Evidence

_PLAYERS = {
    "heuristic": "the game's heuristic",
    "recordings": "your recordings",
    "random": "random play",
}
_FAR_BEHIND = 0.75


class Lead(NamedTuple):
    """A player that is far ahead. The agent has `share` of its gain over play without skill."""

    player: str
    score: Score
    share: float


def beside_others(evidence: Evidence) -> str:
    """Give a sentence on what others score. A heuristic with no skill may be only a keyboard."""
    floor = _without_skill(evidence)
    shown = [
        f"{number(score.value)} for {player}"
        for name, player in _PLAYERS.items()
        if (score := evidence.yardsticks.get(name))
        if name == "random" or not floor or score.low > floor.value
    ]
    return f"That is against {listed(shown)}." if shown else ""


def beats_random_play(evidence: Evidence, level: Level) -> bool:
    """Say whether random play has been measured, and this level of the score is surely higher."""
    chance = evidence.yardsticks.get("random")
    return bool(chance and level.exceeds(Level(chance.value, chance.error, 0, 0)))


def far_ahead(evidence: Evidence) -> Lead | None:
    """Give the best other player, if the agent is surely far behind it."""
    own, floor = evidence.score, _without_skill(evidence)
    if not (own and floor and evidence.yardsticks):
        return None
    name, best = max(evidence.yardsticks.items(), key=lambda pair: pair[1].value)
    if best.low <= max(own.high, floor.high):
        return None
    gain = best.value - floor.value
    if own.high - floor.value >= _FAR_BEHIND * gain:
        return None
    return Lead(_PLAYERS.get(name, name), best, max(0, own.value - floor.value) / gain)


def _without_skill(evidence: Evidence) -> Score | None:
    first = None if evidence.may_have_begun_skilled else evidence.first_score
    return evidence.yardsticks.get("random", first)
