"""One team's episodes, counted without a bias towards short ones."""

import math
import statistics
from dataclasses import dataclass, field

from rollick.core.steps import Decisions, Endings, Reports, Step


@dataclass
class _AgentStats:
    """One agent's part in an episode."""

    reward: float = 0
    group_reward: float = 0
    length: int = 0
    result: float = 0


@dataclass(eq=False)
class _Episode:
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


class EpisodeCounter:
    """Scores the first episodes to begin, since the first to end would be the shortest."""

    def __init__(self, wanted: int, max_length: int) -> None:
        self.cut_off = 0
        self._wanted, self._max_length = wanted, max_length
        self._by_slot: dict[int, _Episode] = {}
        self._newest_of_group: dict[int, _Episode] = {}
        self._open: set[_Episode] = set()
        self.finished: list[_Episode] = []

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

    def score(self) -> Score:
        episodes = [episode.ended for episode in self.finished]
        returns = [statistics.fmean(play.reward for play in plays) for plays in episodes]
        group_returns = [plays[-1].group_reward for plays in episodes]
        results = [plays[-1].result for plays in episodes]
        return Score(
            *(len(episodes), *_mean_and_interval(returns), *_mean_and_interval(group_returns)),
            mean_length=statistics.fmean(max(play.length for play in x) for x in episodes),
            wins=sum(result > 0 for result in results),
            draws=results.count(0),
            losses=sum(result < 0 for result in results),
        )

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
                    self.cut_off += 1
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
            episode = self._newest_of_group[group] = _Episode(group)
            self._open.add(episode)
        episode.playing[slot], self._by_slot[slot] = _AgentStats(), episode

    def _end(self, endings: Endings, late: set[int], is_late: bool) -> None:
        for row, slot in enumerate(endings.slots.tolist()):
            if slot in self._by_slot and (slot in late) == is_late:
                play = self._by_slot[slot].playing[slot]
                play.result = _add_rewards(play, endings, row) * (not endings.interrupted[row])
                self._leave(slot)

    def _leave(self, slot: int) -> None:
        episode = self._by_slot.pop(slot)
        episode.ended.append(episode.playing.pop(slot))
        if not episode.playing:
            self._open.remove(episode)
            self.finished.append(episode)


def _add_rewards(play: _AgentStats, reports: Reports, row: int) -> float:
    reward, group_reward = float(reports.reward[row]), float(reports.group_reward[row])
    play.reward, play.group_reward = play.reward + reward, play.group_reward + group_reward
    return reward + group_reward


def _mean_and_interval(samples: list[float]) -> tuple[float, tuple[float, float]]:
    mean, count = statistics.fmean(samples), len(samples)
    margin = _student(count - 1) * statistics.stdev(samples) / math.sqrt(count) if count > 1 else 0
    return mean, (mean - margin, mean + margin)


def _student(freedom: int) -> float:
    """The 97.5th percentile of Student's t. Past the table, Fisher's series is within 0.3%."""
    table = (12.706, 4.303, 3.182, 2.776)
    return (
        table[freedom - 1] if freedom <= len(table) else 1.96 + 2.372 / freedom + 2.823 / freedom**2
    )
