import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from helpers import SHARED, needs_shared, quick, run
from probes import Echo

import rollick
from rollick.adapters.loading import load_game
from rollick.cli.main import main
from rollick.core.errors import ModelError
from rollick.evaluation.play.match import MatchRunner
from rollick.evaluation.play.players import PlayerName, Roster
from rollick.evaluation.play.scoring import evaluate
from rollick.evaluation.watching import KeyboardPlayer
from rollick.games.environment import GameEnvironment
from rollick.games.game import Outcome
from rollick.unity.demo import read_demo


class Uneven(Echo):
    """Half of the episodes last one step, and half fifty. Each step pays 1."""

    def act(self, actions):
        self.time += 1
        return Outcome(np.ones(self.areas), self.time == 1 + 49 * self.secret)


def at_random():
    return Roster([PlayerName("random")])


def test_short_episodes_are_not_favoured():
    runner = MatchRunner(GameEnvironment(Uneven(areas=200)), 0)
    score = evaluate(runner, at_random(), 200).scores["Probe"]
    low, high = score["return_interval"]
    assert low < 25.5 < high < low + 8
    assert (score["episodes"], score["mean_length"]) == (200, score["mean_return"])


def test_an_episode_that_never_ends_is_cut_off(caplog):
    runner = MatchRunner(GameEnvironment(Uneven()), 0, max_length=5)
    assert evaluate(runner, at_random(), 16).scores["Probe"]["mean_return"] < 5
    assert "did not end" in caplog.text


def test_two_models_take_a_team_each(capsys):
    line = ["eval", "heuristic", "random", "--env", "Tennis", "--episodes", "20", "--seed", "1"]
    assert main([*line, "--json"]) == 0
    score = json.loads(capsys.readouterr().out)["Tennis"]
    assert score["wins"] == score["teams"]["1"]["losses"] > 12
    assert score["wins"] + score["draws"] + score["losses"] == 20
    assert main([*line, "--no-swap"]) == 0
    assert "Tennis, team 1: random, over 20 episodes" in capsys.readouterr().out


@needs_shared
def test_files_go_to_the_behaviors_that_they_are_named_after():
    goalie, striker = (SHARED / f"unity/models/{name}.onnx" for name in ("Goalie", "Striker"))
    for models in (["random", striker], [f"Striker={striker}", "Goalie=random"]):
        scores = rollick.evaluate(*models, env="StrikersVsGoalie", episodes=4, seed=1)
        assert (scores["Striker"]["model"], scores["Goalie"]["model"]) == (str(striker), "random")
    with pytest.raises(ModelError, match="No model is given for the behavior `Striker`"):
        rollick.evaluate(goalie, env="StrikersVsGoalie")


def test_what_is_no_model_for_this_game_is_refused():
    Path("a.onnx").write_text("version https://git-lfs")
    model = run(Echo.environment(), quick(max_steps=16)).behaviors["Probe"].model
    faults = {
        "b.onnx": "There is nothing at",
        "a.onnx": "is not an ONNX model",
        model: "`Basic` gives",
    }
    for given, complaint in faults.items():
        with pytest.raises(ModelError, match=complaint):
            rollick.evaluate(given, env="Basic")


def test_a_person_plays_and_is_recorded():
    environment = load_game("Basic", 1, 0)
    player = KeyboardPlayer(environment.game, lambda: {"d"}, Path("a.demo"))
    list(itertools.islice(player.join(MatchRunner(environment, 0), at_random()), 8))
    player.close()
    recording = read_demo(Path("a.demo")).recording
    assert recording.actions.discrete[:7].tolist() == [[2]] * 7
    assert recording.reward[recording.done] == pytest.approx(0.99)
