"""The command, with players in processes of their own."""

import json
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import yaml
from fake_unity import write_build
from helpers import ROLLICK, quick
from platforms import IS_WINDOWS, assert_ended, descendants, write_program

import rollick
from rollick.cli.main import main
from rollick.core.errors import ConfigError, GameError, ResultsError
from rollick.evaluation.evaluate import random_play
from rollick.unity.server import free_port


@pytest.fixture
def build(tmp_path):
    (folder := tmp_path / "Jeux vidéo ゲーム").mkdir()
    yield write_build(folder / "My Game.x86_64")
    for launch in launches():
        assert not psutil.pid_exists(launch["pid"])


def launches():
    path = Path("launches.jsonl")
    return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


def train(build, *env_args, behavior=None, **flags):
    config = {"behaviors": {"Echo": behavior or quick(max_steps=3000)}}
    return rollick.train(config, env=build, env_args=env_args, base_port=free_port(), **flags)


def test_two_players_train_with_their_own_seeds_and_arguments(build):
    flags = {"num_envs": 2, "seed": 10, "no_graphics_monitor": True}
    results = train(build.with_suffix(""), "--say", 'a "b"; $HOME %PATH%', **flags)
    assert results.completed
    assert results.behaviors["Echo"].mean_reward > 0.9
    first, second = sorted(launches(), key=lambda launch: launch["seed"])
    assert (first["seed"], second["seed"]) == (10, 11)
    assert ["-nographics" in launch["argv"] for launch in (first, second)] == [False, True]
    assert second["argv"][-2:] == ["--say", 'a "b"; $HOME %PATH%']
    assert Path("results/ppo/run_logs/Player-1.log").read_text("utf-8").endswith("seed 11\n")


def test_a_game_that_stops_is_saved(build):
    results = train(build, "--frames", 21)
    assert not results.completed
    assert results.behaviors["Echo"].steps == 160
    assert (
        Path("results/ppo/Echo/Echo-160.onnx").read_bytes()
        == results.behaviors["Echo"].model.read_bytes()
    )


@pytest.mark.parametrize(
    ("fault", "said"), [("crash", "exited with code 139"), ("hang", "did not answer")]
)
def test_a_failing_player_is_restarted_within_the_limits(build, fault, said, capsys):
    patience = {"timeout_wait": 5} if fault == "hang" else {}
    with pytest.raises(GameError, match=f"{said}.*allow no more restarts") as failure:
        train(build, "--fault", fault, "--fault-at", 40, **patience)
    assert len(launches()) == 2
    assert "Joué with the seed" in str(failure.value)
    assert ("Run In Background" in str(failure.value)) == (fault == "hang")
    assert "Restarting it" in capsys.readouterr().err
    assert Path("results/ppo/Echo.onnx").exists()


def test_an_agent_of_another_shape_is_named_after_a_checkpoint(build):
    with pytest.raises(GameError, match=r"behavior `Echo`.*sensor `bit` gave 2 values"):
        train(build, "--fault", "shape", "--fault-at", 50)
    assert Path("results/ppo/Echo/checkpoint.pt").exists()


def test_an_observation_that_is_not_finite_is_named_and_survived(build, capsys):
    assert train(build, "--fault", "nan", "--fault-at", 50).completed
    assert "`Echo`, the sensor `bit` gave NaN or infinity at [0]" in capsys.readouterr().err


def test_a_killed_trainer_leaves_no_player_and_no_lock(build):
    Path("a.yaml").write_text(
        yaml.dump({"default_settings": quick(max_steps=10**9, summary_freq=80)})
    )
    line = [*ROLLICK, "train", "a.yaml", "--env", build, f"--base-port={free_port()}"]
    hanging = ["--env-args", "--fault", "hang", "--fault-at", "20"]
    with subprocess.Popen([*line, *hanging], stdout=subprocess.PIPE, text=True) as trainer:
        next(text for text in trainer.stdout if "Step: 80." in text)
        with pytest.raises(ResultsError, match="Another trainer is using"):
            train(build, resume=True)
        helpers = descendants(trainer.pid)
        trainer.kill()
    assert launches()[0]["pid"] in [process.pid for process in helpers]
    assert_ended(helpers)
    Path("launches.jsonl").unlink()
    assert train(build, resume=True).completed


def test_a_misspelt_behavior_is_shown_beside_the_games_and_the_run_id_stays_free(build):
    with pytest.raises(ConfigError, match="named `Ecco`, but the configuration has only `Echo`"):
        train(build, "--behavior", "Ecco")
    assert train(build, "--frames", 3).behaviors["Echo"].model.exists()


@pytest.mark.parametrize(
    ("source", "seconds", "complaint"),
    [
        (None, 1, "There is no build"),
        ("raise SystemExit(3)", 30, "exited with code 3 before it connected"),
        (
            "import time; time.sleep(100)",
            1,
            "did not connect within the timeout of 1 s.*IL2CPP.*Run In Background.*training scene",
        ),
    ],
)
def test_a_build_that_cannot_play(source, seconds, complaint):
    if source:
        write_program(Path("Game"), source)
    with pytest.raises(GameError, match=complaint):
        train("Game", timeout_wait=seconds)
    assert_ended(descendants(), 2)


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """The folder that stands for the system's temporary one."""
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.mark.parametrize(
    "line", ["eval random", "rank random heuristic", "init", "init --env-args -LOGFILE own.log"]
)
def test_a_command_without_a_run_shows_the_players_log(line, temporary, capsys):
    source = "import sys; print('No scene', file=open(sys.argv[-1], 'w'), flush=True); sys.exit(3)"
    write_program(Path("Game"), source)
    name, *rest = line.split()
    assert main([name, "--env", "Game", "--base-port", "0", *rest]) == 1
    (log,) = [*temporary.glob("*/*.log"), *Path().glob("own.log")]
    assert f"{log}:\nNo scene" in capsys.readouterr().err


def test_a_temporary_log_is_removed_if_all_went_well(build, temporary):
    random_play(seconds=0.1, env=build, base_port=0)
    assert temporary in Path(launches()[0]["argv"][-1]).parents
    assert not list(temporary.glob("rollick-*"))


@pytest.mark.parametrize(
    ("flags", "arguments", "warnings"),
    [
        ({}, [], 0),
        ({"no_graphics": True}, [], 1),
        ({"no_graphics_monitor": True, "num_envs": 2}, [], 1),
        ({}, ["-nographics"], 1),
    ],
)
def test_a_camera_without_graphics_gets_a_warning(build, flags, arguments, warnings, capsys):
    pictures = ["--pictures", "Eye", "Floor-OneHot", "Match3 Sensor (cells)"]
    random_play(seconds=0.1, env=build, base_port=0, env_args=arguments + pictures, **flags)
    printed = capsys.readouterr().err
    assert printed.count("cannot render") == printed.count("picture sensor `Eye`") == warnings


def test_a_file_that_is_no_program_is_refused():
    Path("Game.exe" if IS_WINDOWS else "Game").write_text("Only text")
    with pytest.raises(GameError, match="built for this system" if IS_WINDOWS else "chmod"):
        train("Game")


def test_what_a_build_has_started_ends_with_it():
    wrapper = """
import pathlib, subprocess, sys
player = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(100)"])
pathlib.Path("pid").write_text(str(player.pid))
player.wait()
"""
    write_program(Path("Game"), wrapper)
    with pytest.raises(GameError, match="did not connect"):
        train("Game", timeout_wait=3)
    with suppress(psutil.NoSuchProcess):
        assert_ended([psutil.Process(int(Path("pid").read_text()))], 2)
