import socket
from contextlib import closing

import psutil
import pytest
from platforms import skip_under_wine

from rollick.cli.main import main
from rollick.monitor.dashboard.server import Dashboard, make_app


@pytest.fixture
def client(results):
    return make_app(results).test_client()


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:5200", 200), ("127.0.0.1:1", 200), ("example.test", 400), ("localhost.test", 400)],
)
def test_only_this_machines_own_names_are_answered(client, host, status):
    for path in ("/", "/api/runs"):
        assert client.get(path, headers={"Host": host}).status_code == status


def test_it_only_reads_and_only_runs_that_it_lists(client, results):
    (results / "a").rename("a")
    before = {path: path.stat().st_mtime for path in results.rglob("*")}
    assert client.get("/api/run?run=sweep/old").json["behaviors"][0]["steps"] == 400_000
    for name in ("../a", "sweep/../../a", str(results.with_name("a").absolute())):
        assert client.get("/api/run", query_string={"run": name}).status_code == 404
    assert client.get("/static/page.css").status_code == 404
    assert client.post("/api/runs").status_code == 405
    assert before == {path: path.stat().st_mtime for path in results.rglob("*")}


def test_a_built_in_game_is_played_for_its_video_and_no_other_game_is_run(client, results):
    (trace,) = client.get("/api/replay?run=a").json
    assert trace["frames"][0]["count"] == len(trace["rewards"]) == len(trace["discrete"][0]) > 1
    (game := results.with_name("game.py")).write_text("open('ran', 'w')")
    settings = results / "a/configuration.yaml"
    settings.write_text(settings.read_text().replace("env_path: Basic", f"env_path: {game}:A"))
    assert client.get("/api/replay?run=a").status_code == 422
    assert not game.with_name("ran").exists()


@skip_under_wine("does not list a process's listening sockets")
def test_it_listens_on_loopback(results):
    with closing(Dashboard(results, 0)) as dashboard:
        port = int(dashboard.address().strip("/").rpartition(":")[2])
        own = [x.laddr for x in psutil.Process().net_connections() if x.status == "LISTEN"]
        assert {address.ip for address in own if address.port == port} == {"127.0.0.1"}


def test_it_explains_a_port_that_is_taken(results, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["dashboard", "--no-browser", "--port", str(taken.getsockname()[1])]) == 2
    assert "Choose another --port" in capsys.readouterr().err
