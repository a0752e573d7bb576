"""Sound inputs for each of Rollick's parsers, damaged at random. Only its own errors may result."""

import random
import re
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from fake_unity import floats, png
from google.protobuf.message import DecodeError
from probes import HYBRID, Echo, Look
from recordings import record

from rollick.config.load import load
from rollick.core.errors import RollickError
from rollick.core.parameters import Sampler
from rollick.core.statistics import Statistic
from rollick.games.catalog import bundled_config
from rollick.unity import side_channels
from rollick.unity.behavior import Behavior, BrainReports
from rollick.unity.codec import wire
from rollick.unity.codec.decode import read_action_spec, read_team, read_version
from rollick.unity.demo import read_demo
from rollick.unity.player import PlayerOptions, UnityPlayer

SLOWEST_SECONDS = 5
OLD_CONFIG = b"""\
default: {trainer: sac, use_recurrent: true, num_update: 2, pretraining: {demo_path: a}}
A: {gamma: 0.9, use_curiosity: true, self_play: {play_against_current_self_ratio: 1}}
B: {reward_signals: {gail: {demo_path: a, encoding_size: 8}, reward_signal_num_update: 1}}
curriculum: {A: {thresholds: [1, 2], parameters: {x: [1, 2, 3]}}}
parameter_randomization: {y: {sampler-type: multirange_uniform, intervals: [[1, 2]]}}
"""
WORDS = [
    *(b"\xff\xff\xff\xff\x07", b"\xff" * 9 + b"\x01", b"\0\0\0\0", b"\0\0\xc0\x7f", b"\xff\xfe"),
    *(
        b"[]",
        b"{}",
        b"~",
        b"-1",
        b"0",
        b"1e999",
        b"9" * 400,
        b"&a ",
        b"*a",
        b"<<: ",
        b"? ",
        b"- ",
        b"!!set ",
    ),
]


def config_seeds():
    whole = load(bundled_config("Tennis")).to_yaml().encode()
    return [OLD_CONFIG, whole, *(bundled_config(x).read_bytes() for x in ("WallJump", "Sorter"))]


def read_config(data):
    Path("fuzz.yaml").write_bytes(data)
    load("fuzz.yaml").seeded().to_yaml()


def read_recording(data):
    Path("fuzz.demo").write_bytes(data)
    read_demo(Path("fuzz.demo"))


def message_seeds():
    picture = {"shape": [2, 4, 5], "is_png": True, "pngs": 2 * png(np.ones((3, 4, 5)))}
    seen = [
        floats([1, 2]),
        floats(np.ones((2, 2, 3))),
        picture | {"channel_mapping": [0, 0, 0, 1, 1, 1]},
        picture,
    ]
    agents = [
        {"id": x // 2, "observations": seen, "forbidden": b"\0\1", "done": x == 1, "group": 1}
        for x in range(3)
    ]
    brain = {"name": "A?team=1", "actions": {"continuous": 1, "branches": [2]}}
    greeting = {"package_version": "3.0.0-exp.1", "brains": [brain]}
    reports = {"brains": [{"name": "A?team=1", "list": {"agents": agents}}]}
    return [wire.Envelope(from_game={"greeting": greeting, "reports": reports}).SerializeToString()]


def read_message(data):
    """As a player's call is read, from the point where protobuf has taken it."""
    with suppress(DecodeError):
        sent = wire.Envelope.FromString(data).from_game
        player = type(
            "Stub", (SimpleNamespace,), {"sensors": UnityPlayer.sensors, "__hash__": lambda self: 0}
        )(
            options=PlayerOptions(),
            _package=read_version(sent.greeting.package_version),
            brains={brain.name: read_action_spec(brain) for brain in sent.greeting.brains},
        )
        for entry in sent.reports.brains:
            if entry.name in player.brains and entry.list.agents:
                batch = BrainReports(player, entry.name, entry.list.agents)
                Behavior("A", batch).read(read_team(entry.name), [batch])


def channel_seeds():
    samplers = {"a": Sampler("constant", (1,)), "b": Sampler("multirangeuniform", (1, 2, 3, 4))}
    return [
        side_channels.write_statistics([Statistic("a/b", [1, 2])])
        + side_channels.write_parameters(samplers)
    ]


def read_channels(data):
    side_channels.read_statistics(data)
    for sampler in side_channels.read_parameters(data).values():
        sampler.draw(np.random.default_rng(0), 1)


PARSERS = {
    "configurations": (config_seeds, read_config),
    "recordings": (
        lambda: [Path(record(x, HYBRID, steps=3)).read_bytes() for x in (Echo, Look)],
        read_recording,
    ),
    "messages": (message_seeds, read_message),
    "channels": (channel_seeds, read_channels),
}


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 3, 6])):
        at, word = rng.randrange(len(data) + 1), rng.choice(WORDS)
        tokens = [found.span() for found in re.finditer(rb"[\w.]+", data)] or [(0, 0)]
        (start, end), other = rng.choice(tokens), slice(*rng.choice(tokens))
        changes = [
            (slice(at, at + 1), rng.randbytes(1)),
            (slice(at, at + 1), bytes([rng.randrange(8)])),
            (slice(at, at + len(word)), word),
            (slice(at, at + rng.randrange(20)), b""),
            (slice(at, at), data[rng.randrange(at + 1) :][: rng.randrange(80)]),
            (slice(start, end), word),
            (slice(start, end), data[other]),
        ]
        place, new = rng.choice(changes)
        data[place] = new
    return bytes(data)


def fuzz(name, seconds=float("inf"), count=float("inf")):
    """Gives the number of inputs tried."""
    make_seeds, parse = PARSERS[name]
    seeds, rng, tried, end = make_seeds(), random.Random(0), 0, time.monotonic() + seconds
    for seed in seeds:
        parse(seed)
    while tried < count and (start := time.monotonic()) < end:
        data, tried = damaged(rng.choice(seeds), rng), tried + 1
        try:
            with suppress(RollickError):
                parse(data)
            assert time.monotonic() - start < SLOWEST_SECONDS
        except Exception as error:
            error.add_note(f"The input was {data!r}")
            raise
    return tried
