from pathlib import Path

import pytest
from helpers import quick, run
from probes import CONTINUOUS, DISCRETE, Echo, Remember

import rollick
from rollick.cli.main import main
from rollick.core.errors import UsageError

MEMORY = {"memory": {"sequence_length": 4, "memory_size": 32}}


@pytest.mark.parametrize(
    ("name", "environment", "network", "steps"),
    [
        ("Steer", lambda: Echo.environment(CONTINUOUS), {}, 2000),
        ("Recall", lambda: Remember.environment(DISCRETE), MEMORY, 6000),
    ],
    ids=["continuous", "memory"],
)
def test_a_small_student_plays_as_its_teacher(name, environment, network, steps, game):
    run(environment(), quick(max_steps=steps, network_settings=network))
    found = rollick.distill("results/ppo", hidden_units=6, out="s.onnx", steps=3000, **game(name))
    teacher, student = found["teacher"], found["student"]
    assert student["bytes"] == Path("s.onnx").stat().st_size < teacher["bytes"] / 2
    assert student["score"] > teacher["score"] - 0.05 > 0.8


def test_it_is_scored_against_its_teacher_where_there_are_two_teams(game, hand, capsys):
    flags = ["--env", "games.py:Hands", "--num-areas", "64", "--steps", "2e3", "--seed", "1"]
    line = ["distill", hand("rock.onnx", 1, 0, 0), "--hidden-units", "2", *flags]
    assert main([*line, "--out", "small.onnx"]) == 0
    assert "share of points" in capsys.readouterr().out
    played = rollick.evaluate("small.onnx", hand("paper.onnx", 0, 1, 0), **game("Hands"))
    assert played["Hand"]["losses"] > 90
    with pytest.raises(UsageError, match="is the teacher itself"):
        rollick.distill("rock.onnx", hidden_units=2, out="rock.onnx", **game("Hands"))
