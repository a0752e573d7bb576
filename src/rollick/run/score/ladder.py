"""A rating against players that never change: chance, a few frozen models, and the user's own."""

import math
from collections.abc import Mapping

from rollick.core.episodes.score import Score
from rollick.core.episodes.spacing import least_missed
from rollick.core.state import Stateful
from rollick.core.steps import Floats
from rollick.evaluation.play.players import RANDOM, Player
from rollick.evaluation.play.ratings import performance_rating

FROZEN_MODELS, _GROWTH = 3, 1.5


class Ladder(Stateful):
    """The ratings of one behavior's fixed opponents. Each is rated once, and for good.

    Self-play's own ELO is no such measure, since it rises with any win over a recent self.
    """

    state_attributes = ("_ratings", "_frozen")

    def __init__(self, random_rating: float) -> None:
        self._ratings = {RANDOM.name: random_rating}
        self._frozen: dict[int, bytes] = {}

    def frozen_players(self, behavior: str) -> dict[str, Player]:
        """Give the behavior's own models from across the run, by their names."""
        models = {frozen_name(behavior, step): model for step, model in self._frozen.items()}
        return {name: Player(name, model) for name, model in models.items()}

    def rate(self, points: Mapping[str, Floats]) -> Score:
        """Rate a model by its points in each game against each opponent, of which one is rated.

        Self-play often goes round in circles: each model finds a line that beats the ones before
        it, and is no better against anyone else. So a model is only as strong as it shows against
        every opponent, and those whom it beats far more often than that are left out.
        """
        games = {k: (x, self._ratings[k]) for k, x in points.items() if k in self._ratings}
        shown = {name: performance_rating([games[name]]) for name in games}
        at_most = min(score.high for score in shown.values())
        score = performance_rating([games[name] for name in games if shown[name].low <= at_most])
        for name in points.keys() - games.keys():
            self._ratings[name] = performance_rating([(1 - points[name], score.value)]).value
        return score

    def freeze_if_due(self, behavior: str, step: int, model: bytes, rating: float) -> None:
        """Make a model an opponent, if the run has grown enough since the last one."""
        if step > _GROWTH * max(self._frozen, default=-math.inf):
            self._frozen[step] = model
            self._ratings[frozen_name(behavior, step)] = rating
        if len(steps := sorted(self._frozen)) > FROZEN_MODELS:
            del self._frozen[steps[least_missed(steps)]]


def frozen_name(behavior: str, step: int) -> str:
    return f"{behavior} at step {step:,}"
