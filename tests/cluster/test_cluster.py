"""On a Ray that the command starts itself, which keeps to loopback."""

import json
import subprocess
import sys
from pathlib import Path

import known_games
import psutil
import pytest
import yaml
from fake_unity import write_build
from helpers import ROLLICK, charts, command, quick
from platforms import skip_under_wine

from rollick.checkpoints.checkpoint import read_checkpoint
from rollick.cli.main import main
from rollick.unity.server import free_port

pytestmark = skip_under_wine("takes minutes to start Ray's processes")


def configure(behavior, **sections):
    Path("a.yaml").write_text(yaml.safe_dump({"default_settings": behavior} | sections))
    return "a.yaml"


def launches():
    return list(map(json.loads, Path("launches.jsonl").read_text().splitlines()))


def test_workers_train_a_build_and_a_lost_one_is_replaced():
    config = configure(quick(max_steps=10**5, summary_freq=500))
    game = ["--env", write_build(Path("Game")), "--num-envs", 3, "--envs-per-worker", 2]
    line = [*ROLLICK, "train", config, "--ray", "local", "--seed", 0, *game]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(list(map(str, line)), **options) as trainer:

        def read_until(text, times=1):
            for _ in range(times):
                assert any(text in line for line in trainer.stdout), text

        try:
            read_until("is connected", 3)
            read_until("Mean Reward: 1.0")
            family = psutil.Process(trainer.pid).children(recursive=True)
            listening = [x for p in family for x in p.net_connections() if x.status == "LISTEN"]
            assert {x.laddr.ip.removeprefix("::ffff:") for x in listening} <= {"127.0.0.1", "::1"}
            (lone,) = (x for x in launches() if x["seed"] == 2)
            psutil.Process(lone["pid"]).parent().kill()
            read_until("Worker 1 was lost")
            read_until("Worker 1: The player")
            read_until("Mean Reward: 1.0", 5)
        finally:
            trainer.terminate()
            trainer.stdout.read()
    assert trainer.returncode == 0
    assert sorted(x["seed"] for x in launches()) == [0, 1, 2, 4]
    assert not any(map(psutil.pid_exists, (x["pid"] for x in launches())))
    points = charts("results/ppo/Echo")
    assert set(points["Cluster/Workers"].values()) >= {1, 2}
    assert 0 < max(points["Cluster/Staleness"].values()) < 256


@pytest.mark.long
def test_an_uploaded_game_gets_its_opponents_and_lessons():
    Path("game").mkdir()
    Path("game/.gitignore").write_text("*")
    Path("game/duel.py").write_text(DUEL)
    criteria = {"measure": "progress", "behavior": "Duellist", "threshold": 0.5}
    lessons = [
        {"name": "a", "value": 1, "completion_criteria": criteria},
        {"name": "b", "value": 2},
    ]
    self_play = {"save_steps": 500, "team_change": 2000, "swap_steps": 200}
    behavior = quick(trainer_type="poca", self_play=self_play, summary_freq=1000, max_steps=8000)
    config = configure(behavior, environment_parameters={"stake": {"curriculum": lessons}})
    game = ["--env", "game/duel.py:duel", "--num-envs", 2, "--num-areas", 8]
    done = command("train", config, "--ray", "local", "--upload", "game", *game)
    assert done.returncode == 0, done.stderr
    points = {tag: list(x.values()) for tag, x in charts("results/ppo/Duellist").items()}
    assert points["Self-play/ELO"][-1] > 1220
    assert (points["Stake"][0], points["Stake"][-1], points["Uploaded"][0]) == (1, 2, 1)


DUEL = """
from rollick.sdk import Agent

class Duellist(Agent):
    branches = (8,)

    def observe(self):
        return 1.0

    def act(self, action):
        self.bid = action.discrete[0]

class Rival(Duellist):
    behavior, team = "Duellist", 1

def duel(area):
    pair = [area.add(Duellist()), area.add(Rival())]

    def judge():
        area.academy.record("Stake", area.academy.parameter("stake", 0))
        area.academy.record("Uploaded", "working_dir" in __file__)
        for own, other in (pair, pair[::-1]):
            own.add_reward(int(own.bid > other.bid) - int(own.bid < other.bid))
        for duellist in pair:
            duellist.end_episode()

    area.academy.after_tick.append(judge)
"""


def test_a_build_that_a_worker_cannot_find():
    done = command("train", configure(quick()), "--ray", "local", "--env", "Nowhere/Game")
    assert done.returncode == 1
    assert "Nowhere/Game" in done.stderr
    assert "--upload" in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--ray", f"127.0.0.1:{free_port()}", "--env", "Basic"], "No Ray cluster answers"),
        (["--ray", "no port", "--env", "Basic"], "takes `local` or HOST:PORT"),
        (["--ray", "local"], "Name it with --env"),
        (["--upload", "."], "--upload needs --ray"),
    ],
    ids=range(4),
)
def test_mistakes(flags, said, capsys):
    assert main(["train", configure(quick()), *flags])
    assert said in capsys.readouterr().err


def test_the_missing_extra_is_named(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ray", None)
    assert main(["train", "Basic", "--ray", "local"]) == 1
    assert "rollick[ray]" in capsys.readouterr().err


@pytest.mark.parametrize("has_yardstick", [pytest.param(False, marks=pytest.mark.long), True])
def test_workers_measure_the_model_that_auto_ships(has_yardstick):
    own = {"trainer_type": "auto", "effort": 0.1, "max_steps": 20_000}
    if has_yardstick:
        own["evaluation"] = {"parameters": {"prize": 3}}
    config = configure(own, environment_parameters={"p": 1, "prize": 2})
    Path("known.py").write_text(Path(known_games.__file__).read_text())
    game = ["--env", "known.py:Lottery", "--num-envs", 2, "--num-areas", 8]
    done = command("train", config, "--ray", "local", "--run-id", "a", *game)
    assert f"Its score is {2 + has_yardstick}.000" in done.stdout.splitlines()[-1]
    assert set(charts("results/a/Known")["Environment/Cumulative Reward"].values()) == {2}
    saved = read_checkpoint(Path("results/a/Known/checkpoint.pt"))
    assert len(saved.values["behavior"]["Scoreboard"]["measured"]) > 2
