"""One team's episodes, counted without a bias towards short ones."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias, get_args

import numpy as np

from rollick.core.steps import Decisions, Endings, Reports, Step

MAX_LENGTH = 100_000
"""By default, an episode counts only as far as this many decisions."""

Ending: TypeAlias = Literal["reward", "penalty", "neutral", "time_limit", "max_length"]
"""The sign of the last reward if the game ended the episode, or else the limit that did."""
_RESULTS: dict[Ending, int] = {"reward": 1, "penalty": -1}


class Episode(NamedTuple):
    """A finished episode. For a group, `reward` is the mean of its members' returns."""

    reward: float
    group_reward: float
    length: int
    ending: Ending

    @property
    def result(self) -> int:
        """Is 1 for a win, -1 for a loss, and 0 for a draw."""
        return _RESULTS.get(self.ending, 0)


@dataclass
class _AgentStats:
    """One agent's part in an episode."""

    reward: float = 0
    group_reward: float = 0
    length: int = 0
    ending: Ending = "max_length"


@dataclass(eq=False)
class _OpenEpisode:
    """An agent's episode, or a group's, which holds all members who began before any ended."""

    group: int
    playing: dict[int, _AgentStats] = field(default_factory=dict)
    ended: list[_AgentStats] = field(default_factory=list)


@dataclass(frozen=True)
class Score:
    """A team's statistics over whole episodes. For a group, the return is its members' mean.

    Attributes:
        return_interval: The 95% confidence interval of `mean_return`.
        mean_length: In decisions.
        wins: Episodes whose last reward was above 0. One that was cut short is a draw.
        endings: How many episodes had each `Ending`.
    """

    episodes: int
    mean_return: float
    return_interval: tuple[float, float]
    mean_group_return: float
    group_return_interval: tuple[float, float]
    mean_length: float
    wins: int
    draws: int
    losses: int
    endings: dict[Ending, int]

    @classmethod
    def of(cls, episodes: Sequence[Episode]) -> "Score":
        returns, group_returns, lengths, endings = zip(*episodes, strict=True)
        results = [episode.result for episode in episodes]
        return cls(
            *(len(episodes), *mean_and_interval(returns), *mean_and_interval(group_returns)),
            mean_length=statistics.fmean(lengths),
            wins=results.count(1),
            draws=results.count(0),
            losses=results.count(-1),
            endings={ending: endings.count(ending) for ending in get_args(Ending)},
        )


class EpisodeCounter:
    """Scores the first episodes to begin, since the first to end would be the shortest."""

    def __init__(self, wanted: int, max_length: int) -> None:
        self._wanted, self._max_length = wanted, max_length
        self._by_slot: dict[int, _OpenEpisode] = {}
        self._newest_of_group: dict[int, _OpenEpisode] = {}
        self._open: set[_OpenEpisode] = set()
        self.finished: list[Episode] = []

    @property
    def is_complete(self) -> bool:
        return len(self.finished) == self._wanted

    def add(self, step: Step) -> None:
        decisions, endings = step.decisions, step.endings
        late = set(decisions.slots.tolist()) if decisions else set()
        if endings:
            self._end(endings, late, is_late=False)
        if decisions:
            self._decide(decisions)
        if endings:
            self._end(endings, late, is_late=True)

    def _decide(self, decisions: Decisions) -> None:
        slots, groups, first = decisions.slots.tolist(), decisions.group.tolist(), decisions.first
        for row, slot in enumerate(slots):
            if first[row]:
                self._begin(slot, groups[row])
            if slot in self._by_slot:
                play = self._by_slot[slot].playing[slot]
                if not first[row]:  # No action earned the reward of a first decision.
                    _add_rewards(play, decisions, row)
                if play.length == self._max_length:
                    self._leave(slot)
                play.length += 1

    def _begin(self, slot: int, group: int) -> None:
        if abandoned := self._by_slot.get(slot):
            self._open.remove(abandoned)
            for other in abandoned.playing:
                del self._by_slot[other]
        episode = self._newest_of_group.get(group)
        if episode not in self._open or episode.ended or not group:
            if len(self._open) + len(self.finished) == self._wanted:
                return
            episode = self._newest_of_group[group] = _OpenEpisode(group)
            self._open.add(episode)
        episode.playing[slot], self._by_slot[slot] = _AgentStats(), episode

    def _end(self, endings: Endings, late: set[int], is_late: bool) -> None:
        for row, slot in enumerate(endings.slots.tolist()):
            if slot in self._by_slot and (slot in late) == is_late:
                play = self._by_slot[slot].playing[slot]
                play.ending = _ending(_add_rewards(play, endings, row), endings.interrupted[row])
                self._leave(slot)

    def _leave(self, slot: int) -> None:
        episode = self._by_slot.pop(slot)
        episode.ended.append(episode.playing.pop(slot))
        if not episode.playing:
            self._open.remove(episode)
            plays, last = episode.ended, episode.ended[-1]
            reward, length = statistics.fmean(x.reward for x in plays), max(x.length for x in plays)
            self.finished.append(Episode(reward, last.group_reward, length, last.ending))


def _ending(last_reward: float, interrupted: bool) -> Ending:
    if interrupted:
        return "time_limit"
    return "reward" if last_reward > 0 else "penalty" if last_reward < 0 else "neutral"


def _add_rewards(play: _AgentStats, reports: Reports, row: int) -> float:
    reward, group_reward = float(reports.reward[row]), float(reports.group_reward[row])
    play.reward, play.group_reward = play.reward + reward, play.group_reward + group_reward
    return reward + group_reward


def mean_and_interval(samples: Sequence[float]) -> tuple[float, tuple[float, float]]:
    """Give the mean, and its 95% confidence interval."""
    mean, count = statistics.fmean(samples), len(samples)
    deviation = float(np.std(samples, ddof=1)) if count > 1 else 0
    margin = deviation and _student(count - 1) * deviation / math.sqrt(count)
    return mean, (mean - margin, mean + margin)


def _student(freedom: int) -> float:
    """The 97.5th percentile of Student's t. Past the table, Fisher's series is within 0.3%."""
    table = (12.706, 4.303, 3.182, 2.776)
    return (
        table[freedom - 1] if freedom <= len(table) else 1.96 + 2.372 / freedom + 2.823 / freedom**2
    )
