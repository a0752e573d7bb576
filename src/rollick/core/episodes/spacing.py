"""Keeping a few of many things, spread out from early to late."""

from collections.abc import Sequence


def most_crowded(positions: Sequence[float]) -> int:
    """Give the index of the inner position whose removal leaves the smallest gap.

    The positions rise, and are at least three.
    """
    return min(range(1, len(positions) - 1), key=lambda x: positions[x + 1] - positions[x - 1])


def least_missed(steps: Sequence[int]) -> int:
    """Of the steps of two or more of a run's models, give the one to drop. It is never the last.

    Early models are kept closer together, since skill changes most then.
    """
    return most_crowded([0, *(step**0.5 for step in steps)]) - 1
