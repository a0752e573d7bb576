import ast
import itertools
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from flawed import CASES, Case, Racer, environment
from helpers import quick, run

import rollick
from rollick.cli import doctor as doctor_command
from rollick.cli.flags import command_line
from rollick.cli.main import build_parser, main
from rollick.config.load import load
from rollick.evaluation.evaluate import random_play as play_at_random
from rollick.evaluation.play.match import MatchRunner
from rollick.monitor.recorder import random_play
from rollick.monitor.recorder.files import read_evidence

GAME = """
import numpy as np
from rollick.sdk import Agent, CameraSensor

class Sound(Agent):
    behavior, continuous, max_step, scale, pay, light = "공: 'x' #1", 1, 10, 1, 0.1, 1
    glow = 0

    def initialize(self):
        self.sensors = [CameraSensor(self.see, 8, 8)]

    def see(self):
        return self.glow + self.light * self.academy.rng.random((8, 8))

    def observe(self):
        return 0.5, self.scale * self.academy.rng.random()

    def act(self, action):
        self.add_reward(self.pay * float(action.continuous[0]))

class Faulty(Sound):
    {}
"""


@pytest.fixture(autouse=True)
def hurry(monkeypatch):
    monkeypatch.setattr(random_play, "LEAST_SECONDS", 0.1)
    monkeypatch.setattr(doctor_command, "free_addresses", lambda host, port: [])


@pytest.mark.parametrize(
    ("fault", "alarm"),
    [
        ("pass", None),
        ("scale = 0", "`VectorSensor_size2` is constant"),
        ("scale = np.nan", "gives NaN or infinity at [1]"),
        ("pay = 0", "No reward ever came"),
        ("max_step = 0", "Episodes never end"),
        ("light = 0", "is all black. A camera cannot render under --no-graphics"),
        ("light, glow = 0, 0.8", "is constant. A camera cannot render under --no-graphics"),
    ],
)
def test_each_mistake_is_found_and_no_other(fault, alarm, capsys):
    Path("game.py").write_text(GAME.format(fault), encoding="utf-8")
    seconds = "0.5" if fault == "pay = 0" else "20"
    assert main(["doctor", "--env", "game.py:Faulty", "--seconds", seconds]) == bool(alarm)
    problems = [line for line in capsys.readouterr().out.splitlines() if "PROBLEM" in line]
    assert [alarm in line for line in problems] == [True] * bool(alarm)


@pytest.mark.parametrize(
    ("oddity", "note"),
    [
        ("scale = 800", "`VectorSensor_size2` is unscaled: its value at [1]"),
        ("pay = -500", "Rewards are huge: one was "),
        ("branches = (1,)", "The size is 1 for branch 0"),
    ],
)
def test_what_the_default_trainer_copes_with_is_only_noted(oddity, note, capsys):
    Path("game.py").write_text(GAME.format(oddity), encoding="utf-8")
    assert main(["doctor", "--env", "game.py:Faulty"]) == 0
    assert note in capsys.readouterr().out


@pytest.mark.parametrize(
    "name", ["3DBall", "GridWorld", "SoccerTwos", "Sorter", "Walker", "Tennis"]
)
def test_a_built_in_game_raises_no_alarm(name):
    assert not [
        x
        for stats in play_at_random(env=name, seed=1).values()
        for x in stats.findings()
        if x.severity == "fault"
    ]


@pytest.mark.parametrize(
    ("case", "faults"),
    [
        ("platformer", []),
        ("platformer with a pit", []),
        ("maze that costs by the step", []),
        ("platformer with a far flag", ["no_reward"]),
        ("platformer with a far flag and a pit", ["no_reward"]),
        ("racer that crashes", ["ending_early_pays"]),
    ],
)
def test_random_play_shows_a_game_that_cannot_be_learnt(case, faults):
    stats, game = None, environment(CASES[case])
    for steps in itertools.islice(MatchRunner(game, 0).steps(), 400):
        (step,) = steps.values()
        stats = stats or random_play.RandomPlayStats(case, step.spec)
        stats.add(0, step)
    assert [x.code for x in stats.findings() if x.severity == "fault"] == faults


