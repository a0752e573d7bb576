"""Games in files of their own, through the commands."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from helpers import EXAMPLES, command, quick

import rollick
from rollick.core.errors import GameError, ModelError
from rollick.unity.server import free_port

BROKEN = """
from rollick.sdk import Agent

class Broken(Agent):
    branches, max_step = (2,), 5

    def observe(self):
        return 1

    def act(self, action):
        return 1 / (self.academy.ticks - 300)
"""


def test_the_tutorial():
    game = f"{EXAMPLES / 'roller_ball.py'}:Roller"
    flags = ["--env", game, "--num-areas", 16, "--seed", 1]
    assert command("train", EXAMPLES / "roller_ball.yaml", *flags).returncode == 0
    scores = json.loads(command("eval", "results/ppo", *flags, "--json").stdout)
    assert scores["RollerBall"]["mean_return"] >= 0.9
    line = [
        sys.executable,
        "-X",
        "importtime",
        EXAMPLES / "roller_ball.py",
        "results/ppo/RollerBall.onnx",
    ]
    played = subprocess.run(line, capture_output=True, text=True, check=True)
    assert int(re.search(r"\d+", played.stdout)[0]) >= 90
    assert "torch" not in played.stderr


@pytest.mark.parametrize("copies", [1, 2])
def test_an_exception_shows_the_games_traceback_and_the_run_is_saved(copies):
    Path("my game.py").write_text(BROKEN)
    Path("a.yaml").write_text(yaml.dump({"default_settings": quick()}))
    flags = ["--num-envs", copies, "--base-port", free_port(), "--max-lifetime-restarts", 0]
    done = command("train", "a.yaml", "--env", "my game.py:Broken", *flags)
    assert done.returncode == 1
    assert 'my game.py", line 11, in act' in done.stderr
    assert Path("results/ppo/Broken.onnx").exists()


def test_a_heuristic_in_another_process_is_refused_with_the_flag_to_leave_out():
    Path("game.py").write_text(BROKEN)
    with pytest.raises(ModelError, match="leave out --num-envs"):
        rollick.evaluate("heuristic", env="game.py:Broken", num_envs=2, base_port=0)


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("game.py:Broke", "has no `Broke`. It defines `Broken`"),
        ("game.py", "needs a name after it"),
        ("lost.py:A", "There is no file"),
        ("lost.module:A", "Cannot import `lost.module`"),
        ("gym:Lost-v0", "Gymnasium cannot make `Lost-v0`"),
        ("game.py:nothing", "it gave None"),
    ],
)
def test_a_game_that_cannot_be_loaded(name, complaint):
    Path("game.py").write_text(BROKEN + "def nothing():\n    pass\n")
    with pytest.raises(GameError, match=complaint):
        rollick.evaluate("random", env=name)
