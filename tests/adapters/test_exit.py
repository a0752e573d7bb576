"""Scripts that never call `close`."""

import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from fake_unity import write_build

from rollick.unity.server import free_port

SCRIPT = """
import sys
import rollick
from rollick.mlagents_envs.environment import UnityEnvironment

build, *ports = sys.argv[1:]
openers = [UnityEnvironment, rollick.gym_vector_env, rollick.pettingzoo_env]
games = [start(build, base_port=int(port)) for start, port in zip(openers, ports)]
for game in games:
    game.reset()
"""


@pytest.mark.parametrize(("ending", "code"), [("", 0), ("raise KeyError", 1)])
def test_a_script_exits_and_its_games_have_gone_by_then(ending, code):
    arguments = [write_build(Path("Game")), *(str(free_port()) for _ in range(3))]
    line = [sys.executable, "-c", SCRIPT + ending, *arguments]
    done = subprocess.run(line, capture_output=True, text=True, timeout=120, check=False)
    assert (done.returncode, done.stderr.count("Traceback")) == (code, code)
    launches = map(json.loads, Path("launches.jsonl").read_text().splitlines())
    assert [psutil.pid_exists(launch["pid"]) for launch in launches] == [False] * 3
