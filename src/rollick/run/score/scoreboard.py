"""A behavior's one score: its course, and the model that has earned the best.

The stop, the best model, `stop_at_reward`, sweeps, the verdict and every view read it from here.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias

from torch import Tensor

from rollick.config.sections.behavior import BehaviorSettings
from rollick.core.episodes.score import Z_95, Measurement, Score
from rollick.core.jitter import Jitter
from rollick.core.state import Stateful
from rollick.core.style import PlayStyle
from rollick.nn.policy import Weights
from rollick.run.episodes import LEAST_EPISODES, Arrivals
from rollick.run.score.noise import NoiseTest

Method: TypeAlias = Literal["training", "trials", "matches"]
"""How a model gets its score.

training: The model is what plays in training, so that play is its score.
trials: It is an average of what plays, so it takes a few of training's episodes itself.
matches: Its score needs other parameters or opponents, so training stops while it plays.
"""

_MOST_MEASUREMENTS, _FAR_BEHIND = 400, 0.8
_CLEAR_GAIN = 0.05
"""A model that was never measured is shipped only for this part of the whole rise."""


def _method(settings: BehaviorSettings) -> Method:
    if settings.evaluation or settings.self_play:
        return "matches"
    return "trials" if settings.trainer_type == "auto" else "training"


class Snapshot(NamedTuple):
    """A learner's networks at one step, and the count of the run's decisions by then."""

    step: int
    time: int
    tensors: dict[str, Tensor]

    @property
    def weights(self) -> Weights:
        """The weights of the policy, which is what is exported."""
        own = {key: x for key, x in self.tensors.items() if key.startswith("policy.")}
        return {key.removeprefix("policy."): x.numpy() for key, x in own.items()}


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model that may be shipped.

    Attributes:
        is_measured: The score is its own. If not, it is that of the play just before it.
        in_training: The score of the training play around its step.
        mean_return: Where the score is no return, what it earned in the same games.
        results: Its wins, draws and losses against each fixed opponent.
        is_inherited: It was scored before the run was resumed.
        arrivals: How the training play around its step went, where that is its score's game.
        style: That in which it was measured. Without one, it is the behavior's present style.
        jitter: That of the play in which it was measured.
    """

    snapshot: Snapshot
    score: Score
    is_measured: bool = True
    in_training: float | None = None
    mean_return: Score | None = None
    results: dict[str, list[int]] = field(default_factory=dict)
    is_inherited: bool = False
    arrivals: Arrivals | None = None
    style: PlayStyle | None = None
    jitter: Jitter | None = None

    def outdoes(self, earlier: "Candidate") -> bool:
        """Whether it is the better model by its goals, whatever the two scores say."""
        is_later = self.snapshot.step > earlier.snapshot.step
        own, other = self.arrivals, earlier.arrivals
        # Its own play may differ from training's, and must then have done as well.
        is_alike = (
            self.in_training is None or self.score.value + self.score.error >= self.in_training
        )
        return bool(is_later and is_alike and own and other and own.outdo(other))

    @property
    def bar(self) -> float:
        """The score that training must beat, for a newer model to be shipped unmeasured."""
        if self.in_training is None:
            return self.score.value
        if self.score.episodes < LEAST_EPISODES:
            # A few long episodes go well or badly by luck, and the play around it tells as much.
            between = (self.score.value + self.in_training) / 2
            return min(between, max(self.score.low, self.in_training))
        return max(self.score.value, self.in_training)


class Leader(Stateful):
    """The best of the candidates so far, guarded against the luck of many tries.

    The highest of many scores is mostly the luckiest. So a later model, which has learnt more,
    takes the lead unless it falls short of the leader, or of what any has surely reached. And the
    leader's interval grows with the number that were too close to tell apart.
    """

    state_attributes = ("candidate", "_own_margin", "_floor", "_close_tries")

    def __init__(self) -> None:
        self.candidate: Candidate | None = None
        self._own_margin, self._floor, self._close_tries = 0.0, -math.inf, 1

    def offer(self, challenger: Candidate) -> None:
        score, leader = challenger.score, self.candidate
        if leader and challenger.outdoes(leader):
            leader, self._floor = None, -math.inf
        if not leader or score.low > leader.score.value + self._own_margin:
            self._close_tries = 1
        elif score.high >= leader.score.low:
            self._close_tries += 1
        # One standard error, but more for a leader with so few episodes that its error is a guess.
        luck = self._own_margin / Z_95
        if not leader or score.value >= max(self._floor, leader.score.value - luck):
            leader, self._own_margin = challenger, score.margin
        self._floor = max(self._floor, score.low)
        widening = math.sqrt(Z_95**2 + 2 * math.log(self._close_tries)) - Z_95
        margin = self._own_margin + widening * leader.score.error
        if margin != leader.score.margin:
            leader = replace(leader, score=leader.score._replace(margin=margin))
        self.candidate = leader


