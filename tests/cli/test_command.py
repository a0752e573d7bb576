import os
import re
import subprocess
from pathlib import Path

import pytest
import yaml
from helpers import ROLLICK, command
from platforms import IS_WINDOWS, installed_command

from rollick import evaluate
from rollick.cli.main import main


def test_3dball_needs_nothing_else():
    done = command("train", "3DBall", "--seed", 1)
    complaints = done.stderr.replace("Failed to create DXGI factory.\n", "")  # Wine has no screen.
    assert (done.returncode, complaints) == (0, "")
    assert "For 3DBall, `auto` has chosen" in done.stdout
    flags = {"env": "3DBall", "episodes": 64, "num_areas": 64, "seed": 1, "quiet": True}
    assert evaluate("results/run1/3DBall.onnx", **flags)["3DBall"]["score"] >= 95
    assert f"ship {Path('results/run1/3DBall.onnx')}" in done.stdout.splitlines()[-1]


def test_mlagents_learn_is_the_same_command():
    program = installed_command("mlagents-learn")
    done = subprocess.run(
        [program, "Basic", "--run-id=b", "--torch"], capture_output=True, text=True, check=True
    )
    assert float(re.findall(r"Mean Reward: (\d+\.\d+)", done.stdout)[-1]) >= 0.9
    assert "--torch has no effect" in done.stderr


@pytest.mark.skipif(IS_WINDOWS, reason="Python has no pseudo-terminals on Windows, or under Wine")
def test_a_terminal_gets_a_progress_bar():
    reader, writer = os.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen([*ROLLICK, "train", "Basic"], stdout=writer, env=environment):
        os.close(writer)
        shown = b""
        with pytest.raises(OSError, match="Input/output"):  # noqa: PT012 - how a terminal ends
            while part := os.read(reader, 65536):
                shown += part
    assert re.search(rb"Basic.*[\d,]+ steps.*\d:\d\d:\d\d.*\n.*score 0\.\d{3}", shown)
    assert b"Step: 5000." not in shown


def test_config_prints_yaml_and_warns_on_standard_error(capsys):
    Path("a.yaml").write_text("behaviors:\n  A:\n    network_settings: {memory_size: 8}\n")
    arguments = ["--time-sc=3", "--deterministic", "--env-args", "--seed", "4"]
    assert main(["config", "a.yaml", *arguments]) == 0
    printed, warned = capsys.readouterr()
    settings = yaml.safe_load(printed)
    assert settings["behaviors"]["A"]["network_settings"]["deterministic"]
    assert settings["engine_settings"]["time_scale"] == 3
    assert (settings["env_settings"]["env_args"], settings["env_settings"]["seed"]) == (
        ["--seed", "4"],
        -1,
    )
    assert warned.startswith("[WARNING] a.yaml, line 3: `memory_size`")


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        (["missing.yaml"], 1, "Cannot read the configuration missing.yaml"),
        (["--num-envs", "2"], 1, "--num-envs needs a build"),
        (["--num-envs", "two"], 2, "--num-envs: `num_envs` must be a number"),
        (["--run-id", "../x"], 2, "must name a folder inside the results"),
        (["--env", "3dball"], 1, "Did you mean `3DBall`?"),
        (["Basic", "--resume"], 1, "There is no checkpoint to resume"),
        (["Basic", "--initialize-from", "x"], 1, "There is no run to initialize from"),
        (["Basic", "--torch-device", "cuda:99"], 1, "cannot use the device `cuda:99`"),
    ],
)
def test_an_error_is_one_message_and_writes_nothing(arguments, status, complaint, capsys):
    assert main(["train", *arguments]) == status
    assert complaint in capsys.readouterr().err
    assert not list(Path().iterdir())


@pytest.mark.parametrize("arguments", [["--help"], ["config", "3DBall"]])
def test_pytorch_is_not_loaded_until_it_is_needed(arguments):
    done = command(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "pydantic" in done.stderr
    assert "torch" not in done.stderr
