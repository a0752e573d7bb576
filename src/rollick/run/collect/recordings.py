"""A collector that plays no game, and gives batches of recorded steps."""

import itertools
from collections.abc import Iterator

import numpy as np

from rollick.config.sections.run import RunSettings
from rollick.core.specs import BehaviorSpec
from rollick.core.steps import Team
from rollick.learn.data.batches import TrajectoryBatch, merged
from rollick.learn.data.demonstrations import demonstrations, shuffled_batches, split_held_out
from rollick.nn.policy import Weights
from rollick.run.collect.collector import ActorSpec, Collector
from rollick.run.collect.demos import fitting_recordings, read_demos
from rollick.unity.codec.decode import read_team


class RecordingCollector(Collector):
    """Goes through each behavior's recordings again and again, except the held-out part."""

    def __init__(self, settings: RunSettings) -> None:
        super().__init__(games_here=0)
        self._settings = settings
        self._sources: dict[str, Iterator[TrajectoryBatch]] = {}
        self._ready: dict[str, list[TrajectoryBatch]] = {}

    def step(self) -> dict[Team, BehaviorSpec]:
        if not self._sources:
            teams, listed = {}, self._settings.behaviors
            for name, behavior in (listed or self._settings.all_behaviors).items():
                first = read_demos(behavior.demo_paths[0])[0].recording
                teams[Team(name if listed else read_team(first.behavior).behavior)] = first.spec
            return teams
        for name, source in self._sources.items():
            self._ready[name].append(next(source))
            self.decisions[name] += self._ready[name][-1].steps
        return {}

    def add_behavior(self, name: str, actor: ActorSpec, weights: Weights) -> None:
        behavior, order = self._settings.behaviors[name], self._settings.env_settings.picture_order
        recordings = fitting_recordings(behavior.demo_paths[0], actor.design.spec, order)
        buffer = demonstrations(recordings, actor.design, actor.design.network.sequence_length)
        (training, _), rng = split_held_out(buffer), np.random.default_rng(actor.seed)
        size = actor.recipe.batch_size // actor.design.network.sequence_length
        epochs = (shuffled_batches(training, size, rng) for _ in itertools.count())
        self._sources[name] = map(buffer.as_batch, itertools.chain.from_iterable(epochs))
        self._ready[name] = []

    def steps_ready(self, name: str) -> int:
        return sum(batch.steps for batch in self._ready[name])

    def take_batch(self, name: str) -> TrajectoryBatch:
        batches, self._ready[name] = self._ready[name], []
        return merged(batches)
