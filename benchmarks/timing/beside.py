"""Should a learner run in a thread or in a process?

It times a collector and a PPO learner alone, and then side by side.
A round's worth is the sum of the two rates, each as a fraction of its rate alone: taking turns
is worth 1, and perfect overlap 2.
"""

import argparse
import multiprocessing
import os
import statistics
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import torch

from rollick.config.load import load
from rollick.evaluation.play.launch import open_environment
from rollick.learn.learner import LearnerContext
from rollick.learn.registry import build_learner, choose_recipe
from rollick.nn.policy import Policy
from rollick.run.collect.collector import ActorSpec
from rollick.run.collect.local import LocalCollector

SECONDS = 1.5


def learn(spec, settings, batch, running, steps):
    torch.set_num_threads(1)
    context = LearnerContext(np.random.default_rng(0), torch.device("cpu"), list)
    learner = build_learner(spec, choose_recipe(spec, settings), settings, context)
    while True:
        learner.add_batch(batch)
        for _ in learner.update(0):
            steps.value += 1
            running.wait()


class Measurement:
    def __init__(self, environment, settings):
        self.settings, self.collector = settings, LocalCollector(environment)
        self.collector.reset()
        while sum(self.collector.decisions.values()) < 2 * settings.hyperparameters.buffer_size:
            if teams := self.collector.step():
                self.add_behavior(teams)
        self.batch = self.collector.take_batch(self.name)

    def add_behavior(self, specs):
        (((self.name, _), self.spec),) = specs.items()
        recipe = choose_recipe(self.spec, self.settings)
        actor = ActorSpec(recipe.design(self.spec), recipe, [0])
        self.collector.add_behavior(self.name, actor, Policy(actor.design).weights())

    def start_learner(self, kind):
        context = multiprocessing.get_context("spawn")
        running = threading.Event() if kind == "thread" else context.Event()
        steps = context.RawValue("q")
        arguments = (self.spec, self.settings, self.batch, running, steps)
        worker = threading.Thread if kind == "thread" else context.Process
        worker(target=learn, args=arguments, daemon=True).start()
        while not steps.value:
            time.sleep(0.1)
        return running, steps

    def rates(self, learner, playing, learning):
        """Decisions and gradient steps, in the same time."""
        running, steps = learner
        before = np.array([self.collector.decisions[self.name], steps.value])
        if learning:
            running.set()
        end = time.monotonic() + SECONDS
        while time.monotonic() < end:
            self.collector.step() if playing else time.sleep(0.01)
            if self.collector.steps_ready(self.name) > 256:
                self.collector.take_batch(self.name)
        running.clear()
        return (np.array([self.collector.decisions[self.name], steps.value]) - before) / SECONDS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("standin", type=Path, help="the stand-in's folder")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    os.environ["STANDIN_PYTHON"] = sys.executable
    torch.set_num_threads(1)
    for scene in ("ball", "rays"):
        flags = {"env": options.standin / "Game", "env_args": ["--scene", scene]}
        settings = load(options.standin / f"configs/{scene}.yaml", **flags).seeded()
        with closing(open_environment(settings)) as game:
            bench = Measurement(game, *settings.behaviors.values())
            for kind in ("thread", "process"):
                learner, rounds = bench.start_learner(kind), []
                for _ in range(options.rounds):
                    alone = bench.rates(learner, True, False) + bench.rates(learner, False, True)
                    rounds.append([*alone, *bench.rates(learner, True, True) / alone])
                decisions, steps, playing, learning = map(
                    statistics.median, zip(*rounds, strict=True)
                )
                print(
                    f"{scene}: alone, {decisions:.0f} decisions/s, {steps:.0f} gradient steps/s. "
                    f"With a {kind}, {playing:.2f} + {learning:.2f} = {playing + learning:.2f}."
                )


if __name__ == "__main__":
    main()
