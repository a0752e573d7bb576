"""The record of a match: each team's episodes, and the game's statistics that belong to them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rollick.core.actor import Actor
from rollick.core.episode_tracker import EpisodeTracker
from rollick.core.episodes import LEFTOVER, EpisodeTable
from rollick.core.statistics import Series, Statistic
from rollick.core.steps import Actions, Array, Decisions, Flags, Ints, Step

ENDLESS_DECISIONS = 10_000
"""A game is taken to have no episodes once an agent has made so many, and none has ended."""


class ScoreSheet:
    """One team's players in a match, and its episodes.

    Attributes:
        seen_at: The step in which the team last reported.
    """

    def __init__(
        self, tracker: EpisodeTracker, actors: Sequence[Actor], is_known_endless: bool
    ) -> None:
        self.tracker, self.seen_at = tracker, 0
        self._actors, self._is_known_endless = actors, is_known_endless
        self._tables = [EpisodeTable()]

    @property
    def is_endless(self) -> bool:
        has_lasted = self._is_known_endless or self.tracker.longest >= ENDLESS_DECISIONS
        return bool(self.tracker.stretch) and has_lasted

    def add(self, step: Step, now: int, wanted: int) -> tuple[Flags, Flags]:
        """Take in a step. Say which of its endings and decisions are in scored episodes."""
        was_stretching, self.seen_at = self.tracker.stretch, now
        ending = self.tracker.numbers(step.endings.slots) if step.endings else np.zeros(0, int)
        self.tracker.add(step, now)
        deciding = self.tracker.numbers(step.decisions.slots) if step.decisions else ending[:0]
        if was_stretching and not self.tracker.stretch:
            self._tables = [EpisodeTable()]
        if len(table := self.tracker.take_ended()):
            self._tables.append(table)
        return is_among_first(ending, wanted), is_among_first(deciding, wanted)

    def act(self, decisions: Decisions) -> Actions:
        """Each of a pool is asked for every agent, since a heuristic answers no fewer."""
        first, *others = (actor(decisions) for actor in self._actors)
        if not others:
            return first
        players = self._players(self.tracker.numbers(decisions.slots))
        rows = np.arange(len(players))
        return Actions(*(np.stack(x)[players, rows] for x in zip(first, *others, strict=True)))

    def scored(self, wanted: int) -> int:
        """Count how many of the first so many episodes are over."""
        if self.tracker.stretch and not self.is_endless:
            return 0
        return min(wanted, self.tracker.begun) - int((self.tracker.open_numbers() < wanted).sum())

    def ended(self) -> EpisodeTable:
        self._tables = [table := EpisodeTable.joined(self._tables)]
        return replace(table, players=self._players(table.numbers))

    def _players(self, numbers: Ints) -> Ints:
        return numbers % len(self._actors)


def is_among_first(numbers: Ints, count: int) -> Flags:
    return np.asarray((numbers != LEFTOVER) & (numbers < count))


def add_statistics(
    series: dict[str, Series], measured: list[Statistic], reports: list[tuple[Flags, Flags]]
) -> None:
    """Add what the game has measured in one step, as far as it belongs to scored episodes.

    A game does not say whose a statistic is. It is taken to be from the agents that have ended in
    that step, or else from those that decide: one each if the numbers agree, or else in shares.
    """
    if not (measured and reports):
        return
    endings, decisions = (np.concatenate(flags) for flags in zip(*reports, strict=True))
    by_tag: dict[str, list[Statistic]] = defaultdict(list)
    for statistic in measured:
        by_tag[statistic.tag].append(statistic)
    for tag, parts in by_tag.items():
        samples: Array = np.concatenate([part.finite_samples for part in parts])
        authors = endings if len(endings) else decisions
        if len(samples) == len(authors):
            samples, weight = samples[authors], 1.0
        else:
            weight = float(authors.mean())
        if len(samples) and weight:
            series[tag].add(samples, parts[-1].aggregation, weight)