class Scoreboard(Stateful):
    """A behavior's scores, and the models that may be shipped.

    Scores are compared only under the same conditions, so it starts afresh with each lesson.

    Attributes:
        conditions: A description of the lesson, the method and the yardstick that hold now.
        start: The step at which they began.
        training: The scores of training's play, over the whole run.
        measured: The scores of models that played by themselves, over the whole run.
        best: Among the models whose own score is known.
        noise: Which of its noise a model can do without.
        nominee: Under `trials`, the best by training's play since the last trial began.
        on_trial: The nominee before it, while its own score is being measured.
        latest_arrivals: Under `trials`, how the latest play in training went.
        has_levelled_off: More steps would add little, under the present conditions.
    """

    def __init__(self, settings: BehaviorSettings, step: int) -> None:
        self.method = _method(settings)
        self.is_last_lesson = True
        self._self_play = settings.self_play
        self.training: list[Measurement] = []
        self.measured: list[Measurement] = []
        self.restart(step, "")

    def restart(self, step: int, conditions: str) -> None:
        """Drop all candidates, and compare only what is scored from this step on."""
        self.start, self.conditions = step, conditions
        self.best, self.nominee, self.noise = Leader(), Leader(), NoiseTest()
        self.on_trial: Candidate | None = None
        self.latest_arrivals: Arrivals | None = None
        self.has_levelled_off = False

    def forget(self) -> None:
        """Drop what was measured under the present conditions, as it has proved to be wrong."""
        self.training = [x for x in self.training if x.step < self.start]
        self.measured = [x for x in self.measured if x.step < self.start]
        self.restart(self.start, self.conditions)

    @property
    def history(self) -> list[Measurement]:
        """The scores over the whole run: by matches under that method, or else in training."""
        return self.measured if self.method == "matches" else self.training

    @property
    def curve(self) -> list[Measurement]:
        """The part of `history` that is under the present conditions."""
        return [x for x in self.history if x.step >= self.start]

    @property
    def first(self) -> Score | None:
        """The score of play without skill, as far as it is known. A first match comes too late."""
        if not (curve := self.curve):
            return None
        if curve[0].score.unit == "rating" and self._self_play:
            return Score(self._self_play.initial_elo, 0, 0, 1, "rating")
        in_training = [x for x in self.training if x.step >= self.start][:1]
        earliest = curve[:1] + [x for x in in_training if x.score.unit == curve[0].score.unit]
        return min((x.score for x in earliest), key=lambda score: score.value)

    @property
    def latest_in_training(self) -> Score | None:
        is_present = self.training and self.training[-1].step >= self.start
        return self.training[-1].score if is_present else None

    @property
    def shipped(self) -> Candidate | None:
        """The model to ship: the best measured, unless training shows a newer one far better."""
        best = self.best.candidate
        unmeasured = filter(None, (self.nominee.candidate, self.on_trial))
        nominee = max(unmeasured, key=lambda x: x.score.high, default=None)
        if not (best and nominee):
            return best or nominee
        lowest = min((x.score.value for x in self.curve), default=nominee.score.value)
        is_outgrown = nominee.score.low > best.bar + _CLEAR_GAIN * (nominee.score.value - lowest)
        return nominee if is_outgrown or nominee.outdoes(best) else best

    def add_training(self, measurement: Measurement) -> None:
        self.training = _bounded([*self.training, measurement])

    def nominate(self, snapshot: Snapshot, score: Score, arrivals: Arrivals) -> None:
        """Offer a snapshot as a candidate, with the score of the training play around it."""
        candidate = Candidate(snapshot, score, arrivals=arrivals)
        if self.method == "training":
            self.best.offer(candidate)
        elif self.method == "trials":
            self.latest_arrivals = arrivals
            self.nominee.offer(replace(candidate, is_measured=False, in_training=score.value))

    def inherit(self, candidate: Candidate) -> None:
        """Offer the model that was the best before the run was resumed."""
        is_nominee = self.method == "trials" and not candidate.is_measured
        leader = self.nominee if is_nominee else self.best
        leader.offer(candidate)

    def begin_trial(self) -> None:
        """Put the nominee on trial, and start to look for the next one."""
        self.on_trial, self.nominee = self.nominee.candidate, Leader()

    def end_trial(self, is_given_up: bool) -> None:
        """Take the model off trial. If that is given up and none is newer, nominate it again."""
        if is_given_up and self.on_trial and not self.nominee.candidate:
            self.nominee.offer(self.on_trial)
        self.on_trial = None

    def note_lesson(self, is_last: bool) -> None:
        self.is_last_lesson = is_last

    def note_plateau(self, has_levelled_off: bool) -> None:
        self.has_levelled_off = has_levelled_off

    def prefer_final(self, snapshot: Snapshot) -> None:
        """Replace the leader by the run's last model, if it led to the end but is much older.

        Episodes are scored only once they are over, so where they are long the scores lag.
        """
        leader = self.best if self.method == "training" else self.nominee
        held, latest = leader.candidate, self.latest_in_training
        if not (held and latest) or held.score.value != latest.value:
            return
        if held.snapshot.step - self.start < _FAR_BEHIND * (snapshot.step - self.start):
            leader.candidate = replace(held, snapshot=snapshot, is_measured=False)

    def reconsider(self, leader: Candidate) -> None:
        """Make this the best model, with a score from new episodes in place of its old one."""
        self.best = Leader()
        self.best.offer(leader)

    def withdraw_latest(self) -> None:
        """Drop the unmeasured candidates from the latest play, once the final model is measured."""
        latest = self.latest_in_training
        if latest and self.nominee.candidate and self.nominee.candidate.in_training == latest.value:
            self.nominee = Leader()
        if latest and self.on_trial and self.on_trial.score.low <= latest.high:
            self.on_trial = None

    @property
    def has_risen(self) -> bool:
        """Whether the latest score is surely above that of play without skill."""
        return bool((first := self.first) and self.curve[-1].score.low > first.high)

    def unmeasured_style(self, trained: PlayStyle) -> PlayStyle:
        """Give how a model plays that has only training's score: the latest, or the one to ship."""
        scores = (self.latest_in_training, self.shipped and self.shipped.score)
        return self.noise.proven(trained, max((x.value for x in scores if x), default=math.inf))

    def keeps_style(self, candidate: Candidate) -> bool:
        """Say whether a candidate has scored well enough without the noise that it lacked."""
        leader = self.best.candidate
        best, with_noise = leader.score.value if leader else -math.inf, candidate.in_training
        if self.method == "matches":  # A yardstick's scores cannot be held against training's.
            is_noisy = leader and not (leader.style and leader.style.lacks_noise)
            with_noise = best if is_noisy else -math.inf
        assert candidate.style
        assert with_noise is not None
        return self.noise.passes(candidate.style, candidate.score, with_noise, best)

    def add_measured(self, candidate: Candidate) -> None:
        if self.best.candidate and self.best.candidate.score.unit != candidate.score.unit:
            self.forget()  # A rival team has appeared late.
        # It may have been taken just before the conditions began, and still counts for them.
        step = max(self.start, candidate.snapshot.step)
        self.measured = _bounded([*self.measured, Measurement(step, candidate.score)])
        self.best.offer(candidate)

    def state_dict(self) -> dict[str, Any]:
        """Give the curves. The best model is left out, since it has a checkpoint of its own."""
        curves = {"training": self.training, "measured": self.measured}
        rows = {name: [(x.step, *x.score) for x in curve] for name, curve in curves.items()}
        noise = {"noise": self.noise.state_dict()}
        return {"conditions": self.conditions, "start": self.start, **rows, **noise}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.conditions, self.start = state["conditions"], state["start"]
        self.noise.load_state_dict(state.get("noise", {}))
        self.training, self.measured = (
            [Measurement(step, Score(*score)) for step, *score in state[name]]
            for name in ("training", "measured")
        )


def _bounded(curve: list[Measurement]) -> list[Measurement]:
    """Thin the older half out, if the curve has grown long."""
    half = len(curve) // 2
    return curve[:half:2] + curve[half:] if len(curve) > _MOST_MEASUREMENTS else curve
