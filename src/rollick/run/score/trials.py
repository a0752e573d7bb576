"""Trials, which score a model by letting it play a few of training's episodes.

`auto` needs them, since it exports an average that never plays otherwise.

A trial takes the next few episodes that begin, while all other agents play on as ever. So it needs
no reset, and costs the same with one agent as with thousands. Its steps are learnt from too, since
both of `auto`'s methods correct for the policy that played.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from rollick.core.episodes.table import EpisodeTable
from rollick.core.style import PlayStyle
from rollick.run.behavior import BehaviorTrainer
from rollick.run.events import EpisodesLogged, ScoreChanged, ScoresRestarted
from rollick.run.run import Run
from rollick.run.score import measuring
from rollick.run.score.ending import LEAST_STEPS
from rollick.run.score.scoreboard import Candidate
from rollick.run.subscriber import BehaviorSubscriber

_PATIENCE = 4
"""A trial is given up after this many times as long as it should take: episodes may be lost."""


@dataclass
class _Trial:
    """A trial in progress: its episodes so far, and as `cost` the decisions that it has made."""

    number: int
    wanted: int
    began: int
    style: PlayStyle
    ended: EpisodeTable = field(default_factory=EpisodeTable)
    cost: float = 0


class Trials(BehaviorSubscriber):
    """Scores the most promising model on a few of training's episodes, within a budget of steps."""

    transient_attributes = ("_trial", "_count", "_started_at")

    def __init__(self, run: Run, behavior: BehaviorTrainer) -> None:
        super().__init__(run, behavior)
        self._log, self._board = behavior.episodes, behavior.scoreboard
        self._trial: _Trial | None = None
        self._count, self._started_at = 0, behavior.step
        if behavior.is_training and self._board.method == "trials":
            self.subscribe(EpisodesLogged, self._advance)
            self.subscribe(ScoresRestarted, lambda event: self._end())

    def _advance(self, event: EpisodesLogged) -> None:
        if self._trial and self._board.on_trial:
            self._follow(self._trial, self._board.on_trial, event.episodes)
        if not self._trial and self.behavior.is_training and self._board.nominee.candidate:
            self._start_if_due(self._board.nominee.candidate)

    def _start_if_due(self, nominee: Candidate) -> None:
        behavior, step = self.behavior, self.behavior.step
        cost = self._episode_cost()
        share = measuring.trial_share(behavior.decisions, cost * len(self._log.open))
        episodes = int((share * behavior.decisions - behavior.decisions_in_trials) / cost)
        wanted = behavior.settings.stop_at_reward
        may_end_run = wanted is not None and nominee.score.low >= wanted
        since = step - max(self._started_at, self._board.start)
        if measuring.is_due(episodes, since, 0 if may_end_run else step - self._board.start):
            self._count, self._started_at = self._count + 1, step
            style = behavior.style_to_try(episodes)
            self._trial = _Trial(self._count, episodes, self.run.time, style)
            self._board.begin_trial()
            weights = nominee.snapshot.weights
            self.run.collector.start_trial(behavior.name, self._count, weights, style, episodes)

    def _episode_cost(self) -> float:
        """Expect the decisions of an episode. Where they are growing longer, the latest tell."""
        tables = (self._log.settled[-100:], self._log.settled[-8:], self._log.open)
        return float(max([1, *(x.decisions.mean() for x in tables if len(x))]))

    def _follow(self, trial: _Trial, candidate: Candidate, ended: EpisodeTable) -> None:
        trial.ended = EpisodeTable.joined([trial.ended, ended[ended.players == trial.number]])
        playing = self._log.open[self._log.open.players == trial.number]
        played = EpisodeTable.joined([trial.ended, playing])
        cost = float(played.decisions.sum())
        self.behavior.count_trial_decisions(cost - trial.cost)
        trial.cost = cost
        if len(played) >= trial.wanted and self._log.are_stuck(playing, trial.ended).all():
            self._score(replace(candidate, style=trial.style), self._log.without_glitch(played))
        elif self._is_over_budget() or self._is_lost(trial, played):
            self._end(is_given_up=True)

    def _score(self, candidate: Candidate, played: EpisodeTable) -> None:
        if not len(played):
            self._end()
            return
        score, jitter = self._log.score(played), self.run.collector.jitter(self.behavior.name)
        measured = replace(candidate, score=score, jitter=jitter, is_measured=True)
        is_kept = self._board.keeps_style(measured)
        self._end(is_given_up=not is_kept)
        if is_kept:
            self._board.add_measured(measured)
            self.run.events.publish(ScoreChanged(self.behavior.name))

    def _is_over_budget(self) -> bool:
        """Whether trials have cost too much. Early on, they may draw on steps still to come."""
        behavior = self.behavior
        length = max(behavior.decisions, min(behavior.settings.max_steps, LEAST_STEPS))
        return behavior.decisions_in_trials > measuring.MOST_SHARE * length

    def _is_lost(self, trial: _Trial, played: EpisodeTable) -> bool:
        tables = (self._log.settled[-1000:], self._log.open, played)
        longest = np.concatenate([x.durations for x in tables]).max(initial=1)
        rounds = 2 + trial.wanted / max(1, len(self._log.open))
        return bool(self.run.time - trial.began > _PATIENCE * rounds * longest)

    def _end(self, is_given_up: bool = False) -> None:
        if self._trial:
            self._trial = None
            self._board.end_trial(is_given_up)
            self.run.collector.start_trial(self.behavior.name, 0, {}, PlayStyle(), 0)
