"""Whether a model needs its noise. That is for exploring, and a player sees it as jitter."""

from dataclasses import replace

from rollick.core.episodes.score import Score
from rollick.core.specs import ActionSpec
from rollick.core.state import Stateful
from rollick.core.style import PlayStyle

_EPISODES_FOR_CHOICES = 150
"""A model that fails in one episode of 50 gets through so many only once in 20 tries."""
_PATIENCE_GROWTH = 3


class _Backoff(Stateful):
    """Has what failed wait for ever more measurements, before it is tried again."""

    state_attributes = ("wait", "_patience")

    def __init__(self) -> None:
        self.wait, self._patience = 0, 1

    def note(self, has_failed: bool) -> None:
        self.wait = self._patience if has_failed else max(0, self.wait - 1)
        self._patience *= _PATIENCE_GROWTH if has_failed else 1


class NoiseTest(Stateful):
    """Says how the next model is to play when it is measured, and learns from its score.

    The likeliest continuous action is nearly always as good as a sampled one, so it stays unless it
    is surely worse. Likeliest choices can go round in a circle in a few episodes, and whether they
    do differs from one model to the next. So each model must prove its own, on many episodes.
    """

    state_attributes = ("_proven_up_to", "_continuous", "_choices")

    def __init__(self) -> None:
        self._continuous, self._choices = _Backoff(), _Backoff()
        self._proven_up_to: float | None = None
        """The most that the latest model without continuous noise may score, if it has passed."""

    def proven(self, style: PlayStyle, score: float) -> PlayStyle:
        """Give the style of a model that was not measured, and has earned `score` with its noise.

        That a weaker model could do without noise says nothing: a young gait may stall without it.
        """
        is_proven = self._proven_up_to is not None and score <= self._proven_up_to
        return replace(style, likeliest_continuous=is_proven)

    def to_try(self, style: PlayStyle, actions: ActionSpec, episodes: float) -> PlayStyle:
        has_passed = self._proven_up_to is not None
        if actions.continuous and not (has_passed or self._continuous.wait):
            return replace(style, likeliest_continuous=True)
        has_room = bool(actions.branches) and episodes >= _EPISODES_FOR_CHOICES
        for_choices = has_room and not self._choices.wait
        return replace(style, likeliest_continuous=has_passed, likeliest_choices=for_choices)

    def passes(self, tried: PlayStyle, score: Score, with_noise: float, best: float) -> bool:
        """Judge a score by that of play `with_noise`, and likeliest choices by the `best` too."""
        has_passed = True
        if tried.likeliest_choices:
            is_enough = score.episodes >= _EPISODES_FOR_CHOICES
            has_passed = is_enough and score.value >= max(with_noise, best)
        elif tried.likeliest_continuous:
            has_passed = score.high >= with_noise
        if tried.likeliest_continuous and has_passed:
            self._proven_up_to = score.high
        elif tried.likeliest_continuous and not tried.likeliest_choices:
            self._proven_up_to = None
        self._choices.note(not has_passed and tried.likeliest_choices)
        self._continuous.note(not has_passed and not tried.likeliest_choices)
        return has_passed
