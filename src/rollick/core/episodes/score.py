"""The score: one number, with an interval, for how well a model plays."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from rollick.core.episodes.table import RATE_STEPS
from rollick.core.steps import Floats

Unit: TypeAlias = Literal["return", "rate", "points", "rating"]
UNITS: dict[Unit, str] = {
    "return": "reward for an episode",
    "rate": f"reward for {RATE_STEPS:,} steps",
    "points": "share of points against its yardstick",
    "rating": "rating against players that never change",
}

Z_95 = 1.96
GLITCH_RATIO, GLITCH_WITNESSES = 500, 20
"""A return is a glitch if it is so many times the largest of at least so many others. It must be
so many times 1 too, or a rare success would be one beside a small time penalty."""
_SURE = 3
"""A difference is taken to be real once it is this many times its standard error."""
_PRIOR_EPISODES = 4
"""What is known of the variance from other play weighs as much as this many episodes."""


class Score(NamedTuple):
    """An estimate of how well a model plays, from some of its episodes.

    Attributes:
        error: Its standard error.
        margin: Half of its 95% interval.
        episodes: How many it is from. With 0, it is only what play has earned so far.
    """

    value: float
    error: float
    margin: float
    episodes: int
    unit: Unit = "return"

    @property
    def low(self) -> float:
        return self.value - self.margin if self.episodes else -math.inf

    @property
    def high(self) -> float:
        return self.value + self.margin if self.episodes else math.inf

    @property
    def interval(self) -> tuple[float, float]:
        return self.low, self.high

    def overlaps(self, other: "Score") -> bool:
        return self.low <= other.high and other.low <= self.high

    @classmethod
    def of(
        cls,
        samples: Floats | Sequence[float],
        unit: Unit = "return",
        similar: Floats | None = None,
    ) -> "Score":
        """Estimate the mean of at least one sample, by Student's t.

        Args:
            similar: The returns of other play like this. Samples may be alike by mere luck, and
                the model that seems best is often the one whose rare failure did not come up.
        """
        values, count = np.asarray(samples, np.float64), len(samples)
        mean = float(values.mean())
        deviations = values - mean
        squares, freedom = float(deviations @ deviations), count - 1
        # Student's interval is too narrow for lopsided returns, as where few episodes fail. This
        # is the first term of Cornish and Fisher's correction.
        skew = abs(float((deviations**3).sum())) / squares if squares else 0
        allowance = (2 * Z_95**2 + 1) / 6 * skew / count
        if similar is not None:
            farthest = float(abs(similar - similar.mean()).max())
            squares += max(_PRIOR_EPISODES * float(similar.var()), farthest**2)
            freedom += _PRIOR_EPISODES
        if not (squares and freedom):
            return cls(mean, 0, 0, count, unit)
        error = math.sqrt(squares / freedom / count)
        return cls(mean, error, _student(freedom) * error + allowance, count, unit)

    def __str__(self) -> str:
        digits = 0 if self.unit == "rating" else 3
        doubt = f"+/- {self.margin:.{digits}f}" if self.episodes else "so far"
        return f"{self.value:.{digits}f} {doubt}"


class Measurement(NamedTuple):
    """The score of a run's model, or of its play, at one step."""

    step: int
    score: Score


class Level(NamedTuple):
    """A curve's mean from the step `start` to the step `end`, and the standard error of that."""

    mean: float
    error: float
    start: int
    end: int

    def exceeds(self, other: "Level", margin: float = 0) -> bool:
        """Whether it is higher than the other beyond doubt, and by more than `margin`."""
        return self.mean - other.mean > max(margin, _SURE * math.hypot(self.error, other.error))


def mean_level(levels: Sequence[Level]) -> Level:
    """Average independent levels, which are in the order of their steps."""
    mean = math.fsum(x.mean for x in levels) / len(levels)
    error = math.hypot(*(x.error for x in levels)) / len(levels)
    return Level(mean, error, levels[0].start, levels[-1].end)


def level(curve: Sequence[Measurement], start: float, end: float) -> Level:
    """Average the measurements between two steps or, if there is none, give the nearest."""
    within = [x for x in curve if start <= x.step <= end]
    within = within or [min(curve, key=lambda x: abs(x.step - (start + end) / 2))]
    return mean_level([Level(score.value, score.error, step, step) for step, score in within])


def glitch_limit(returns: Floats) -> float:
    """Give the size beyond which one of these returns is a fault of the game, and no skill."""
    if len(returns) <= GLITCH_WITNESSES:
        return math.inf
    return GLITCH_RATIO * max(1, float(np.partition(abs(returns), -2)[-2]))


def _student(freedom: int) -> float:
    """The 97.5th percentile of Student's t. Past the table, Fisher's series is within 0.3%."""
    table = (12.706, 4.303, 3.182, 2.776)
    if freedom <= len(table):
        return table[freedom - 1]
    return Z_95 + 2.372 / freedom + 2.823 / freedom**2
