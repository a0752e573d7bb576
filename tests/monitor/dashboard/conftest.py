"""A folder of runs that is trained once, and copied for each test."""

import contextlib
import shutil
from pathlib import Path

import pytest
from flawed import CASES, environment, variant
from helpers import quick, run
from stored import NASTY, NASTY_RUN, write_mlagents_run

from rollick.adapters.loading import load_game

CRITERIA = {"behavior": "Basic", "measure": "progress", "threshold": 0.5}
LESSONS = [{"name": "a", "value": 5, "completion_criteria": CRITERIA}, {"name": NASTY, "value": 6}]


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    def act(agent, action):
        agent.academy.record(NASTY, 1)
        case.game.act(agent, action)

    case = CASES["racer in millimetres"]
    named = case._replace(game=variant(case.game, behavior="</script>", act=act))
    with contextlib.chdir(folder := tmp_path_factory.mktemp("trained")):
        sections = {"environment_parameters": {"size": {"curriculum": LESSONS}}}
        run(load_game("Basic", 8, 0), quick(max_steps=1600), sections, run_id="a", env="Basic")
        run(
            environment(named), quick(max_steps=1200), run_id="b", env="/home/someone/game.py:Racer"
        )
        Path("results/b").rename(f"results/{NASTY_RUN}")
        write_mlagents_run(Path("results/sweep/old"))
    return folder / "results"


@pytest.fixture
def results(trained, in_empty_folder):
    return Path(shutil.copytree(trained, "results"))
