"""Unity's side of the protocol: a connection for tests to script, and a small build."""

import argparse
import io
import json
import os
import random
import sys
import time
from pathlib import Path

import grpc
import numpy as np
from PIL import Image

from rollick.unity.codec import wire


class Dismissed(Exception):
    pass


class Connection:
    def __init__(self, port, package="3.0.0", protocol="1.5.0", host="127.0.0.1"):
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        self.port, self.channel = port, grpc.insecure_channel(f"{host}:{port}", options)
        self.call = self.channel.unary_unary(f"/{wire.SERVICE}/{wire.METHOD}")
        self.greeting = {"protocol_version": protocol, "package_version": package}

    def exchange(self, status=wire.GO_ON, **from_game):
        message = wire.Envelope(header={"status": status}, from_game=from_game)
        reply = wire.Envelope.FromString(self.call(message.SerializeToString(), timeout=120))
        if reply.header.status != wire.GO_ON:
            raise Dismissed
        return reply.to_game

    def shake_hands(self):
        return self.exchange(greeting=self.greeting).welcome, self.exchange().orders

    def step(self, reports, brains=(), side_channels=b""):
        entries = [{"name": name, "list": {"agents": agents}} for name, agents in reports.items()]
        news = {"brains": entries, "side_channels": side_channels}
        return self.exchange(reports=news, greeting={"brains": brains}).orders


def floats(values, shape=None, **fields):
    packed = np.asarray(values, "<f4")
    return {"shape": shape or packed.shape, "floats": {"packed": packed.tobytes()}} | fields


def png(planes):
    """From (3, H, W)."""
    data = io.BytesIO()
    Image.fromarray(np.asarray(planes, np.uint8).transpose(1, 2, 0)).save(data, "png")
    return data.getvalue()


def write_build(path):
    """Gives the path of the program, which ends in `.exe` on Windows."""
    from platforms import script_as_program  # It brings pytest, which would slow every launch.

    return script_as_program(path, Path(__file__))


def play(options):
    """Eight agents repeat a bit. The third choice is always forbidden."""
    connection, name = Connection(options.mlagents_port), f"{options.behavior}?team=0"
    welcome, _ = connection.shake_hands()
    with Path("launches.jsonl").open("a", encoding="utf-8") as log:
        print(json.dumps({"pid": os.getpid(), "argv": sys.argv, "seed": welcome.seed}), file=log)
    if options.logFile:
        options.logFile.write_text(f"Joué with the seed {welcome.seed}\n", encoding="utf-8")
    rng, endings = random.Random(welcome.seed), []
    brains = [{"name": name, "actions": {"branches": [3]}}]
    pictures = [floats(np.full((3, 4, 4), 0.8), name=sensor) for sensor in options.pictures]
    for frame in range(options.frames):
        bits = [rng.randrange(2) for _ in range(8)]
        seen = [floats([2 * bit - 1], name="bit") for bit in bits]
        time.sleep(options.sleep)
        if frame == options.fault_at and options.faulty_seed in (None, welcome.seed):
            seen[3] = FAULTS[options.fault]()
        asks = [
            {"id": i, "observations": [x, *pictures], "forbidden": b"\0\0\1"}
            for i, x in enumerate(seen)
        ]
        orders, brains, endings = connection.step({name: endings + asks}, brains), [], []
        for entry in orders.brains:
            for ask, bit, action in zip(asks, bits, entry.list.agents, strict=True):
                assert action.discrete[0] != 2
                endings.append(ask | {"done": True, "reward": action.discrete[0] == bit})
    connection.exchange(wire.GOODBYE)


FAULTS = {
    "crash": lambda: os._exit(139),
    "hang": lambda: time.sleep(600),
    "either": lambda: os._exit(139) if random.random() < 0.7 else time.sleep(600),
    "nan": lambda: floats([np.nan], name="bit"),
    "shape": lambda: floats([1, 2], name="bit"),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--mlagents-port", type=int)
    parser.add_argument("-logFile", type=Path)
    parser.add_argument("--behavior", default="Echo")
    parser.add_argument("--pictures", nargs="*", default=[])
    parser.add_argument("--frames", type=int, default=10**9)
    parser.add_argument("--fault", choices=FAULTS)
    parser.add_argument("--fault-at", type=int, default=-1)
    parser.add_argument("--faulty-seed", type=int)
    parser.add_argument("--sleep", type=float, default=0)
    try:
        play(parser.parse_known_args()[0])
    except (Dismissed, grpc.RpcError):
        sys.exit()
