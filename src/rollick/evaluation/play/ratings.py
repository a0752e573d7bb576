"""Ratings with their errors, from scores or from games between pairs."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rollick.core.episodes.score import Z_95, Score
from rollick.core.steps import Floats

MEAN_RATING, ELO_PER_NAT = 1200, 400 / math.log(10)
CLEAR = 2.6
"""A difference of so many standard errors is real. It is over 2, as there are many looks."""
_NEWTON_STEPS, _PRECISION = 50, 1e-9


class Ratings(NamedTuple):
    """The ratings of n models, and their covariance (n, n)."""

    scores: Sequence[Score]
    covariance: Floats

    @property
    def order(self) -> list[int]:
        """The models' indices, best first."""
        return sorted(range(len(self.scores)), key=lambda index: -self.scores[index].value)

    def lead(self, a: int, b: int) -> float:
        return self.scores[a].value - self.scores[b].value

    def differ(self, a: int, b: int) -> bool:
        variance = self.covariance[a, a] + self.covariance[b, b] - 2 * self.covariance[a, b]
        return abs(self.lead(a, b)) > CLEAR * math.sqrt(max(0, variance))


def mean_ratings(scores: Sequence[Score]) -> Ratings:
    """Rate each model by its own score."""
    return Ratings(scores, np.diag([score.error**2 for score in scores]))


def elo_ratings(points: Mapping[tuple[int, int], Sequence[float]], count: int) -> Ratings:
    """Fit the model of Bradley and Terry (1952), on Elo's scale. Games must link all the models.

    Args:
        points: For pairs of models, the first one's points in each of their games.
    """
    won = np.zeros((count, count))
    for (a, b), own in points.items():
        # Each pair is given one drawn game, so that one who wins them all has a finite rating.
        won[a, b] += sum(own) + 0.5
        won[b, a] += len(own) - sum(own) + 0.5
    games, strengths = won + won.T, np.zeros(count)
    for _ in range(_NEWTON_STEPS):
        expected = _expected_points(strengths[:, None] - strengths)
        information = games * expected * expected.T
        # Only differences matter, so the pseudo-inverse keeps the strengths' mean at 0.
        covariance = np.linalg.pinv(np.diag(information.sum(1)) - information, 1e-10)
        step = covariance @ (won - games * expected).sum(1)
        strengths += step / max(1, abs(step).max())
        if abs(step).max() < _PRECISION:
            break
    covariance = ELO_PER_NAT**2 * covariance
    errors = np.sqrt(covariance.diagonal())
    played = (games - (games > 0)).sum(1)
    scores = list(map(_rating, MEAN_RATING + ELO_PER_NAT * strengths, errors, played))
    return Ratings(scores, covariance)


def performance_rating(games: Sequence[tuple[Floats, float]]) -> Score:
    """Give the rating that would be expected to win as many points in all.

    Args:
        games: For each opponent, the points (games,) won against it, and its rating.
    """
    opponents = np.concatenate([np.full(len(own), rating) for own, rating in games])
    # One drawn game against the strongest keeps the rating finite.
    points = np.append(np.concatenate([own for own, _ in games]), 0.5)
    rivals = np.append(opponents, opponents.max()) / ELO_PER_NAT
    strength = float(rivals.mean())
    for _ in range(_NEWTON_STEPS):
        expected = _expected_points(strength - rivals)
        information = float(expected @ (1 - expected))
        strength += float(np.clip((points - expected).sum() / information, -1, 1))
    return _rating(ELO_PER_NAT * strength, ELO_PER_NAT / math.sqrt(information), len(opponents))


def beats(points: Sequence[float]) -> bool:
    """Whether these points show, beyond chance, that their model wins more than it loses."""
    wins, losses = points.count(1), points.count(0)
    return wins - losses > CLEAR * math.sqrt(wins + losses)


def cycles(points: Mapping[tuple[int, int], Sequence[float]]) -> list[tuple[int, int, int]]:
    """Find each (a, b, c) in which a beats b, b beats c, and c beats a."""
    beaten: dict[int, set[int]] = {model: set() for pair in points for model in pair}
    for (a, b), own in points.items():
        if beats(own):
            beaten[a].add(b)
        elif beats([1 - x for x in own]):
            beaten[b].add(a)
    return sorted(
        (a, b, c)
        for a in beaten
        for b in beaten[a]
        for c in beaten[b]
        if a < min(b, c) and a in beaten[c]
    )


def _rating(value: float, error: float, games: float) -> Score:
    return Score(float(value), float(error), Z_95 * float(error), int(games), "rating")


def _expected_points(lead: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-lead)))
