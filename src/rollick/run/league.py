"""Self-play: which team learns, whom it meets, and how it fares."""

import logging
from collections import Counter
from collections.abc import Container, Mapping
from typing import Any

import numpy as np

from rollick.core.statistics import Statistic
from rollick.core.steps import Team
from rollick.run.collect.collector import Collector
from rollick.run.opponents import OpponentPool, Player, rating_change
from rollick.run.scorecard import Episodes
from rollick.run.summaries import ELO

logger = logging.getLogger(__name__)

OUTCOMES = {1: "Wins", 0: "Draws", -1: "Losses"}
RESULTS_BEFORE_DOUBT = 300
_LONGEST_SILENCE = 100_000
"""Opponents' steps, beyond `team_change`, after which the learning team is taken to be gone."""


class League:
    """All teams whose behaviors have `self_play`. Those of one team id learn at a time."""

    kept = ("_rng", "_teams", "_opponents", "_swapped_at", "_last_heard_at")

    def __init__(self, collector: Collector, seed: list[int], saved: Mapping[str, Any]) -> None:
        self.pools: dict[str, OpponentPool] = {}
        self._collector, self._rng = collector, np.random.default_rng(seed)
        self._teams: list[Team] = []
        self._opponents: dict[Team, Player] = {}
        self._learning: int | None = saved.get("learning")
        self._turn_steps = Counter[str](saved.get("turn_steps"))
        self._outcomes = Counter[int](saved.get("outcomes"))
        self._swapped_at: Counter[str] = Counter()
        self._last_heard_at = 0
        self._doubts: set[str] = set()

    def join(self, team: Team) -> None:
        self._teams.append(team)
        if self._learning is None:
            self._learning = team.number
        self._seat(team)

    def take_seats(self) -> None:
        """After its attributes have been restored, with copies in place of the pools' players."""
        for team in self._teams:
            if copy := self._opponents.get(team):
                self._opponents[team] = self.pools[team.behavior].original(copy)
            self._collector.set_opponent(team, copy.weights if copy else None)

    def record(self, name: str, step: int, steps: int, episodes: Episodes) -> list[Statistic]:
        """A batch of this many steps has brought the behavior to `step`."""
        pool = self.pools[name]
        self._turn_steps[name] += steps
        self._last_heard_at = self._collector.opponent_decisions.total()
        statistics = self._rate(name, episodes)
        pool.save_if_due(step)
        return statistics

    def advance(self, training: Container[str]) -> None:
        """`training` are the behaviors that have not yet reached `max_steps`."""
        if self._teams and self._turn_is_over(training) and self._change_team(training):
            return
        for name, pool in self.pools.items():
            played = self._collector.opponent_decisions[name]
            if played - self._swapped_at[name] > pool.settings.swap_steps:
                self._swapped_at[name] = played
                for team in self._teams:
                    if team.behavior == name:
                        self._seat(team)

    def doubt_teams(self) -> None:
        if len({team.number for team in self._teams}) == 1:
            self._doubt(
                "`self_play` is on, but all its agents are of one team, so there is no opponent. "
                "Give each side its own Team Id in Behavior Parameters."
            )

    def state(self) -> dict[str, Any]:
        counters = {"turn_steps": dict(self._turn_steps), "outcomes": dict(self._outcomes)}
        return {"learning": self._learning} | counters

    def _turn_is_over(self, training: Container[str]) -> bool:
        learners = [t.behavior for t in self._teams if t.number == self._learning]
        if learners and not any(name in training for name in learners):
            return True
        # Nor may a team that has left the game, or never comes, keep its turn for ever.
        silence = self._collector.opponent_decisions.total() - self._last_heard_at
        return any(
            max(self._turn_steps[name], silence - _LONGEST_SILENCE) > pool.settings.team_change
            for name, pool in self.pools.items()
        )

    def _change_team(self, training: Container[str]) -> bool:
        numbers = list(dict.fromkeys(team.number for team in self._teams))
        after = numbers.index(self._learning) + 1 if self._learning in numbers else 0
        eager = {t.number for t in self._teams if t.behavior in training} - {self._learning}
        following = [number for number in numbers[after:] + numbers[:after] if number in eager]
        if not following:
            return False
        self._learning, self._turn_steps = following[0], Counter()
        self._swapped_at = self._collector.opponent_decisions.copy()
        self._last_heard_at = self._swapped_at.total()
        logger.debug("Team %d learns now.", self._learning)
        self._collector.reset()
        for team in self._teams:
            self._seat(team)
        return True

    def _seat(self, team: Team) -> None:
        if team.number == self._learning:
            self._opponents.pop(team, None)
            self._collector.set_opponent(team, None)
        else:
            self._opponents[team] = self.pools[team.behavior].draw(self._rng)
            self._collector.set_opponent(team, self._opponents[team].weights)

    def _rate(self, name: str, episodes: Episodes) -> list[Statistic]:
        if not self._opponents:
            return []
        own, (team, other) = self.pools[name].latest, next(iter(self._opponents.items()))
        results = np.sign(episodes.last_rewards) * ~episodes.interrupted
        ratings = []
        for result in results[episodes.with_group & ~episodes.interrupted].astype(int).tolist():
            change = rating_change((result + 1) / 2, own.rating, other.rating)
            if other is not own:
                own.rating, other.rating = own.rating + change, other.rating - change
            ratings.append(own.rating)
            self._outcomes[result] += 1
        self._doubt_rewards()

        pool = self.pools[team.behavior]
        against = ["the Pool"] * (other is not pool.latest) + ["the First Snapshot"] * (
            other is pool.first
        )
        shares = [
            Statistic(f"Self-play/{title} against {whom}", results[episodes.with_group] == result)
            for whom in against
            for result, title in OUTCOMES.items()
        ]
        return [Statistic(ELO, ratings), *shares]

    def _doubt_rewards(self) -> None:
        if self._outcomes.total() > RESULTS_BEFORE_DOUBT and not (
            self._outcomes[1] and self._outcomes[-1]
        ):
            tally = ", ".join(
                f"{self._outcomes[x]} {title.lower()}" for x, title in OUTCOMES.items()
            )
            self._doubt(
                "ELO reads an episode's last reward: above 0 is a win, 0 a draw, and below 0 a "
                f"loss. So far that gives {tally}. Unless one side really is that much stronger, "
                "ELO means nothing here: end episodes with +1 for the winner and -1 for the loser.",
                "rewards",
            )

    def _doubt(self, message: str, topic: str = "teams") -> None:
        if topic not in self._doubts:
            self._doubts.add(topic)
            logger.warning("%s", message)
