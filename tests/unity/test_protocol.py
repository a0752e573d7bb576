"""A scripted Editor on one thread, and the environment on the other."""

import errno
import socket
import struct
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import psutil
import pytest
from fake_unity import Connection, Dismissed, floats
from hypothesis import given
from hypothesis import strategies as st
from platforms import skip_under_wine

from rollick.config.load import load
from rollick.core import model_file
from rollick.core.environment import GameClosed
from rollick.core.errors import GameError
from rollick.core.parameters import Sampler
from rollick.core.statistics import Aggregation
from rollick.core.steps import Actions, Team
from rollick.core.supervisor import Supervisor
from rollick.evaluation.play.launch import open_environment
from rollick.unity import player, side_channels
from rollick.unity.build import find_executable
from rollick.unity.codec import wire
from rollick.unity.environment import UnityGameEnvironment
from rollick.unity.player import PlayerOptions
from rollick.unity.server import free_port

BRAIN = {"name": "A?team=0", "actions": {"continuous": 1, "branches": [2]}}


def report(agent, value=0, **fields):
    return {"id": agent, "observations": [floats([value])]} | fields


@pytest.fixture
def scripted():
    """Starts `script(connection)`, and gives the environment and the script's future."""
    opened = []

    def start(script, parameters=None, **versions):
        port = free_port()
        engine = side_channels.EngineConfig(84, 84, 5, 20, -1, 60)
        options = PlayerOptions(port, seed=7, areas=3, timeout=20, engine=engine)
        opened.append(Supervisor(UnityGameEnvironment([options]), 0, 0, 1))
        opened[-1].set_parameters(parameters or {})
        opened[-1].reset()
        return opened[-1], pool.submit(script, Connection(port, **versions))

    with ThreadPoolExecutor(1) as pool:
        yield start
        for environment in opened:
            environment.close()


def receive(environment):
    while not (steps := environment.receive()):
        environment.send({})
    return steps


def answer(environment, steps):
    """Each agent is told its own observation."""
    seen = {name: step.decisions.observations[0] for name, step in steps.items() if step.decisions}
    environment.send({name: Actions(x[:, :1], x[:, :1].astype(int)) for name, x in seen.items()})


def test_the_handshake_carries_seed_areas_engine_and_parameters(scripted):
    def script(unity):
        handshake = unity.shake_hands()
        unity.step({"A?team=0": [report(0)]}, [BRAIN])
        return handshake

    environment, game = scripted(script, {"g": Sampler("uniform", (1, 2), seed=5)})
    answer(environment, receive(environment))
    welcome, orders = game.result()
    assert (welcome.seed, welcome.areas, orders.command) == (7, 3, wire.RESET)
    assert not welcome.capabilities.analytics
    frames = list(side_channels.frames(orders.side_channels))
    assert (side_channels.ENGINE, struct.pack("<if", 2, 20)) in frames
    assert frames[-1] == (
        side_channels.PARAMETERS,
        struct.pack("<i1siiiff", 1, b"g", 1, 5, 0, 1, 2),
    )


def test_ragged_reports_become_slots_and_get_their_own_actions(scripted):
    def script(unity):
        unity.shake_hands()
        other = BRAIN | {"name": "A?team=1"}
        first = {
            "A?team=0": [report(9, 1), report(4, done=True)],
            "A?team=1": [report(5, 0)],
            "B": [],
        }
        again = [report(9, done=True, interrupted=True, reward=2), report(9, forbidden=b"\0\1")]
        return [
            unity.step(first, [BRAIN, other]),
            unity.step({"A?team=0": again}),
            unity.exchange(
                reports={
                    "brains": [{"name": "A?team=1", "list": {"agents": [report(5, done=True)]}}]
                }
            ),
        ]

    environment, game = scripted(script)
    steps = []
    for _ in range(3):
        steps.append(receive(environment))
        answer(environment, steps[-1])
    own, other = Team("A", 0), Team("A", 1)
    assert list(map(list, steps)) == [[own, other], [own], [other]]
    first, second, third = steps[0][own], steps[1][own], steps[2][other]
    assert first.endings is None  # That agent never decided.
    assert second.endings.slots == first.decisions.slots != second.decisions.slots
    assert (second.endings.reward, second.endings.interrupted) == (2, True)
    assert (second.decisions.first, second.decisions.allowed.tolist()) == (True, [[True, False]])
    assert (third.decisions, third.endings.slots) == (None, steps[0][other].decisions.slots)
    orders, _, last = game.result()
    told = {entry.name: [list(a.discrete) for a in entry.list.agents] for entry in orders.brains}
    assert told == {"A?team=0": [[1]], "A?team=1": [[0]]}
    assert last.HasField("orders")


