import json
import math

import numpy as np
import pytest
from helpers import quick, run
from probes import Echo

import rollick
from rollick.cli.main import main
from rollick.core.errors import ModelError, UsageError
from rollick.evaluation.play.ratings import elo_ratings

HANDS = ["--env", "games.py:Hands", "--num-areas", "64", "--seed", "1"]


def test_elo_intervals_cover_the_true_ratings_as_often_as_they_say():
    rng, true, covered = np.random.default_rng(0), np.array([1050, 1200, 1350]), []
    for _ in range(100):
        odds = {(a, b): 10 ** ((true[b] - true[a]) / 400) for a, b in [(0, 1), (0, 2), (1, 2)]}
        points = {pair: (rng.random(80) < 1 / (1 + x)).tolist() for pair, x in odds.items()}
        ratings = elo_ratings(points, 3)
        covered += [ratings.scores[i].low < true[i] < ratings.scores[i].high for i in range(3)]
    assert 0.92 < np.mean(covered) < 0.985
    assert math.isfinite(elo_ratings({(0, 1): [1.0] * 1000}, 2).scores[0].value)


def test_a_clear_order_ends_the_play_early(game, hand, capsys):
    models = [hand("rock.onnx", 1, 0, 0), hand("paper.onnx", 0, 1, 0), hand("both.onnx", 1, 1, 0)]
    assert main(["rank", *models, *HANDS, "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [row["model"] for row in rows] == ["paper.onnx", "both.onnx", "rock.onnx"]
    assert all(row["interval"][0] < row["rating"] < row["interval"][1] for row in rows)
    assert max(row["episodes"] for row in rows) < 400


def test_a_circle_is_named(game, hand, capsys):
    models = [hand(f"{name}.onnx", *np.eye(3)[index]) for index, name in enumerate("rps")]
    assert main(["rank", *models, *HANDS, "--episodes", "80"]) == 0
    printed = capsys.readouterr().out
    assert "r.onnx beats s.onnx beats p.onnx beats r.onnx" in printed
    assert "Too close to call: 1 and 2, 2 and 3." in printed


def test_sides_are_swapped_so_that_an_advantage_cancels(game, hand):
    twins = [hand(name, 1, 0, 0) for name in ("a.onnx", "b.onnx")]
    rows = rollick.rank(*twins, parameters={"home": 1}, episodes=40, **game("Hands"))
    assert [row["rating"] for row in rows] == pytest.approx([1200, 1200])


def test_one_behavior_is_ranked_against_a_fixed_rival(game, hand):
    models = [f"A={hand(f'{name}.onnx', *np.eye(3)[index])}" for index, name in enumerate("rps")]
    rows = rollick.rank(*models, others=["B=r.onnx"], **game("Rivals"))
    assert [(x["model"], x["rating"]) for x in rows] == [
        ("p.onnx", 1),
        ("r.onnx", 0.5),
        ("s.onnx", 0),
    ]
    with pytest.raises(ModelError, match="--with B="):
        rollick.rank(*models, **game("Rivals"))


def test_a_runs_checkpoints_play_the_same_episodes(game):
    run(Echo.environment(), quick(max_steps=1600, checkpoint_interval=400))
    rows = rollick.rank("results/ppo", "random", checkpoints=True, episodes=200, **game("Say"))
    assert len(rows) == 5
    assert rows[0]["rating"] > 0.9 > 0.65 > rows[-1]["rating"]
    with pytest.raises(UsageError, match="add --checkpoints"):
        rollick.rank("results/ppo", **game("Say"))

    twins = [f"results/ppo/Probe/Probe-400.{ending}" for ending in ("pt", "onnx")]
    one, other = rollick.rank(*twins, deterministic=True, episodes=80, **game("Say"))
    assert one["rating"] == other["rating"]


def test_a_time_limit_gives_a_table_before_every_pair_has_met(game, hand, capsys):
    models = [hand(f"{index}.onnx", 1, 1, 1) for index in range(30)]
    rows = rollick.rank(*models, time_limit="0.001s", **game("Hands"))
    assert 2 <= len(rows) < 30
    assert "have not played" in capsys.readouterr().err


def test_two_copies_of_a_model_do_not_draw_the_same_noise(game, hand):
    twins = [hand(name, 1, 1, 1) for name in ("a.onnx", "b.onnx")]
    draws = rollick.evaluate(*twins, episodes=600, **game("Hands"))["Hand"]["draws"]
    assert draws == pytest.approx(200, abs=45)


def test_many_models_that_are_alike_play_no_more_each_than_five_would(game, hand):
    twins = [hand(f"{index}.onnx", 1, 1, 1) for index in range(9)]
    rows = rollick.rank(*twins, episodes=160, **game("Hands"))
    assert {row["episodes"] for row in rows} == {4 * 160}
