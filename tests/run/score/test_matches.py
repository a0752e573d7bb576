"""A yardstick of the user's own, and ratings between teams."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from arenas import chase, nim, win_rate
from helpers import quick, run, weights
from probes import Echo
from scripted import Scripted

import rollick
from rollick.config.load import load
from rollick.core.errors import ConfigError
from rollick.games.game import Outcome
from rollick.run.collect.local import LocalCollector

AUTO = {"trainer_type": "auto", "network_settings": {"hidden_units": 16}, "max_steps": 12_000}
UNSEEN = {"evaluation": {"parameters": {"unseen": 1}}}
SELF_PLAY = {"save_steps": 1000, "team_change": 3000, "swap_steps": 300}


class Levels(Echo):
    """Unseen levels pay 100 more. With `by_heart`, they also hide the bit."""

    by_heart, unseen_steps, steps = False, 0, 0

    def show(self, bit):
        return super().show(self.decoy if self.by_heart and self.is_unseen() else bit)

    def is_unseen(self):
        return self.parameter("unseen", 0, [0])[0]

    def act(self, actions):
        reward, ended, _ = super().act(actions)
        self.steps += self.areas
        self.unseen_steps += self.areas * self.is_unseen()
        return Outcome(reward + 100 * self.is_unseen() * (not self.by_heart), ended)


@pytest.mark.parametrize(("settings", "areas"), [(AUTO, 64), (quick(max_steps=4000), 1)])
def test_a_yardstick_is_the_score_and_is_never_trained_on(settings, areas, monkeypatch):
    def take_batch(*arguments, plain=LocalCollector.take_batch):
        rewards.append((batch := plain(*arguments)).rows.reward.max())
        return batch

    rewards, environment = [], Levels.environment(areas=areas)
    monkeypatch.setattr(LocalCollector, "take_batch", take_batch)
    progress = run(environment, settings | UNSEEN).behaviors["Probe"]
    assert progress.score == pytest.approx(101, abs=0.1)
    assert max(rewards) == 1
    assert 0 < environment.game.unseen_steps <= 0.1 * environment.game.steps
    assert not [x for x in rollick.diagnose("results/ppo") if x.code == "learnt_by_heart"]


def test_it_says_so_when_training_and_the_yardstick_part_ways(caplog):
    environment = Levels.environment()
    environment.game.by_heart = True
    assert run(environment, AUTO | UNSEEN).behaviors["Probe"].score < 0.65
    assert "learnt its levels by heart" in caplog.text


def test_a_resume_between_matches_is_exact():
    def train(run_id, steps, **flags):
        settings = AUTO | UNSEEN | {"max_steps": steps, "summary_freq": 3200}
        run(Levels.environment(), settings, run_id=run_id, **flags)

    train("whole", 6400)
    train("parts", 3200)
    train("parts", 6400, resume=True)
    torch.testing.assert_close(weights("parts"), weights("whole"), atol=0, rtol=0)


def test_a_game_that_cannot_take_a_parameter_back_needs_its_value_for_training():
    with pytest.raises(ConfigError, match="Give `unseen` its value for training"):
        run(Scripted(nim), quick() | UNSEEN)
    game = Scripted(nim)
    run(game, quick(max_steps=4000) | UNSEEN, {"environment_parameters": {"unseen": 0}})
    sent = [parameters["unseen"].arguments[0] for parameters in game.sent_parameters]
    assert sent == [0, *[1, 0] * sent.count(1)] != [0]


def test_an_empty_yardstick_is_refused():
    with pytest.raises(ConfigError, match="needs `parameters` or `opponents`"):
        load({"default_settings": {"evaluation": {}}})


def test_opponents_as_a_yardstick_give_the_share_of_points(caplog):
    caplog.set_level("INFO")
    run(Scripted(nim), quick(max_steps=1), run_id="old")
    yardstick = {"evaluation": {"opponents": "results/old/Nim.onnx"}, "self_play": SELF_PLAY}
    progress = run(Scripted(nim), quick(max_steps=14_000) | yardstick).behaviors["Nim"]
    truth = win_rate(nim, 0, progress.best_model, "results/old/Nim.onnx")
    assert progress.estimate.unit == "points"
    assert progress.estimate.low - 0.05 < truth < progress.estimate.high + 0.05
    assert truth > 0.75
    assert re.search(r"against random\.\n.*games against Nim\.onnx\.", caplog.text)


def test_each_of_two_rival_behaviors_is_rated_against_the_others_past(caplog):
    caplog.set_level("INFO")
    results = run(Scripted(chase), quick(max_steps=12_000, self_play=SELF_PLAY))
    for own, other in (("Hunter", "Hare"), ("Hare", "Hunter")):
        assert results.behaviors[own].elo > 1300
        assert re.search(rf"{own} wins .* against {other} at step", caplog.text)
    share = int(re.search(r"Hunter wins (\d+)%.* against random", caplog.text)[1]) / 100
    truth = win_rate(chase, 0, Path("results/ppo/Hunter.best.onnx"), None)
    assert np.isclose(share, truth, atol=0.2)