def test_new_parameters_go_out_once_and_a_reset_starts_new_episodes_and_groups(scripted):
    def script(unity):
        unity.shake_hands()
        return [unity.step({"A?team=0": [report(0, group=1)]}, [BRAIN]) for _ in range(4)]

    environment, game = scripted(script)
    before = receive(environment)
    environment.set_parameters({"g": Sampler("constant", (1,))})
    answer(environment, before)
    answer(environment, receive(environment))
    environment.reset()
    answer(environment, after := receive(environment))
    orders = [(x.command, bool(x.side_channels)) for x in game.result()]
    assert orders == [(0, True), (0, False), (wire.RESET, False), (0, False)]
    assert after[Team("A")].decisions.first
    assert 0 < before[Team("A")].decisions.group != after[Team("A")].decisions.group


def test_package_1_gets_its_old_actions_and_a_notice(scripted, caplog):
    def script(unity):
        unity.shake_hands()
        return unity.step({"A": [report(0, 2)]}, [{"name": "A", "old_sizes": [3]}])

    environment, game = scripted(script, package="1.0.8", protocol="1.0.0")
    assert receive(environment)[Team("A")].spec.actions.branches == (3,)
    environment.send({Team("A"): Actions(np.zeros((1, 0)), np.array([[2]]))})
    assert game.result().brains[0].list.agents[0].old_floats == struct.pack("<f", 2)
    assert "the model needs com.unity.ml-agents 2.0" in caplog.text


@skip_under_wine("makes gRPC abort on a very large message")
def test_a_message_far_past_4_mib(scripted):
    def script(unity):
        unity.shake_hands()
        unity.step({"A?team=0": [{"observations": [floats(np.ones(10_000_000))]}]}, [BRAIN])

    environment, _ = scripted(script)
    assert receive(environment)[Team("A")].decisions.observations[0].sum() == 10_000_000


def test_a_goodbye_is_answered(scripted):
    def script(unity):
        unity.shake_hands()
        unity.exchange(wire.GOODBYE)

    environment, game = scripted(script)
    with pytest.raises(GameClosed):
        receive(environment)
    assert isinstance(game.exception(), Dismissed)


def test_a_second_client_and_garbage_are_turned_away(scripted, caplog):
    def script(unity):
        unity.shake_hands()
        unity.step({"A?team=0": [report(0)]}, [BRAIN])
        stranger = Connection(unity.port)
        for message in (b"", b"\xff" * 99, wire.envelope(wire.GOODBYE).SerializeToString()):
            assert wire.Envelope.FromString(stranger.call(message)).header.status == wire.GOODBYE
        with pytest.raises(Dismissed):
            stranger.shake_hands()
        with socket.create_connection(("127.0.0.1", unity.port)) as raw:
            raw.sendall(b"GET / HTTP/1.1\r\n\r\n")
        unity.step({"A?team=0": [report(0)]})

    environment, game = scripted(script)
    answer(environment, receive(environment))
    steps = receive(environment)
    assert not steps[Team("A")].decisions.first.any()
    answer(environment, steps)
    assert not game.exception()
    assert "turned away" in caplog.text


def test_another_protocol_is_refused(scripted):
    environment, _ = scripted(Connection.shake_hands, protocol="0.15.0")
    with pytest.raises(GameError, match=r"speaks protocol 0\.15\.0"):
        receive(environment)


