"""How near Rollick comes to what the game, the arithmetic and the machine allow."""

import json
import time
from contextlib import suppress
from functools import partial

import numpy as np
import psutil
import torch

from benchmarks.support.peers import TRAINERS
from rollick.config.load import load
from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.learn.compute.dispatch import OperatorObserver
from rollick.learn.compute.kernels.lowering import lower
from rollick.learn.compute.kernels.program import Program
from rollick.learn.data.tree import as_tensors, extended, take
from rollick.learn.learner import LearnerContext
from rollick.learn.registry import build_learner, choose_recipe

RATE = "decisions_per_second"


def slow_game(peers, seed):
    ball, rays = ["--scene", "ball"], ["--scene", "rays", "--agents", 16]
    work = {
        "PPO on ball": (ball, peers.config("ball", max_steps=30_000)),
        "auto on ball": (ball, {"default_settings": {"trainer_type": "auto", "max_steps": 15_000}}),
        "PPO on rays": (rays, peers.config("rays", max_steps=30_000)),
    }
    for index, (name, (scene, config)) in enumerate(work.items()):
        game = [*scene, "--frame-ms", 5]
        null = json.loads(peers.ask_standin("null_trainer.py", 5, *game))
        _, ours = peers.train("rollick", f"slow-{index}-{seed}", config, game, "--seed", seed)
        yield (
            f"decisions/s of {name} at 5 ms a frame, against the null trainer",
            [
                ours[RATE],
                null[RATE],
            ],
        )


def usual_game(peers, seed):
    """At 200 decisions a second, as in the Editor, `auto` chooses a high effort."""
    game = ["--scene", "ball", "--frame-ms", 60]
    null = json.loads(peers.ask_standin("null_trainer.py", 10, *game))
    config = {"default_settings": {"trainer_type": "auto", "max_steps": 10_000}}
    _, ours = peers.train("rollick", f"usual-{seed}", config, game, "--seed", seed)
    yield "auto's decisions/s at 60 ms a frame, against the null trainer", [ours[RATE], null[RATE]]


def players(peers, seed):
    def rate(count):
        config = peers.config("ball", max_steps=6000 * count)
        game, flags = ["--scene", "ball", "--sleep-ms", 20], ["--num-envs", count, "--seed", seed]
        _, *reports = peers.train("rollick", f"players-{count}-{seed}", config, game, *flags)
        return sum(report[RATE] for report in reports)

    yield "decisions/s of 8 that sleep 20 ms, against one", [rate(8), rate(1)]


def start(peers, seed):
    def seconds(trainer):
        began, config = time.time(), peers.config("ball", max_steps=100, time_horizon=5)
        _, report = peers.train(trainer, f"start-{trainer}-{seed}", config, ["--scene", "ball"])
        return report["first_action_at"] - began

    yield "seconds to the first action, against ML-Agents", list(map(seconds, TRAINERS[::-1]))


def peak_megabytes(process):
    """Of the trainer's processes without the game's. Pages that they share count once."""
    trainer, peak = psutil.Process(process.pid), 0
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [trainer, *trainer.children(recursive=True)]
            own = (x for x in family if "--mlagents-port" not in x.cmdline())
            peak = max(peak, sum(x.memory_full_info().pss for x in own) / 1e6)
        time.sleep(0.2)
    assert not process.returncode
    return peak


def memory(peers, seed):
    sizes = {"buffer_size": 10240, "batch_size": 256, "num_epoch": 1}

    def peak(trainer):
        # Rollick's peak comes late, as the game plays on during the update.
        config = peers.config("camera", hyperparameters=sizes, max_steps=steps[trainer])
        game = peers.on_standin(run_id := f"memory-{trainer}-{seed}", ["--scene", "camera"])
        return peak_megabytes(peers.start(trainer, run_id, config, *game))

    steps = {"rollick": 19_500, "mlagents": 10_500}
    yield "peak MB with 10,240 pictures, against ML-Agents", list(map(peak, steps))


def scaling(peers, seed):
    def cost(areas, buffer, steps):
        changes = {"hyperparameters": {"buffer_size": buffer}, "time_horizon": 64}
        config = peers.config("ppo/3DBall", max_steps=steps, summary_freq=steps, **changes)
        run_id, flags = f"scale-{areas}-{buffer}-{seed}", ["--env", "3DBall", "--num-areas", areas]
        peak = peak_megabytes(peers.start("rollick", run_id, config, *flags))
        timers = json.loads((peers.folder / run_id / "run_logs/timers.json").read_text())
        return sum(timers["children"][x]["total"] for x in ("game", "acting", "waiting")), peak

    base = cost(12, 12_000, 34_000)
    larger = {"agents": cost(120, 12_000, 340_000), "buffer": cost(12, 120_000, 340_000)}
    for what, costs in larger.items():
        for unit, *pair in zip(("seconds", "peak MB"), costs, base, strict=True):
            yield f"{unit} with 10x the {what} and the steps, against 1x", pair


class Products(OperatorObserver):
    """Keeps each matrix product twice: as a call to PyTorch, and as Rollick's own kernels."""

    def __init__(self):
        super().__init__()
        self.calls, self.launches = [], []

    def observe(self, op, args, kwargs, result):
        args = [x.detach() if isinstance(x, torch.Tensor) else x for x in args]
        if op.overloadpacket.__name__ in ("mm", "addmm"):
            self.calls.append(partial(torch.mm, *args[-2:], out=torch.empty_like(result)))
            self.launches += lower(op, args, kwargs, torch.empty_like(result))


def update_step(peers, seed):
    torch.set_num_threads(1)
    shapes = {(8, 128, 2, 64): ActionSpec(2), (210, 256, 2, 128): ActionSpec(0, (7,))}
    for (inputs, units, layers, batch), actions in shapes.items():
        spec = BehaviorSpec((SensorSpec("seen", (inputs,)),), actions)
        step, *products = _step_rates(spec, units, layers, batch)
        for whose, rate in zip(("PyTorch's", "its own"), products, strict=True):
            yield (
                f"steps/s at {units} units and {batch} rows, against {whose} products",
                [step, rate],
            )


def _step_rates(spec, units, layers, size):
    written = {"network_settings": {"hidden_units": units, "num_layers": layers}}
    settings, rng = load({"default_settings": written}).default_settings, np.random.default_rng(0)
    context = LearnerContext(rng, torch.device("cpu"), list)
    learner = build_learner(spec, choose_recipe(spec, settings), settings, context)
    batch, real = (
        extended(take(learner.rollouts.buffer.columns, slice(0)), size),
        np.ones(size, np.bool_),
    )
    for column in (*batch.rows.observations, batch.advantage, batch.returns, batch.importance):
        column[:] = rng.random(column.shape)
    batch.rows.allowed[:] = True
    inputs = (batch, (), np.float32(0.2), np.float32(0.01))
    with Products() as products:
        tensors = as_tensors((real / np.float32(size), *inputs), context.device)
        learner.optimizer._differentiate(*tensors)

    def multiply():
        for call in products.calls:
            call()

    step = partial(learner.optimizer.step, 1e-6, real, *inputs)
    return map(_rate, (step, multiply, Program(products.launches)))


def _rate(function):
    function()
    count, began = 0, time.perf_counter()
    while (spent := time.perf_counter() - began) < 1.5:
        function()
        count += 1
    return count / spent


ROWS = {
    x.__name__: x for x in (slow_game, usual_game, players, start, memory, scaling, update_step)
}
