"""Self-play: which team learns, whom it meets, and how it is rated."""

import logging
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from rollick.core.episodes.table import own_results
from rollick.core.statistics import Statistic
from rollick.core.steps import Ints, Team
from rollick.monitor.episode_stats import EndedEpisodes
from rollick.run.events import (
    BatchCollected,
    BehaviorAdded,
    RunEnded,
    StepEnded,
    TeamAdded,
    UpdateFinished,
)
from rollick.run.run import Run
from rollick.run.self_play.fixed_opponents import FixedOpponents, load_opponents
from rollick.run.self_play.opponents import ELO, OpponentPool, PolicyVersion, rating_change
from rollick.run.subscriber import Subscriber

logger = logging.getLogger(__name__)

OUTCOMES = {1: "Wins", 0: "Draws", -1: "Losses"}
_RESULTS_BEFORE_WARNING, _DECISIONS_BEFORE_WARNING = 300, 5000
_LONGEST_SILENCE = 100_000
"""After this many opponents' steps beyond `team_change`, the learning team is taken to be gone."""
_LEAST_WHOLE_GAMES = 10


@dataclass
class Spell:
    """A spell of play against a fixed opponent. Only games that it has played whole count.

    Attributes:
        behavior: The learning behavior whose opponent it is.
        since: That behavior's count of decisions when the spell began.
        inherited: How many games have ended that another opponent had begun.
    """

    behavior: str
    opponent: str
    since: int
    inherited: int = 0
    whole: int = 0

    @property
    def has_enough_games(self) -> bool:
        return self.whole >= max(self.inherited, _LEAST_WHOLE_GAMES)


