"""Do runs and parsers survive injected faults?

It needs Linux.
"""

import argparse
import errno
import itertools
import json
import logging
import multiprocessing
import os
import random
import resource
import sys
import tempfile
import threading
import time
from contextlib import chdir, suppress
from pathlib import Path
from unittest import mock

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
import fuzzing
import onnx
import psutil
from fake_unity import write_build
from helpers import charts, quick

import rollick
from rollick.checkpoints.checkpoint import read_checkpoint
from rollick.core.errors import ResultsError
from rollick.unity.server import free_port

RUN = Path("results/ppo")
CHURN = """
import time
from rollick.sdk import Agent, Group

class Mayfly(Agent):
    branches = (2,)

    def observe(self):
        self.bit = self.academy.rng.integers(2)
        return self.bit

    def act(self, action):
        self.add_reward(0.1 * (action.discrete[0] == self.bit))
        if self.academy.rng.random() < 0.1:
            self.academy.remove(self)

def swarm(area):
    def hatch(tick):
        time.sleep(0.02)
        Group(area.add(Mayfly()) for _ in range(area.academy.rng.integers(4)))

    area.academy.before_tick.append(hatch)

"""


def assert_whole():
    for path in RUN.rglob("*.pt"):
        if path.name not in ("moment.pt", "replay.pt"):
            read_checkpoint(path)
    for path in RUN.rglob("*.onnx"):
        onnx.checker.check_model(path)


def kills(count):
    """A run that saves all the time is killed at a random moment, and resumed, again and again."""
    replay = {"save_replay_buffer": True, "buffer_size": 5000}
    settings = quick(
        "sac", hyperparameters=replay, max_steps=10**9, checkpoint_interval=64, summary_freq=32
    )
    flags = {"env": "Basic", "num_areas": 16, "no_overlap": True, "quiet": True, "seed": 1}
    rollick.train({"default_settings": settings | {"max_steps": 200}}, **flags)
    rng, newest, mid_write = random.Random(0), RUN / "Basic/checkpoint.pt", 0
    for _ in range(count):
        # Forked, to spare each the seconds that PyTorch takes to start.
        work = {"args": [{"default_settings": settings}], "kwargs": flags | {"resume": True}}
        trainer = multiprocessing.get_context("fork").Process(target=rollick.train, **work)
        before = read_checkpoint(newest).step
        trainer.start()
        while read_checkpoint(newest).step == before:
            assert trainer.is_alive(), "a resume failed"
            time.sleep(0.05)
        time.sleep(rng.uniform(0, 0.3))
        assert trainer.is_alive()
        trainer.kill()
        trainer.join()
        mid_write += any(RUN.rglob("*.partial"))
        assert_whole()
        assert read_checkpoint(newest).step > before
    steps = list(charts(RUN / "Basic")["Policy/Entropy"])
    assert steps == sorted(steps)
    return f"{count} kills, {mid_write} of them in the middle of a file, and {count} good resumes"


def crashes(count):
    """One player of two crashes or hangs at its 8th frame, until it has done so often enough."""
    flags = {
        "num_envs": 2,
        "timeout_wait": 3,
        "max_lifetime_restarts": -1,
        "restarts_rate_limit_n": -1,
    }
    arguments = ["--fault", "either", "--fault-at", 8, "--faulty-seed", 1, "--sleep", 0.005]
    limit = quick(max_steps=10**9, summary_freq=10**9)

    def stop_when_done():
        while len(launches := Path("launches.jsonl").read_text().splitlines()) < count + 2:
            time.sleep(0.2)
        os.kill(os.getpid(), 2)
        return launches

    Path("launches.jsonl").touch()
    threading.Thread(target=stop_when_done, daemon=True).start()
    where = {"env": write_build(Path("Game")), "env_args": arguments, "base_port": free_port()}
    (progress,) = rollick.train(
        {"default_settings": limit}, seed=0, quiet=True, **flags, **where
    ).behaviors.values()
    seeds = [json.loads(line)["seed"] for line in Path("launches.jsonl").read_text().splitlines()]
    assert (seeds.count(0), seeds.count(1) > count) == (1, True)
    assert progress.mean_reward > 0.9
    return f"{count} crashes and hangs of one player, and a reward of {progress.mean_reward:.2f}"


