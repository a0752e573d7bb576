from pathlib import Path

import pytest
from PIL import Image

from rollick.cli.main import main

GAME = """
import numpy as np
from rollick.sdk import Agent

class Blind(Agent):
    branches, max_step = (2,), 10

    def observe(self):
        return self.step_count

class Fading(Blind):
    def draw(self):
        return np.full((6, 8), self.step_count / 10)

class Forgetful(Blind):
    def draw(self):
        pass
"""


@pytest.fixture(autouse=True)
def game(in_empty_folder):
    Path("game.py").write_text(GAME)


def test_a_game_made_with_the_sdk_is_watched_as_it_draws_itself():
    assert main(["watch", "game.py:Fading", "--out", "a.gif", "--seconds", "0.2"]) == 0
    with Image.open("a.gif") as video:
        assert (video.size, video.n_frames) == ((8, 6), 5)


@pytest.mark.parametrize(
    ("name", "cause"), [("Blind", "cannot draw itself"), ("Forgetful", "gave a `NoneType`")]
)
def test_one_that_does_not_draw_is_explained(name, cause, capsys):
    assert main(["watch", f"game.py:{name}", "--out", "a.gif"]) == 1
    assert cause in capsys.readouterr().err
