"""Each kind of agent, in a whole run of `auto`, and each of the SDK's sensors, at two sizes."""

import itertools
import json
import os
import re
import time
import timeit
from unittest import mock

import numpy as np

from benchmarks.timing.commands import SIZES
from benchmarks.timing.limits import peak_megabytes
from rollick.sdk import Body, BodySensor, Collider, Fan, Grid, GridSensor, Hit, Pose, RaySensor

MEMORY = {"network_settings": {"memory": {"sequence_length": 32}}}
KINDS = {
    "a vector": ("3DBall", 8, 10_000, {}),
    "rays": ("PushBlock", 8, 10_000, {}),
    "entities": ("{games}/shooter.py:Shooter5", 4, 4000, {}),
    "a board": ("{games}/snake.py:Snake", 4, 4000, {}),
    "a camera, replayed": ("Visual3DBall", 2, 1500, {}),
    "a camera, with PPO": ("GridWorld", 2, 2500, {}),
    "memory": ("Hallway", 8, 8000, MEMORY),
    "a group": ("DungeonEscape", 4, 8000, {}),
    "self-play": ("Tennis", 8, 8000, {"self_play": {}}),
    "20 joints": ("Crawler", 2, 5000, {}),
}
"""The game, its areas and steps at the small size, and what `auto` must be told."""


def whole_run(peers, seed, kind, size):
    """Give a run's seconds, and the learner's milliseconds for a step."""
    game, areas, steps, settings = KINDS[kind]
    config = {"default_settings": {"trainer_type": "auto", "max_steps": steps * size} | settings}
    flags = ["--env", game.format(games=peers.shared / "games"), "--num-areas", areas * size]
    run_id, began = re.sub(r"\W", "-", f"{kind}-{size}-{seed}"), time.perf_counter()
    assert not peers.start("rollick", run_id, config, *flags, "--seed", seed).wait()
    seconds = time.perf_counter() - began
    timers = json.loads((peers.folder / run_id / "run_logs/timers.json").read_text())
    return seconds, 1000 * timers["children"]["learning"]["total"] / (steps * size)


def agents(peers, seed):
    for kind, (_, areas, steps, _) in KINDS.items():
        if re.search(peers.options.only, kind):
            seconds, learning = zip(*(whole_run(peers, seed, kind, n) for n in SIZES), strict=True)
            yield f"seconds with {kind}, for {steps:,} steps in {areas} areas and 10x both", seconds
            yield f"the learner's ms a step with {kind}", learning


def sensor(kind, size):
    """The game's own answers are ready, so only the sensor's work is timed."""
    pose = Pose.at((1, 0, 2), 30)
    if kind == "rays":
        hit = Hit("wall", 0.5)
        return RaySensor(Fan(("wall", "foe"), 3 * size), lambda: pose, lambda *_: hit)
    if kind == "bodies":
        bodies = [Body((x, 0, 0), parent=max(0, x - 1)) for x in range(5 * size)]
        return BodySensor("root", lambda: bodies)
    side, thing = round(8 * size**0.5), [Collider("wall", np.zeros(3), np.ones(3))]
    answers = itertools.cycle([thing, *[()] * 7])
    return GridSensor(Grid(("wall", "foe"), (side, side)), lambda: pose, lambda *_: next(answers))


def sensors(peers, seed):
    titles = {"rays": "7 and 61 rays", "bodies": "5 and 50 bodies", "grid": "8x8 and 25x25 cells"}
    for kind, title in titles.items():
        timings = (timeit.repeat(sensor(kind, size).read, number=100) for size in SIZES)
        yield f"ms for a read of {title}", [10 * min(seconds) for seconds in timings]


def cameras(peers, seed):
    def peak(count):
        config = {"default_settings": {"trainer_type": "auto", "max_steps": 20_000}}
        run_id, game = f"cameras-{count}-{seed}", ["--scene", "camera", "--agents", count]
        return peak_megabytes(
            peers.start("rollick", run_id, config, *peers.on_standin(run_id, game))
        )

    yield "peak MB with 40 and 400 camera agents", [peak(40 * size) for size in SIZES]


def saving(peers, seed):
    def longest_pause(steps):
        """The game stops by itself after one save, since a run's last one is never hurried."""
        own = {"checkpoint_interval": steps, "keep_checkpoints": 1, "effort": 0.1}
        own["max_steps"] = 10 * steps
        config = {"default_settings": {"trainer_type": "auto", **own}}
        game = ["--scene", "rays", "--agents", 32, "--frames", steps // 32 + 1000]
        with mock.patch.dict(os.environ, WARM_FRAMES=str(steps // 32 - 100)):
            _, report = peers.train("rollick", f"saving-{steps}-{seed}", config, game)
        return report["longest_wait_ms"]

    yield (
        "the longest pause in ms, with a replay of 25k and 250k steps",
        [longest_pause(25_000 * size) for size in SIZES],
    )


ROWS = {x.__name__: x for x in (agents, sensors, cameras, saving)}