class SelfPlay(Subscriber):
    """Has the teams with `self_play` learn in turns, by team id, and seats their opponents."""

    state_attributes = ("_learning", "_turn_steps", "_outcomes")
    transient_attributes = ("_rng", "_opponents", "_spell", "_swapped_at", "_last_heard_at")

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._collector = run.collector
        self._rng = np.random.default_rng(run.settings.env_settings.seed)
        self._pools: dict[str, OpponentPool] = {}
        self._fixed: dict[str, FixedOpponents] = {}
        self._spell: Spell | None = None
        self._teams: list[Team] = []
        self._opponents: dict[Team, PolicyVersion] = {}
        self._learning: int | None = None
        self._turn_steps, self._swapped_at = Counter[str](), Counter[str]()
        self._outcomes = Counter[int]()
        self._last_heard_at = 0
        self._warnings: set[str] = set()
        self.subscribe(BehaviorAdded, self._add_behavior)
        self.subscribe(TeamAdded, self._add_team)
        self.subscribe(UpdateFinished, self._update_latest)
        self.subscribe(BatchCollected, self._record)
        self.subscribe(StepEnded, self._advance)
        self.subscribe(RunEnded, lambda event: self._warn_of_teams())

    def _add_behavior(self, event: BehaviorAdded) -> None:
        behavior = self.run.behaviors[event.behavior]
        if behavior.is_training and (settings := behavior.settings.self_play):
            pool = OpponentPool(settings, behavior.result.weights, behavior.step)
            behavior.checkpoint_state.register("OpponentPool", pool)
            self._pools[behavior.name] = pool
            if settings.opponents:
                self._fixed[behavior.name] = fixed = FixedOpponents(settings)
                behavior.checkpoint_state.register("FixedOpponents", fixed)

    def _add_team(self, event: TeamAdded) -> None:
        if event.team.behavior in self._pools:
            self._teams.append(event.team)
            if self._learning is None:
                self._learning = event.team.number
            load_opponents(self._fixed, self._teams, self.run)
            self._assign(event.team)

    def _update_latest(self, event: UpdateFinished) -> None:
        if pool := self._pools.get(event.behavior):
            pool.latest.weights = event.weights

    def _record(self, event: BatchCollected) -> None:
        if pool := self._pools.get(event.behavior):
            behavior = self.run.behaviors[event.behavior]
            self._turn_steps[event.behavior] += event.batch.steps
            self._last_heard_at = self._collector.opponent_decisions.total()
            if self._spell:
                behavior.record(self._score_spell(self._spell, event))
            elif self._opponents:
                behavior.record(self._rate(pool.latest, event.episodes))
            pool.save_if_due(behavior.step)
            if self._collector.decisions[event.behavior] > _DECISIONS_BEFORE_WARNING:
                self._warn_of_teams()

    def _advance(self, event: StepEnded) -> None:
        if self._teams and self._turn_is_over() and self._change_team():
            return
        for name, pool in self._pools.items():
            played = self._collector.opponent_decisions[name] - self._swapped_at[name]
            may_swap = not self._spell or self._spell.has_enough_games
            if may_swap and played > pool.settings.swap_steps:
                self._swap([name])

    def _swap(self, behaviors: Collection[str]) -> None:
        """Draw new opponents for these behaviors, or for all if a fixed one comes or goes."""
        played = self._collector.opponent_decisions
        before, self._spell = self._spell, None
        learners = [team.behavior for team in self._teams if team.number == self._learning]
        if name := next((name for name in learners if name in self._fixed), None):
            self._fixed[name].count(played.total() - self._swapped_at.total(), bool(before))
            if opponent := self._fixed[name].draw(self._rng):
                self._spell = Spell(name, opponent, self._collector.decisions[name])
        if name or before:
            behaviors = self._pools
        for name in behaviors:
            self._swapped_at[name] = played[name]
        for team in self._teams:
            if team.behavior in behaviors:
                self._assign(team)

    def _is_training(self, team: Team) -> bool:
        return self.run.behaviors[team.behavior].is_training

    def _turn_is_over(self) -> bool:
        learners = [team for team in self._teams if team.number == self._learning]
        if learners and not any(map(self._is_training, learners)):
            return True
        # Nor may a team that has left the game, or never comes, keep its turn for ever.
        silence = self._collector.opponent_decisions.total() - self._last_heard_at
        return any(
            max(self._turn_steps[name], silence - _LONGEST_SILENCE) > pool.settings.team_change
            for name, pool in self._pools.items()
        )

    def _change_team(self) -> bool:
        numbers = list(dict.fromkeys(team.number for team in self._teams))
        after = numbers.index(self._learning) + 1 if self._learning in numbers else 0
        waiting = {team.number for team in self._teams if self._is_training(team)}
        following = [
            x for x in numbers[after:] + numbers[:after] if x in waiting - {self._learning}
        ]
        if not following:
            return False
        self._learning, self._turn_steps = following[0], Counter()
        self._last_heard_at = self._collector.opponent_decisions.total()
        logger.debug("Team %d learns now.", self._learning)
        self._collector.reset()
        self._swap(self._pools)
        return True

    def _assign(self, team: Team) -> None:
        """Let a team learn if it is its turn, and otherwise choose who plays it."""
        self._opponents.pop(team, None)
        spell = self._spell
        fixed = self._fixed[spell.behavior].players(team.behavior) if spell else {}
        if team.number == self._learning:
            self._collector.set_opponent(team, None)
        elif spell and spell.opponent in fixed:
            self._collector.set_opponent(team, fixed[spell.opponent])
        else:
            self._opponents[team] = self._pools[team.behavior].draw(self._rng)
            self._collector.set_opponent(team, self._opponents[team].weights)

    def _score_spell(self, spell: Spell, event: BatchCollected) -> list[Statistic]:
        if event.behavior != spell.behavior:
            return []
        games = event.episodes.with_group
        results = _results(event.episodes)[games & (event.episodes.began > spell.since)]
        spell.whole += len(results)
        spell.inherited += int(games.sum()) - len(results)
        self._fixed[spell.behavior].record(spell.opponent, results)
        return _shares(spell.opponent, results)

    def _rate(self, own: PolicyVersion, episodes: EndedEpisodes) -> list[Statistic]:
        team, drawn = next(iter(self._opponents.items()))
        pool = self._pools[team.behavior]
        other = pool.original(drawn)
        # ELO is ML-Agents' figure, in which any last reward counts.
        results, ratings = np.sign(episodes.last_rewards).astype(int), []
        for result in results[episodes.with_group & ~episodes.interrupted].tolist():
            change = rating_change((result + 1) / 2, own.rating, other.rating)
            if other is not own:
                own.rating, other.rating = own.rating + change, other.rating - change
            ratings.append(own.rating)
            self._outcomes[result] += 1
        self._warn_of_one_sided_rewards()

        statistics = [Statistic(ELO, ratings)]
        games = _results(episodes)[episodes.with_group]
        if other is not pool.latest:
            statistics += _shares("the Pool", games)
        if other is pool.first:
            statistics += _shares("the First Snapshot", games)
        return statistics

    def _warn_of_teams(self) -> None:
        if len({team.number for team in self._teams}) == 1:
            self._warn_once(
                "teams",
                "`self_play` is on, but all its agents are of one team, so there is no opponent. "
                "Give each side its own Team Id in Behavior Parameters.",
            )
            return
        for name, fixed in self._fixed.items():
            for model in fixed.unused:
                self._warn_once(
                    model,
                    f"The opponent {model} does not play, since it is for none of the rivals of "
                    f"`{name}`. List it as `Behavior={model}`, with the behavior that it plays.",
                )

    def _warn_of_one_sided_rewards(self) -> None:
        outcomes = self._outcomes
        if outcomes.total() > _RESULTS_BEFORE_WARNING and not (outcomes[1] and outcomes[-1]):
            counts = ", ".join(f"{outcomes[x]} {title.lower()}" for x, title in OUTCOMES.items())
            self._warn_once(
                "rewards",
                "ELO reads an episode's last reward: above 0 is a win, 0 a draw, and below 0 a "
                f"loss. So far that gives {counts}. Unless one side really is that much stronger, "
                "ELO means nothing here: end episodes with +1 for the winner and -1 for the loser.",
            )

    def _warn_once(self, topic: str, message: str) -> None:
        if topic not in self._warnings:
            self._warnings.add(topic)
            logger.warning("%s", message)


def _results(episodes: EndedEpisodes) -> Ints:
    """Give 1 for a win, -1 for a loss, and 0 for a draw or an episode that was cut short."""
    totals = episodes.returns + episodes.group_returns
    results = own_results(totals, episodes.lengths, episodes.last_rewards)
    return np.where(episodes.interrupted, 0, results)


def _shares(opponent: str, results: Ints) -> list[Statistic]:
    tags = {result: f"Self-play/{title} against {opponent}" for result, title in OUTCOMES.items()}
    return [Statistic(tag, results == result) for result, tag in tags.items()]
