"""`auto` chooses its effort from the speed of a Unity game."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import run
from probes import Echo

from rollick.checkpoints.checkpoint import read_checkpoint
from rollick.run.subscribers import effort
from rollick.run.subscribers.effort import Reading, fitting_effort

AUTO = {"trainer_type": "auto", "max_steps": 6000}


def readings(*windows):
    """Each window is the seconds of play, and of learning."""
    found = [Reading(0, 0, 0, 0)]
    for playing, learning in windows:
        last = found[-1]
        found.append(
            Reading(0, last.seconds_playing + playing, last.seconds_learning + learning, 0)
        )
    return found


@pytest.mark.parametrize(
    ("learning", "share", "wanted"), [(0.08, 0.7, 8), (0.08, 0.1, 1), (0.001, 0.7, 16), (5, 0.7, 1)]
)
def test_the_effort_fills_its_share_of_the_games_time(learning, share, wanted):
    assert fitting_effort(readings(*[(1, learning)] * 3), share) == wanted


def test_a_pause_in_the_editor_does_not_count():
    assert fitting_effort(readings((1, 0.2), (60, 0.2), (1, 0.2)), 0.7) == 3


@pytest.fixture
def leaves_time(monkeypatch, caplog):
    """Each update ends a window, and every game seems to leave time for an effort of 4."""
    caplog.set_level("INFO")
    monkeypatch.setattr(effort, "WINDOW_SECONDS", 0)
    monkeypatch.setattr(effort, "fitting_effort", lambda readings, share: 4)


def train(package=(3, 0, 0), resume=False, **written):
    """Give the effort in the saved recipe, and the run's gradient steps."""
    game = Echo.environment()
    game._specs = [replace(spec, unity_package=package) for spec in game._specs]
    at_once = {"recipe": {"rows_per_effort": 1}}
    results = run(game, AUTO | at_once | written, **{"resume" if resume else "force": True})
    saved = read_checkpoint(Path("results/ppo/Probe/checkpoint.pt"))
    return saved.values["recipe"]["effort"], results.behaviors["Probe"].gradient_steps


def test_a_unity_game_gets_its_effort_unless_that_is_given(leaves_time, caplog):
    given, in_python = train(effort=1), train(package=())
    assert given == in_python
    assert "leaves time" not in caplog.text
    chosen, gradient_steps = train()
    assert (given[0], chosen) == (1, 4)
    assert gradient_steps > 2 * given[1]
    assert re.search(r"\d+ decisions a second, which leaves time for an effort of 4", caplog.text)


def test_a_resume_keeps_the_effort_unless_another_is_given(leaves_time, caplog):
    train()
    caplog.clear()
    assert train(resume=True, max_steps=6500)[0] == 4
    assert "at an effort of 4" in caplog.text
    assert "leaves time" not in caplog.text
    assert train(resume=True, max_steps=6700, effort=2)[0] == 2