def test_random_play_counts_an_episode_as_a_run_does():
    class Paid(Racer):
        behavior, max_step = "Probe", 9

        def act(self, action):
            self.add_reward({3: 0.5, 5: -1, 9: 0.25}.get(self.step_count, 0))

    def rows(evidence):
        columns = vars(evidence.episodes).copy()
        del columns["began"], columns["steps"]
        return set(zip(*columns.values(), strict=True))

    (stats,) = random_play.play_at_random(environment(Case(Paid, None)), 0.2, 0).values()
    run(environment(Case(Paid, None)), quick(max_steps=300, time_horizon=2))
    trained = read_evidence(Path("results/ppo/Probe")).evidence
    assert rows(stats.evidence()) == rows(trained) != set()
    assert stats.evidence().reward_range == trained.reward_range == (-1, 0.5)


def test_a_busy_port_is_a_problem(monkeypatch, capsys):
    monkeypatch.undo()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        monkeypatch.setattr(doctor_command, "EDITOR_PORT", taken.getsockname()[1])
        assert main(["doctor"]) == 1
    assert "PROBLEM  Ports" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "ports"),
    [
        ("", [5004, 5005]),
        ("--base-port 7000 --num-envs 2", [5004, 7000, 7001]),
        ("--base-port 7000 --env Build", [7000]),
        ("--base-port 0 --env Build", []),
        ("--editor", [5004]),
        ("--editor --editor-port 7100", [7100]),
    ],
)
def test_the_ports_that_the_game_would_use_are_checked(flags, ports, monkeypatch):
    checked = []
    monkeypatch.setattr(doctor_command, "free_addresses", lambda *address: checked.append(address))
    monkeypatch.setattr(doctor_command, "random_play", lambda *given, **flags: {})
    assert main(["doctor", "--host", "127.0.0.1", *flags.split()]) == 0
    assert checked == [("127.0.0.1", port) for port in ports]


def test_init_suggests_a_command_with_the_games_flags(capsys):
    flags = "--env Basic --num-areas 2 --no-graphics"
    assert main(["init", "--seconds", "0.1", *flags.split()]) == 0
    assert capsys.readouterr().out.endswith(f"Train with it: rollick train config.yaml {flags}\n")


def test_a_suggested_command_works_as_typed_in_the_systems_shell():
    Path("echo.py").write_text("import sys; print(ascii(sys.argv[1:]))")
    game_arguments = ["--scene", "a b", "", "x&y", "it's", 'say "hi"', "C:\\My Games\\", "(a;b)|*"]
    flags = {"env_args": game_arguments, "env": "R&D/공 Game", "seed": "-1", "no_graphics": True}
    line = command_line("train", Path("my file.yaml"), flags)
    line = line.replace("rollick", f'"{sys.executable}" echo.py', 1)
    words = ast.literal_eval(subprocess.check_output(line, shell=True, text=True))
    parsed = vars(build_parser().parse_args(words))
    assert parsed == flags | {"config": "my file.yaml", "command": parsed["command"]}


def test_init_writes_a_file_that_trains_and_replaces_none():
    Path("game.py").write_text(GAME.format("scale = 30"), encoding="utf-8")
    assert [main(["init", "--env", "game.py:Faulty"]) for _ in range(2)] == [0, 2]
    ((name, settings),) = load("config.yaml").behaviors.items()
    assert (name, settings.trainer_type, settings.has_max_steps) == ("공: 'x' #1", "auto", False)
    assert (
        rollick.train("config.yaml", env="game.py:Faulty", time_limit="1s", no_overlap=True)
        .behaviors[name]
        .model
    )


def test_init_turns_on_self_play_for_two_teams():
    assert main(["init", "a.yaml", "--env", "Tennis"]) == 0
    assert load("a.yaml").behaviors["Tennis"].self_play