def full_disk(count):
    """From its nth file on, a resumed run can write only half of what it tries to."""
    settings = quick(
        "sac",
        hyperparameters={"save_replay_buffer": True},
        checkpoint_interval=160,
        summary_freq=80,
    )
    flags = {"env": "Basic", "num_areas": 16, "no_overlap": True, "quiet": True, "seed": 1}

    def train(more, **start):
        reached = read_checkpoint(RUN / "Basic/checkpoint.pt").step if start else 0
        rollick.train(
            {"default_settings": settings | {"max_steps": reached + more}}, **flags, **start
        )

    class Filling:
        def __init__(self, file):
            self.file = file

        def __getattr__(self, name):
            return getattr(self.file, name)

        def __enter__(self):
            return self

        def __exit__(self, *failure):
            self.file.close()

        def write(self, data):
            self.file.write(data[: len(data) // 2])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    train(160)
    for room in range(count + 1):
        opened, plain_open = itertools.count(), Path.open

        def filling_open(
            path, mode="r", *more, room=room, opened=opened, plain_open=plain_open, **named
        ):
            file = plain_open(path, mode, *more, **named)
            return Filling(file) if mode[0] in "wa" and next(opened) >= room else file

        said = None
        try:
            with mock.patch.object(Path, "open", filling_open):
                train(320, resume=True)
        except ResultsError as error:
            said = str(error)
        if said is None:
            break
        assert "No space left on device" in said
        assert_whole()
        train(16, resume=True)
    return f"the disk filled at each of {room} writes, with a clear error and a good resume"


def soak(seconds):
    """Groups hatch and die all the time, in two served games. All processes are measured."""
    Path("churn.py").write_text(CHURN)
    samples, trainer = [], psutil.Process()

    def watch():
        for _ in range(20):
            time.sleep(seconds / 21)
            family = [trainer, *trainer.children(recursive=True)]
            samples.append(
                (sum(x.memory_info().rss for x in family) / 1e6, sum(x.num_fds() for x in family))
            )

    threading.Thread(target=watch, daemon=True).start()
    settings = quick(
        trainer_type="poca", max_steps=10**9, checkpoint_interval=5000, summary_freq=1000
    )
    flags = {
        "env": "churn.py:swarm",
        "num_envs": 2,
        "base_port": free_port(),
        "time_limit": f"{seconds}s",
    }
    (progress,) = rollick.train(
        {"default_settings": settings}, quiet=True, **flags
    ).behaviors.values()
    (early, early_files), (late, late_files) = samples[9], samples[-1]
    assert late < 1.05 * early
    assert late_files <= early_files + 2
    half = f"{early:.0f} MB and {early_files} handles half way"
    end = f"{late:.0f} MB and {late_files} at the end"
    return f"{progress.steps:,} steps in {seconds} s: {half}, {end}"


def fuzz(seconds, *names):
    logging.disable()
    cap = psutil.Process().memory_info().vms + 2**31
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_AS, (cap, resource.getrlimit(resource.RLIMIT_AS)[1]))
    reports = (
        f"{name}: {fuzzing.fuzz(name, seconds=seconds):,} inputs"
        for name in names or fuzzing.PARSERS
    )
    return f"{seconds} s each, with no crash, hang or large allocation: " + "; ".join(reports)


# Each check's full size, and its short one.
CHECKS = {kills: (200, 4), crashes: (50, 4), full_disk: (100, 4), soak: (1200, 20), fuzz: (600, 1)}


def main():
    by_name = {check.__name__: check for check in CHECKS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", default=list(by_name), help=", ".join(by_name))
    parser.add_argument("--short", action="store_true")
    options = parser.parse_args()
    logging.getLogger("tensorboard").setLevel(logging.ERROR)
    for name in options.checks:
        check, *parts = name.split(":")
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            print(
                f"{check}: {by_name[check](CHECKS[by_name[check]][options.short], *parts)}",
                flush=True,
            )


if __name__ == "__main__":
    main()
