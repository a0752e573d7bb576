import os
from pathlib import Path

from helpers import command


def test_a_run_leaves_nothing_in_the_home_folder_but_rollicks_cache():
    """A library that reports on its use keeps an id for the device, or a queue of events, there."""
    (home := Path("home").absolute()).mkdir()
    plain = {k: x for k, x in os.environ.items() if not k.startswith(("ORT_", "XDG_", "NUMBA_"))}
    env = plain | dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), str(home))
    Path("a.yaml").write_text("default_settings: {max_steps: 100}")
    assert command("train", "a.yaml", "--env", "Basic", env=env).returncode == 0
    assert (
        command("eval", "results/ppo", "--env", "Basic", "--episodes", 1, env=env).returncode == 0
    )
    left = [str(path.relative_to(home)) for path in home.rglob("*") if path.is_file()]
    assert [name for name in left if "rollick" not in name] == []
