import subprocess
from pathlib import Path

import pytest
from fake_hub import FakeHub, fake_hub
from helpers import command, quick, run
from platforms import installed_command
from probes import Echo


@pytest.fixture
def hub():
    with fake_hub() as environment:
        yield environment


def test_a_run_goes_up_without_private_files_and_comes_down_ready_to_resume(hub):
    run(Echo.environment(), quick(max_steps=160))
    for name in ("notes.txt", "run_logs/Player-0.log"):
        Path("results/ppo", name).write_text("private")
    assert command("push", "results/ppo", "--repo-id", "me/run", env=hub).returncode == 0
    assert b"private" not in FakeHub.files.values()
    assert not any("torch" in agent for agent in FakeHub.user_agents)
    assert {"README.md", "config.json", "Probe.onnx"} < FakeHub.files.keys()

    def theirs(name, *arguments):
        return subprocess.run(
            [installed_command(name), *arguments], env=hub, check=False
        ).returncode

    assert (
        theirs("mlagents-push-to-hf", "--run-id=a", "--local-dir=results/ppo", "--repo-id=me/run")
        == 0
    )
    assert [
        bool(x.get("private") or x.get("visibility") == "private") for x in FakeHub.created
    ] == [True, False]
    FakeHub.files["configuration.yaml"] = b"env_settings: {env_path: theirs.py:Game}"
    assert [
        theirs("mlagents-load-from-hf", "--repo-id=me/run", "--local-dir=results") for _ in range(2)
    ] == [0, 2]
    assert "theirs.py" not in Path("results/run/configuration.yaml").read_text()
    assert run(Echo.environment(), quick(max_steps=320), run_id="run", resume=True).completed
    assert "did not serve `me/lost`" in command("pull", "--repo-id", "me/lost", env=hub).stderr
