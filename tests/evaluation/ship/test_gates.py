"""What `rollick eval` offers a build server: sides, lessons, rows and minimums."""

import csv
import json
from pathlib import Path

import pytest
from helpers import quick, run
from probes import Echo

import rollick
from rollick.cli.main import main
from rollick.core.errors import UsageError

HANDS = ["--env", "games.py:Hands", "--num-areas", "8", "--episodes", "20"]
CRITERIA = {"behavior": "Probe", "threshold": 2}
LESSONS = [
    {"name": "Fair", "value": 0, "completion_criteria": CRITERIA},
    {"name": "Home", "value": 1},
]


def test_models_swap_sides_and_each_episode_has_a_row(game, hand, capsys):
    twins = [hand(name, 1, 0, 0) for name in ("=a.onnx", "b.onnx")]
    flags = ["--parameter", "home=1", "--episodes-csv", "rows.csv", "--json"]
    assert main(["eval", *twins, *HANDS, *flags]) == 0
    score = json.loads(capsys.readouterr().out)["Hand"]
    assert (score["model"], score["wins"], score["sides"]["1"]["losses"]) == ("=a.onnx", 10, 10)
    assert score["endings"]["penalty"] == 10
    rows = list(csv.DictReader(Path("rows.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert len(rows) == 40
    assert {(x["model"], x["team"], x["result"]) for x in rows} == {
        *(("'=a.onnx", "0", "win"), ("'=a.onnx", "1", "loss")),
        *(("b.onnx", "0", "win"), ("b.onnx", "1", "loss")),
    }


def test_the_first_model_is_the_one_that_is_judged_whatever_the_files_are_called(game, hand):
    models = (hand("new.onnx", 0, 1, 0), hand("Hand.onnx", 1, 0, 0))
    score = rollick.evaluate(*models, episodes=8, min_win_rate=1, **game("Hands"))["Hand"]
    assert (score["model"], score["wins"]) == ("new.onnx", 8)


def test_a_lesson_comes_from_the_file_or_from_the_run(game, hand):
    curriculum = {"environment_parameters": {"home": {"curriculum": LESSONS}}}
    run(Echo.environment(), quick(max_steps=1), curriculum)

    def wins(model, **flags):
        return rollick.evaluate(model, episodes=8, **game("Hands"), **flags)["Hand"]["wins"]

    inside = hand("results/ppo/Hand.onnx", 1, 0, 0)
    assert [wins(inside, lesson=lesson) for lesson in (0, "Home")] == [0, 8]
    assert wins(inside, config=curriculum) == 8
    with pytest.raises(UsageError, match="from 0 to 1, or one of `Fair`, `Home`"):
        wins(inside, lesson=2)
    with pytest.raises(UsageError, match="Name its file with --config"):
        wins(hand("outside.onnx", 1, 0, 0), lesson=0)


def test_a_minimum_fails_the_command_after_the_scores_are_printed(game, hand, capsys):
    rock, paper = hand("rock.onnx", 1, 0, 0), hand("paper.onnx", 0, 1, 0)
    assert main(["eval", paper, rock, *HANDS, "--min-win-rate", "0.9", "--min-return", "1"]) == 0
    for flag in ("--min-win-rate", "--min-return"):
        capsys.readouterr()
        assert main(["eval", rock, paper, *HANDS, flag, "0.5"]) == 1
        printed = capsys.readouterr()
        assert "20 losses" in printed.out
        assert "below the minimum of 0.5" in printed.err
    assert main(["eval", rock, paper, *HANDS, "--min-win-rate", "60"]) == 2


def test_the_games_own_statistics_are_shown(capsys):
    Path("coins.py").write_text(
        "from rollick.sdk import Agent\n"
        "class Miner(Agent):\n"
        "  continuous, max_step = 1, 3\n"
        "  def observe(self): return 0.0\n"
        "  def act(self, *actions): self.academy.record('Coins', 7)\n"
    )
    assert main(["eval", "random", "--env", "coins.py:Miner", "--episodes", "2"]) == 0
    printed = capsys.readouterr().out
    assert "2 at the time limit" in printed
    assert printed.split()[-2:] == ["Coins", "7"]
