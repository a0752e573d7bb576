"""Ratings with their errors, from scores or from games between pairs."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rollick.core.steps import Floats

MEAN_RATING, ELO_PER_NAT = 1200, 400 / math.log(10)
CLEAR = 2.6
"""A difference of so many standard errors is real. It is over 2, as there are many looks."""
_NEWTON_STEPS = 50


class Ratings(NamedTuple):
    """The ratings (n,) of n models, and their covariance (n, n)."""

    values: Floats
    covariance: Floats

    @property
    def order(self) -> list[int]:
        """The models' indices, best first."""
        return sorted(range(len(self.values)), key=lambda index: -self.values[index])

    def interval(self, index: int) -> tuple[float, float]:
        value, margin = float(self.values[index]), 1.96 * math.sqrt(self.covariance[index, index])
        return value - margin, value + margin

    def differ(self, a: int, b: int) -> bool:
        variance = self.covariance[a, a] + self.covariance[b, b] - 2 * self.covariance[a, b]
        return bool(abs(self.values[a] - self.values[b]) > CLEAR * math.sqrt(max(0, variance)))


def standard_error(samples: Sequence[float]) -> float:
    return float(np.std(samples, ddof=1)) / math.sqrt(len(samples)) if len(samples) > 1 else 0


def mean_ratings(scores: Sequence[Sequence[float]]) -> Ratings:
    """Rate each model by the mean of its own scores."""
    means, errors = [np.mean(x) for x in scores], [standard_error(x) for x in scores]
    return Ratings(np.array(means), np.diag(np.square(errors)))


def elo_ratings(points: Mapping[tuple[int, int], Sequence[float]], count: int) -> Ratings:
    """Fit the model of Bradley and Terry (1952), on Elo's scale.

    Args:
        points: For pairs of models, the first one's points in each of their games.
    """
    # Each pair is given one drawn game, so that a model which wins them all has a finite rating.
    won = (1 - np.eye(count)) / 2
    for (a, b), own in points.items():
        won[a, b] += sum(own)
        won[b, a] += len(own) - sum(own)
    games, strengths = won + won.T, np.zeros(count)
    for _ in range(_NEWTON_STEPS):
        expected = 1 / (1 + np.exp(strengths - strengths[:, None]))
        information = games * expected * expected.T
        # Only differences matter, so the pseudo-inverse keeps the strengths' mean at 0.
        covariance = np.linalg.pinv(np.diag(information.sum(1)) - information, 1e-10)
        step = covariance @ (won - games * expected).sum(1)
        strengths += step / max(1, abs(step).max())
    return Ratings(MEAN_RATING + ELO_PER_NAT * strengths, ELO_PER_NAT**2 * covariance)


def beats(points: Sequence[float]) -> bool:
    """Whether these points show, beyond chance, that their model wins more than it loses."""
    wins, losses = points.count(1), points.count(0)
    return wins - losses > CLEAR * math.sqrt(wins + losses)


def cycles(points: Mapping[tuple[int, int], Sequence[float]]) -> list[tuple[int, int, int]]:
    """Find each (a, b, c) in which a beats b, b beats c, and c beats a."""
    wins = {pair for pair, own in points.items() if beats(own)}
    wins |= {(b, a) for (a, b), own in points.items() if beats([1 - x for x in own])}
    models = sorted({model for pair in wins for model in pair})
    return [
        (a, b, c)
        for a, b, c in itertools.permutations(models, 3)
        if a < min(b, c) and {(a, b), (b, c), (c, a)} <= wins
    ]
