"""Shipping the likeliest action where that is measured to be no worse."""

import pytest
from flawed import Case, Racer, train, variant

from rollick.core.episodes.score import Score
from rollick.core.specs import ActionSpec
from rollick.core.style import PlayStyle
from rollick.run.score.noise import NoiseTest
from rollick.sdk import Agent
from rollick.sdk.model import Model


class Shaker(Agent):
    """It sees nothing that changes, and is paid for any action unlike its last."""

    continuous, max_step = 1, 10

    def begin_episode(self):
        self.last = None

    def observe(self):
        return 1

    def act(self, action):
        now = float(action.continuous[0])
        self.add_reward(self.last is not None and abs(now - self.last) > 1e-3)
        self.last = now


@pytest.mark.parametrize(
    ("game", "is_likeliest"), [(variant(Racer, road=20), True), (Shaker, False)]
)
def test_noise_is_shipped_only_where_it_pays(game, is_likeliest):
    (path,) = train(Case(game, None, 5000), trainer="auto").glob("*.best.onnx")
    assert Model(path).style.likeliest_continuous == is_likeliest


def test_likeliest_choices_must_prove_themselves_and_are_tried_ever_more_seldom():
    test, actions, tried = NoiseTest(), ActionSpec(0, (3,)), []
    assert not test.to_try(PlayStyle(), actions, 100).likeliest_choices
    assert not test.to_try(PlayStyle(), ActionSpec(2), 200).likeliest_choices
    for _ in range(8):
        style = test.to_try(PlayStyle(), actions, 200)
        tried.append(style.likeliest_choices)
        is_kept = test.passes(style, Score(0.9, 0.1, 0.2, 200), with_noise=0.8, best=0.95)
        assert is_kept != style.likeliest_choices
    assert tried == [True, False, True, False, False, False, True, False]
    assert test.passes(PlayStyle(likeliest_choices=True), Score(1, 0.1, 0.2, 200), 0.8, 0.95)
    assert test.proven(PlayStyle(0.5), 0) == PlayStyle(0.5)


def test_a_weak_model_that_needs_no_noise_proves_nothing_of_a_stronger_one():
    test = NoiseTest()
    assert test.passes(test.to_try(PlayStyle(), ActionSpec(2), 20), Score(10, 1, 2, 20), 10, 0)
    assert test.proven(PlayStyle(), 11).likeliest_continuous
    assert not test.proven(PlayStyle(), 500).likeliest_continuous
    assert test.to_try(PlayStyle(), ActionSpec(2), 20).likeliest_continuous
