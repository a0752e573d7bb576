"""When training stops for a match, and how many decisions that may take.

Matches give the score where that needs the user's yardstick or fixed opponents, which would change
the game for every agent. At the end of a run of `auto`, one also measures the final model.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from rollick.core.environment import GameClosed
from rollick.core.episodes.score import Score
from rollick.run.behavior import BehaviorTrainer
from rollick.run.events import (
    BehaviorAdded,
    EpisodesLogged,
    RunEnded,
    RunStopping,
    ScoreChanged,
    StepEnded,
    TeamAdded,
)
from rollick.run.run import Run
from rollick.run.score import measuring
from rollick.run.score.judge import Judge
from rollick.run.score.scoreboard import Candidate
from rollick.run.subscriber import Subscriber

_TAIL, _TAIL_WITH_LEFTOVERS = 1.5, 2.2
"""After a reset, the first episodes that count are over in about so many times the longest one."""


class Matches(Subscriber):
    """Scores each behavior's latest model by a match now and then, within a budget of steps."""

    transient_attributes = ("_judge", "_played_at", "_caution", "_due")

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._judge = Judge(run)
        self._has_ended_well = False
        self._played_at: dict[str, int] = {}
        self._caution: dict[str, float] = {}
        """Multiplies a behavior's expected cost. It doubles when a match runs out of decisions."""
        self._due: list[str] = []
        if not run.settings.checkpoint_settings.inference:
            self._judge.check_yardsticks()
            self.subscribe(BehaviorAdded, self._add_behavior)
            self.subscribe(TeamAdded, lambda event: self._judge.seat_opponents())
            self.subscribe(EpisodesLogged, self._note_if_due)
            self.subscribe(StepEnded, self._play_those_due)
            self.subscribe(RunStopping, self._note_ending)
            self.subscribe(RunEnded, self._measure_final_models)

    def _add_behavior(self, event: BehaviorAdded) -> None:
        behavior = self.run.behaviors[event.behavior]
        self._played_at[behavior.name] = behavior.step
        self._caution[behavior.name] = 1
        self._judge.add_behavior(behavior)

    def _note_if_due(self, event: EpisodesLogged) -> None:
        behavior = self.run.behaviors[name := event.behavior]
        board = behavior.scoreboard
        if board.method != "matches" or not behavior.is_training or name in self._due:
            return
        episodes = self._affordable(behavior, self._allowance(behavior, measuring.MATCH_SHARE))
        since = behavior.step - max(self._played_at[name], board.start)
        if measuring.is_due(episodes, since, behavior.step - board.start):
            self._due.append(name)

    def _play_those_due(self, event: StepEnded) -> None:
        while self._due:
            behavior = self.run.behaviors[name := self._due.pop(0)]
            if behavior.is_finished:
                continue
            self._played_at[name] = behavior.step
            allowance = self._allowance(behavior, measuring.MATCH_SHARE)
            board, latest = behavior.scoreboard, _latest_model(behavior)
            if board.best.candidate:  # It is what a model without noise is held against.
                style = behavior.style_to_try(self._affordable(behavior, allowance))
                latest = replace(latest, style=style)
            if measured := self._judge.measure(behavior, latest, allowance):
                self._caution[name] = max(1, self._caution[name] / 2**0.5)
                if board.keeps_style(measured):
                    board.add_measured(measured)
                    self.run.events.publish(ScoreChanged(name))
            else:
                self._caution[name] *= 2

    def _note_ending(self, event: RunStopping) -> None:
        self._has_ended_well = event.between_steps and not self.run.stop.requested

    def _measure_final_models(self, event: RunEnded) -> None:
        """Play the run's last matches. Everything is saved by now, so they may be given up."""
        if not self._has_ended_well:
            return
        with suppress(GameClosed, KeyboardInterrupt):
            for behavior in self.run.behaviors.values():
                if behavior.scoreboard.method != "training":
                    self._measure_final_model(behavior)

    def _measure_final_model(self, behavior: BehaviorTrainer) -> None:
        """Measure a behavior's final model, and offer it to the scoreboard.

        A close leader plays again too, if there are steps for both: it may have led by luck.
        """
        board, allowance = behavior.scoreboard, self._allowance(behavior, measuring.MOST_SHARE)
        if not self._affordable(behavior, allowance):
            return
        leader = board.best.candidate
        if leader and 2 * self._affordable(behavior, allowance / 2) < leader.score.episodes:
            leader = None  # So few episodes would tell less than those that it has played.
        if leader:
            allowance /= 2
        if not (final := self._judge.measure(behavior, _latest_model(behavior), allowance)):
            return
        board.withdraw_latest()
        # One from before a resume has its score from a game that may have been changed since.
        if leader and (final.score.overlaps(leader.score) or leader.is_inherited):
            board.reconsider(self._judge.measure(behavior, leader, allowance) or leader)
        board.add_measured(final)
        self.run.events.publish(ScoreChanged(behavior.name))

    def _allowance(self, behavior: BehaviorTrainer, share: float) -> float:
        """Give the decisions that a behavior may spend on matches now, of a `share` of its play."""
        played = self.run.time / len(self.run.behaviors)
        if behavior.scoreboard.method == "trials":
            played = behavior.decisions
        return share * played - self._judge.spent[behavior.name] - behavior.decisions_in_trials

    def _affordable(self, behavior: BehaviorTrainer, allowance: float) -> float:
        """Expect how many episodes each side of a match would score, or 0 for too few."""
        log, sides = behavior.episodes, max(1, len(self._judge.sides(behavior)))
        if not len(latest := log.settled[-200:]):
            return 0
        longest = np.quantile(np.concatenate([latest.durations, log.open.durations]), 0.95)
        tail = _TAIL_WITH_LEFTOVERS if self.run.collector.has_leftovers else _TAIL
        spare = allowance / sides / self._caution[behavior.name] - tail * longest
        episodes = max(1, len(log.open)) * (1 + spare / max(1, latest.durations.mean()))
        is_enough = spare >= 0 and episodes >= self._judge.least_episodes(behavior)
        return float(episodes) if is_enough else 0


def _latest_model(behavior: BehaviorTrainer) -> Candidate:
    """Give a behavior's latest snapshot, as a candidate that is yet to be scored."""
    board = behavior.scoreboard
    return Candidate(
        behavior.snapshot,
        Score(0, 0, 0, 0),
        in_training=board.latest_in_training.value if board.latest_in_training else None,
        arrivals=board.latest_arrivals,
        style=behavior.style,
    )