def test_a_silent_editor_is_told_of_once_and_may_go_on(scripted, monkeypatch, caplog):
    monkeypatch.setattr(player, "_NOTICE_SECONDS", 0.05)
    unpaused = threading.Semaphore(0)

    def script(unity):
        unity.shake_hands()
        while unpaused.acquire(timeout=20):
            unity.step({"A?team=0": [report(0)]}, [BRAIN])

    environment, _ = scripted(script)
    for _ in range(2):
        assert not any(environment.receive() for _ in range(5))
        unpaused.release()
        answer(environment, receive(environment))
    unpaused.release()
    assert caplog.text.count("It may be paused, or its Console may show an error") == 1


def test_the_editor_is_awaited_on_its_own_port_with_no_warning(monkeypatch, caplog):
    monkeypatch.setattr(player, "_NOTICE_SECONDS", 0.05)
    settings = load(editor_port=(port := free_port()), timeout_wait=1).seeded()
    with closing(open_environment(settings)) as environment:
        socket.create_connection(("127.0.0.1", port)).close()
        with pytest.raises(GameError, match=f"Press Play.*Editor Training Port must be {port}"):
            receive(environment)
    assert "paused" not in caplog.text


def test_a_busy_port_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(GameError, match=f"Port {port} is in use.*--base-port.*--editor-port"):
            UnityGameEnvironment([PlayerOptions(port)])


def test_a_forbidden_port_is_not_called_busy(monkeypatch):
    refusal = OSError(errno.EACCES, "Permission denied")
    monkeypatch.setattr(socket, "create_server", Mock(side_effect=refusal))
    with pytest.raises(GameError, match=r"forbids port 80\..*Windows reserves.*--base-port"):
        UnityGameEnvironment([PlayerOptions(80)])


@skip_under_wine("does not list a process's listening sockets")
def test_only_loopback_is_listened_on():
    port = free_port()
    environment = UnityGameEnvironment([PlayerOptions(port)])
    addresses = {c.laddr.ip for c in psutil.Process().net_connections() if c.laddr.port == port}
    environment.close()
    assert addresses
    assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


@given(st.text(), st.floats(width=32, allow_nan=False), st.sampled_from(Aggregation), st.binary())
def test_statistics_are_read_among_a_games_own_channels(tag, value, aggregation, other):
    key = tag.encode()
    payload = struct.pack(f"<i{len(key)}sfi", len(key), key, value, aggregation)
    data = side_channels.frame(bytes(16), other) + side_channels.frame(
        side_channels.STATISTICS, payload
    )
    assert side_channels.read_statistics(data) == [(tag, value, aggregation)]
    with pytest.raises(GameError, match="damaged"):
        side_channels.read_statistics(data[:-1])


@pytest.mark.parametrize(
    ("platform", "given_path", "program"),
    [
        ("linux", "my.app.v2/Game", "my.app.v2/Game.x86_64"),
        ("linux", "Game.exe", "Game.x86_64"),
        ("win32", "Game v1.2", "Game v1.2.exe"),
        ("win32", "Build", "Build/Zoo.exe"),
        ("darwin", "Game.app", "Game.app/Contents/MacOS/Other"),
    ],
)
def test_the_program_is_found_in_a_build(platform, given_path, program):
    for path in map(Path, [program, "Build/UnityCrashHandler64.exe"]):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o755)
    assert find_executable(given_path, platform) == Path(program).absolute()


@pytest.mark.parametrize("module", [wire, model_file])
def test_the_compiled_schema_is_that_of_the_source(module):
    source = Path(module.__file__).with_suffix(".proto")
    protoc = [sys.executable, "-m", "grpc_tools.protoc", f"-I{source.parent}"]
    subprocess.run([*protoc, "--descriptor_set_out=fresh.binpb", source.name], check=True)
    assert Path("fresh.binpb").read_bytes() == source.with_suffix(".binpb").read_bytes()
