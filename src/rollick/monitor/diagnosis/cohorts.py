"""The episodes that rules compare, and how each one ended."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rollick.core.episodes.table import STANDS_OUT
from rollick.core.steps import Array, Flags
from rollick.monitor.diagnosis.evidence import FIRST_EPISODES, LENGTH, Episodes, Evidence

_EARLY_SHARE, _RECENT_SHARE, _LEAST_EPISODES = 0.2, 0.2, 10
_MOSTLY = 0.75


class Cohorts(NamedTuple):
    """The present lesson's episodes in the order of their start, as far as all have ended.

    Attributes:
        early: The first ones, which show what comes of playing with little skill.
        recent: The latest ones. There are none until they are well apart from the early ones.
        time_limit: The length at which episodes run out of time, or infinity.
    """

    every: Episodes
    early: Episodes
    recent: Episodes
    time_limit: float

    @property
    def latest(self) -> Episodes:
        """The later half of the recent episodes, or more if that would be too few."""
        return self.recent[-max(_LEAST_EPISODES, len(self.recent) // 2) :]

    def timed_out(self, episodes: Episodes) -> Flags:
        """Say which episodes ran out of time. One that is paid for lasting has rather won."""
        has_won = episodes.last_rewards > STANDS_OUT * np.maximum(0, episodes.highest_rewards)
        return (episodes.interrupted > 0) | ((episodes.lengths >= self.time_limit) & ~has_won)

    def paid(self, episodes: Episodes) -> Flags:
        """Say which episodes came to an ending that pays, as a goal does."""
        ordinary = STANDS_OUT * np.maximum(0, episodes.step_rewards)
        return ~self.timed_out(episodes) & (episodes.last_rewards > ordinary)

    def punished(self, episodes: Episodes) -> Flags:
        """Say which episodes came to an ending that costs more than a step, as a crash may."""
        ordinary = np.where(episodes.lengths > 1, episodes.step_rewards, step_reward(self.every))
        is_worse = episodes.last_rewards < STANDS_OUT * np.minimum(0, ordinary)
        return ~self.timed_out(episodes) & is_worse


@lru_cache(4)  # Most rules ask for them.
def cohorts(evidence: Evidence) -> Cohorts:
    """Divide the settled episodes of the present lesson into early and recent ones."""
    every = evidence.episodes[is_settled(evidence)]
    every = every[every.lessons == evidence.episodes.lessons.max(initial=0)]
    if len(every) < 3 * _LEAST_EPISODES:
        return Cohorts(every, every, every[:0], time_limit(every))
    first, last = every.began[0], every.began[-1]
    age = (every.began - first) / max(1, last - first)
    early = every[: np.clip((age <= _EARLY_SHARE).sum(), _LEAST_EPISODES, FIRST_EPISODES // 2)]
    recent = every[-max(_LEAST_EPISODES, int((age >= 1 - _RECENT_SHARE).sum())) :]
    return Cohorts(every, early, recent[recent.began > early.began[-1]], time_limit(every))


def is_settled(evidence: Evidence) -> Flags:
    """Say which episodes began before every one that is still open.

    The latest of the others are the short ones, which in most games are the lucky or the clumsy.
    A few agents that are stuck, and hold few of the steps, are not waited for.
    """
    began, lengths = evidence.episodes.began, evidence.curve(LENGTH)
    until = np.inf if evidence.open_since is None else evidence.open_since
    if lengths.values @ lengths.counts > _MOSTLY * evidence.steps:
        until = max(until, _MOSTLY * began.max(initial=0))
    return began < until


def time_limit(episodes: Episodes) -> float:
    """Find the limit of a game that ends its episodes by its own timer, and so calls none cut.

    Such a game has many episodes of the greatest length, give or take a step.
    """
    if not len(episodes):
        return np.inf
    longest = episodes.lengths.max()
    limit = longest - 1 if longest > 20 else longest
    at_limit = (episodes.lengths >= limit).sum()
    is_pile = at_limit >= 5 and at_limit >= 3 * (abs(episodes.lengths - limit + 1.5) < 1).sum()
    return float(limit) if is_pile and longest > 1 else np.inf


def step_reward(episodes: Episodes) -> float:
    """Give the mean reward of a step that ends no episode."""
    steps = (episodes.lengths - 1).sum()
    return float((episodes.returns - episodes.last_rewards).sum() / max(1, steps))


def has_flat_time_penalty(episodes: Episodes) -> Flags:
    """Say in which episodes every step before the last cost the same."""
    usual = episodes.step_rewards
    return (
        (usual < 0)
        & (episodes.lengths > 1)
        & np.isclose(episodes.highest_rewards, usual, rtol=1e-3, atol=0)
    )


def has_risen(before: Array, after: Array) -> bool:
    """Say whether the mean of some samples has grown by more than chance would explain."""
    error = np.sqrt(before.var() / len(before) + after.var() / len(after))
    return bool(after.mean() - before.mean() > 2 * error)


def has_fallen(before: Flags, after: Flags) -> bool:
    """Say whether a share has at least halved, and by more than chance would explain."""
    pooled = np.r_[before, after].mean()
    error = np.sqrt(pooled * (1 - pooled) * (1 / len(before) + 1 / len(after)))
    return bool(after.mean() <= before.mean() / 2 and before.mean() - after.mean() > 2 * error)
