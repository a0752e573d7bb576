"""One contract for every game, and the scores that show each to be sound."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from helpers import SHARED, design_for, needs_shared
from PIL import Image

import rollick
from rollick.adapters.loading import load_game
from rollick.checkpoints.start.settings import read_settings
from rollick.cli.main import main
from rollick.core.parameters import Sampler
from rollick.evaluation.play.match import MatchRunner
from rollick.evaluation.play.players import HEURISTIC
from rollick.games.catalog import GAMES
from rollick.games.engine.arena import Arena
from rollick.nn.policy import Policy
from rollick.run.collect.demos import fitting_recordings
from rollick.sdk.layouts.match3 import OUTSIDE
from rollick.sdk.layouts.order import by_name

INSIDE = {
    "PushBlock": (12.5, 12.5),
    "PushBlockCollab": (12.5, 12.5),
    "DungeonEscape": (12.5, 12.5),
    "Hallway": (9.5, 24.75),
    "Pyramids": (49.5, 49.5),
    "FoodCollector": (50, 50),
    "SoccerTwos": (17.4, 7.5),
    "StrikersVsGoalie": (17.4, 7.5),
    "Sorter": (20, 20),
    "Tennis": (11.88, 50),
}


def play(environment, steps, seed=0):
    return list(itertools.islice(MatchRunner(environment, seed).steps(), steps))


def observations(played):
    reports = [x for steps in played for s in steps.values() for x in (s.decisions, s.endings) if x]
    return [seen for some in reports for seen in some.observations]


@pytest.mark.parametrize("name", GAMES)
def test_the_contract(name):
    environment = load_game(name, 3, seed=1)
    played, settings = play(environment, 25), read_settings(name)
    for team, step in (pair for steps in played for pair in steps.items()):
        for reports in filter(None, (step.decisions, step.endings)):
            assert np.isfinite(reports.reward + reports.group_reward).all()
            for sensor, seen in zip(step.spec.sensors, reports.observations, strict=True):
                assert (seen.shape, seen.dtype) == (
                    (len(reports.slots), *sensor.shape),
                    sensor.dtype,
                )
                assert np.isfinite(seen).all()
        assert team.behavior in settings.behaviors
    for team, step in played[0].items():
        names = [sensor.name for sensor in step.spec.sensors]
        assert names == sorted(names, key=by_name)
        assert Policy(design_for(step.spec, settings.behaviors[team.behavior]))
    assert settings.env_settings.env_path == name
    assert np.asarray(environment.game.draw(0)).std((0, 1)).min() > 3

    same, other = (observations(play(load_game(name, 3, seed), 25, seed - 1)) for seed in (1, 2))
    np.testing.assert_equal(same, observations(played))
    assert not all(map(np.array_equal, same, other))


@pytest.mark.parametrize("name", INSIDE)
def test_nothing_tunnels_through_a_wall(name):
    """Each action is held for long, so that agents reach the walls at full speed."""
    game, rng = load_game(name, 16, seed=1).game, np.random.default_rng(0)
    assert isinstance(game, Arena)
    game.begin(np.arange(16))
    count, spec, reached = len(game.side_of), game.actions, 0
    for step in range(300):
        if step % 25 == 0:
            actions = game.choosing(*rng.integers(3, size=(max(1, len(spec.branches)), count)))
            actions = actions._replace(
                continuous=rng.choice([-1.0, 0, 1], (count, spec.continuous)),
                discrete=actions.discrete[:, : len(spec.branches)] % np.array(spec.branches, int),
            )
        game.begin(np.flatnonzero(game.act(actions).ended))
        bodies = game.world.bodies
        moving = bodies["active"] & bodies["solid"] & (bodies["mobility"][..., 0] > 0)
        reached = max(reached, (abs(game.world.position[moving][:, [0, 2]]) / INSIDE[name]).max())
    assert 0.85 < reached < 1


@pytest.mark.parametrize(
    ("name", "least"),
    {
        "Basic": 0.929,
        "3DBall": 99,
        "GridWorld": 0.9,
        "RollerBall": 0.9,
        "PushBlock": 3,
        "Hallway": 0.9,
        "Bouncer": 15,
        "Sorter": 5,
        "Tennis": 0.5,
        "SoccerTwos": 0.3,
    }.items(),
)
def test_the_heuristic_beats_chance(name, least):
    def score(model):
        models = [model, "random"][: len(GAMES[name].load().sides)]
        (own,) = rollick.evaluate(*models, env=name, episodes=16, num_areas=16, seed=1).values()
        return own["mean_return"] + own["mean_group_return"]

    assert score("random") < least < score("heuristic")


@needs_shared
@pytest.mark.parametrize(
    ("name", "model", "least"),
    [
        ("Basic", "Basic", 0.929),
        ("3DBallHard", "3DBallHard", 90),
        ("GridWorldColab", "GridWorldColab", 0.7),
        ("PushBlock", "PushBlock", 4),
        ("Hallway", "Hallway", 0.7),
        ("SmallWallJump", "SmallWallJump", 0.8),
        ("DungeonEscape", "DungeonEscape", 0.8),
    ],
)
def test_unitys_own_model_plays_it(name, model, least):
    path = SHARED / f"unity/models/{model}.onnx"
    (own,) = rollick.evaluate(path, env=name, episodes=24, num_areas=24, seed=1).values()
    assert own["mean_return"] + own["mean_group_return"] > least


@needs_shared
@pytest.mark.parametrize(
    ("name", "demo"), [("PushBlock", "PushBlock"), ("Hallway", "Hallway"), ("Pyramids", "Pyramid")]
)
def test_unitys_recordings_fit(name, demo):
    (step,) = play(load_game(name, 1, 0), 1)[0].values()
    assert fitting_recordings(str(SHARED / f"unity/demos/Expert{demo}.demo"), step.spec, None)


def test_parameters_reach_the_game():
    environment = load_game("3DBall", 4, seed=0)
    environment.set_parameters({"gravity": Sampler("constant", (0,))})
    assert (observations(play(environment, 5))[-1][:, 3] == 4).all()


@pytest.mark.parametrize(("smallest", "sizes"), [(None, 1), (6, 12)])
def test_match3s_board_is_whole_unless_a_parameter_lets_it_vary(smallest, sizes):
    environment = load_game("Match3VectorObs", 200, seed=0)
    if smallest:
        environment.set_parameters({"smallest_side": Sampler("constant", (smallest,))})
    play(environment, 1)
    boards = np.unique(environment.game.colours != OUTSIDE, axis=0)
    assert len(boards) == sizes
    assert boards[-1].all()


def test_an_agent_that_leaves_ends_alone_and_returns_with_its_group():
    runner = MatchRunner(load_game("DungeonEscape", 1, seed=3), 0)
    steps = [
        step
        for some in itertools.islice(runner.steps(lambda team, specs: HEURISTIC), 600)
        for step in some.values()
    ]
    leaving = next(step for step in steps if step.endings)
    assert (len(leaving.endings.slots), len(leaving.decisions.slots)) == (1, 2)
    assert not leaving.endings.interrupted.any()
    assert sum(step.decisions.first.sum() == 3 for step in steps) > 1


def test_watch_writes_a_gif_and_a_video(capsys):
    for name in ("a.gif", "a.mp4"):
        assert main(["watch", "RollerBall", "--out", name, "--seconds", "1", "--seed", "1"]) == 0
    assert Image.open("a.gif").n_frames == 5
    assert b"ftyp" in Path("a.mp4").read_bytes()[:12]
    assert main(["watch", "Basic", "--out", "nowhere/a.gif", "--seconds", "0.1"]) == 2
    assert main(["games"]) == 0
    assert "Walker" in capsys.readouterr().out
