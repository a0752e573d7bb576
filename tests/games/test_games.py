import numpy as np
import onnxruntime
import pytest
from helpers import SHARED, needs_shared

from rollick.core.parameters import Sampler
from rollick.core.steps import Actions, Team
from rollick.games.ball import Ball
from rollick.games.basic import Basic
from rollick.games.environment import GameEnvironment


def returns(game, policy, decisions, parameters=None):
    environment, totals, finished = GameEnvironment(game), np.zeros(2 * game.areas), []
    environment.set_parameters(parameters or {})
    environment.reset()
    for _ in range(decisions + 1):
        step = environment.receive()[Team(game.name)]
        totals[step.decisions.slots] += step.decisions.reward
        if step.endings:
            finished += list(totals[step.endings.slots] + step.endings.reward)
            totals[step.endings.slots] = 0
        environment.send({Team(game.name): policy(step.decisions.observations[0])})
    return np.array(finished)


def always(choice):
    return lambda seen: Actions(np.zeros((len(seen), 2)), np.full((len(seen), 1), choice))


@pytest.mark.parametrize(("choice", "score"), [(1, 0.07), (2, 0.93)])
def test_basic_pays_for_each_goal(choice, score):
    assert returns(Basic(2, 0), always(choice), 7)[0] == pytest.approx(score)


def test_a_ball_left_alone_falls_unless_there_is_no_gravity():
    assert returns(Ball(8, 0), always(0), 1000).mean() < 5
    weightless = returns(Ball(8, 0), always(0), 1000, {"gravity": Sampler("constant", (0,))})
    np.testing.assert_allclose(weightless, [100] * 8)


@needs_shared
def test_unitys_own_model_plays_3dball():
    session = onnxruntime.InferenceSession(SHARED / "unity/models/3DBall.onnx")

    def policy(seen):
        return Actions(*session.run(["continuous_actions"], {"obs_0": seen}), None)

    assert returns(Ball(32, 0), policy, 1000).mean() > 90
