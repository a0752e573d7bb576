"""The default ending: when the course of the score shows that more steps would add little.

A learning curve gains about as much from each doubling of its steps as from the one before, or
less. So a run whose later part has added little would add little if it were three times as long.
Steps count from the start of the lesson.
"""

import math
from collections.abc import Sequence

from rollick.core.episodes.score import Level, Measurement, level

LEAST_STEPS = 40_000
PATIENCE_WITHOUT_GAIN, PATIENCE_IF_PAID = 2_000_000, 200_000
"""With no rise at all, a game may yet pay. One that pays an agent from its start may be solved."""
_LITTLE, _DIP = 0.06, 0.1
"""A rise is little, and a fall is a dip, at these parts of the whole gain."""
_IF_SOLVED, _IF_STEADY, _AT_MOST = 0.7, 0.5, 0.35
"""The part of the run that the rest must have added little to."""
_LEAST_MEASUREMENTS = 4
_WINDOW, _STRIDE, _WINDOWS = 1.5, 0.9, 40


def has_risen(curve: Sequence[Measurement], baseline: float, baseline_error: float = 0) -> bool:
    """Whether a curve has clearly risen above the score of play without skill.

    An unlucky start is no rise, and nor is the tick by which a time penalty moves returns.
    """
    peak = _peak(curve, 1)
    least = (0.1 if peak.mean <= 0 else 0.01) * abs(baseline)
    return peak.mean - baseline > max(4 * peak.error, 3 * baseline_error, least)


def has_levelled_off(curve: Sequence[Measurement], baseline: float, ceiling: float) -> bool:
    """Say whether a curve that has risen has little more to give.

    Args:
        baseline: The score of play without skill.
        ceiling: The most that any episode has earned, where that tells what is left.
    """
    if len(curve) < _LEAST_MEASUREMENTS:
        return False
    peak, last = _peak(curve, 1), curve[-1].step
    gain = peak.mean - baseline
    if abs(ceiling - _peak(curve, _IF_SOLVED).mean) < _LITTLE * gain:
        return True
    # A rise that has only just begun is lost in a level that has been held for a while.
    if level(curve, last, last).exceeds(peak, _LITTLE * gain):
        return False
    # A dip is often followed by a higher peak, and noise may hide a rise. Both take longer.
    before, now = _peak(curve, _IF_STEADY), level(curve, last / _WINDOW, last)
    is_steady = peak.mean - now.mean < _DIP * gain
    if (
        is_steady
        and peak.mean - before.mean + math.hypot(peak.error, before.error) < _LITTLE * gain
    ):
        return True
    return peak.mean - _peak(curve, _AT_MOST).mean < _LITTLE * gain


def _peak(curve: Sequence[Measurement], share: float) -> Level:
    """Give the highest level that the curve has held for a while, in this first part of it."""
    limit = share * curve[-1].step
    part = [x for x in curve if x.step <= limit] or curve[:1]
    ends = (limit * _STRIDE**index for index in range(_WINDOWS))
    return max((level(part, end / _WINDOW, end) for end in ends), key=lambda x: x.mean)
