"""The server that holds a run's learners, one for each behavior."""

import logging
import shutil
import time
import zlib
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from rollick.checkpoints.checkpoint import Checkpoint
from rollick.checkpoints.replay import ReplayWriter, load_replay
from rollick.checkpoints.start.calibration import Calibration
from rollick.checkpoints.start.loading import live_checkpoint, load
from rollick.checkpoints.start.plan import StartPlan
from rollick.config.sections.run import RunSettings
from rollick.core.errors import ConfigError, RollickError, TrainingError
from rollick.core.statistics import Statistic
from rollick.core.steps import Floats
from rollick.core.system.rpc import Call
from rollick.learn.actor_critic import ActorCritic
from rollick.learn.compute.replicas import SINGLE, DistributedReplicas
from rollick.learn.data.batches import TrajectoryBatch
from rollick.learn.data.ram import RamBudget
from rollick.learn.imitation.distillation import Distillation
from rollick.learn.learner import Learner, LearnerContext
from rollick.learn.off_policy import OffPolicy
from rollick.learn.recipe import Recipe
from rollick.learn.registry import Frozen, build_learner
from rollick.nn.onnx.export import check_export
from rollick.nn.policy import Weights
from rollick.run.collect.demos import fitting_recordings
from rollick.run.hardware import learning_device, using_threads
from rollick.run.pacing import UpdatePlan

logger = logging.getLogger(__name__)

_PROGRESS_SECONDS = 0.01


class UpdateResult(NamedTuple):
    """How a learner stands after an update. The counts are its own, and its first optimiser's."""

    weights: Weights
    statistics: list[Statistic]
    steps_wanted: int
    steps_unused: float
    seconds: float
    gradient_steps: int = 0
    batch_size: int = 0
    networks: dict[str, torch.Tensor] | None = None
    gives_way: bool = False


class UpdateProgress(NamedTuple):
    """How far an update has come, and after how long. At the end of a stage it has the weights."""

    fraction: float
    seconds: float
    weights: Weights | None = None


class LearnerServer:
    """The learners of a run, which the run calls through a `Client`."""

    def __init__(self, rendezvous: str | None = None, rank: int = 0, count: int = 1) -> None:
        """Start as server `rank` of `count`, which find each other in the folder `rendezvous`."""
        self._rendezvous, self._replicas = rendezvous, SINGLE
        if rendezvous and count > 1:
            self._replicas = DistributedReplicas(Path(rendezvous), rank, count)
        torch.set_num_threads(1)
        self._ram = RamBudget(count)
        self._learners: dict[str, Learner] = {}
        self._queues: dict[str, deque[TrajectoryBatch]] = {}
        self._calibrations: dict[str, Calibration] = {}
        self._distillations: dict[str, Distillation] = {}
        self._replay_writers: dict[str, ReplayWriter] = defaultdict(ReplayWriter)

    def add_behavior(
        self, plan: StartPlan, settings: RunSettings, replay: Path
    ) -> tuple[UpdateResult, Checkpoint]:
        """Build a behavior's learner, in place of any that it has, and give how that stands."""
        name = plan.name
        try:
            learner = self._build(plan, settings)
            calibration, distillation = load(plan, learner)
            check_export(learner.policy)
            if plan.restores and learner.replay is not None:
                load_replay(replay, learner.replay)
        except RollickError as error:
            raise type(error)(f"Cannot start the behavior `{name}`. {error}") from error
        self._learners[name], self._queues[name] = learner, deque()
        self._calibrations.pop(name, None)
        if calibration:
            self._calibrations[name] = calibration
        if unfinished := self._distillations.get(name):
            distillation = unfinished.for_learner(learner)
        if distillation:
            self._distillations[name] = distillation
        live = live_checkpoint(learner)
        return self._result(name, [], 0), replace(live, tensors=_copied(live.tensors))

    def set_recipe(self, name: str, recipe: Recipe) -> None:
        """Give one of Rollick's own learners a recipe that needs no other networks or buffers."""
        learner = self._learners[name]
        assert isinstance(learner, ActorCritic)
        learner.recipe = recipe

    def add_batch(self, name: str, batch: TrajectoryBatch) -> None:
        """Queue a batch. A whole buffer at once would hold the game up, and be in memory twice."""
        self._queues[name].append(batch)

    def learn(self, name: str, plan: UpdatePlan, step: int, threads: int) -> Call[UpdateResult]:
        """Take in the queued batches, and make any update that is planned and due."""
        learner, queue, start = self._at_work(name), self._queues[name], time.perf_counter()
        self._replay_writers[name].check()
        statistics = []
        with using_threads(threads):
            if queue and (calibration := self._calibrations.get(name)):
                calibration.add(queue)
            while queue:
                statistics += learner.add_batch(queue.popleft())
            if plan.updates and not learner.steps_wanted:
                if calibration := self._calibrations.pop(name, None):
                    calibration.finish()
                yield from self._update(learner, step, plan.stages, start)
        result = self._result(name, statistics, time.perf_counter() - start)
        if plan.snapshots:
            tensors = live_checkpoint(self._learners[name]).tensors
            return result._replace(networks=_copied(networks(tensors)))
        return result

    def predict_returns(self, name: str, batch: TrajectoryBatch) -> Floats | None:
        if self._replicas.rank:  # Only the first one's answer is used.
            return None
        with torch.no_grad():
            return self._learners[name].predict_returns(batch)

    def tensors(self, name: str, replay: Path, hurries: bool) -> dict[str, torch.Tensor]:
        """Copy the learner's tensors. A replay buffer is too large to send, and is saved here.

        Args:
            hurries: Answer before the replay's file is whole.
        """
        learner = self._learners[name]
        if learner.replay is not None and not self._replicas.rank:
            self._replay_writers[name].start(replay, learner.replay)
        if not hurries:
            self._replay_writers[name].finish()
        return _copied(live_checkpoint(learner).tensors)

    def state_dict(self, name: str) -> dict[str, Any]:
        return {"learner": self._learners[name].state_dict(), "queue": list(self._queues[name])}

    def load_state_dict(self, name: str, state: Mapping[str, Any]) -> None:
        self._learners[name].load_state_dict(state["learner"])
        self._queues[name] = deque(state["queue"])

    def close(self) -> None:
        """Tidy up after a run that was killed."""
        if self._rendezvous:
            shutil.rmtree(self._rendezvous, ignore_errors=True)

    def _update(
        self, learner: Learner, step: int, stages: int, start: float
    ) -> Iterator[UpdateProgress | None]:
        """Make an update. Report its progress now and then, and the weights after each stage."""
        stage, reported_at = 1, 0.0
        for done in self._replicas.in_turn(learner.update(step)):
            seconds = time.perf_counter() - start
            while stage < stages and stage / stages <= done:
                yield UpdateProgress(stage / stages, seconds, learner.acting_weights())
                stage += 1
            if seconds - reported_at > _PROGRESS_SECONDS:
                reported_at = seconds
                yield UpdateProgress(done, seconds)
            else:
                yield None

    def _at_work(self, name: str) -> Learner:
        """Give a behavior's learner, or the distillation that still stands in for it."""
        distillation = self._distillations.get(name)
        return distillation if distillation and not distillation.is_done else self._learners[name]

    def _result(self, name: str, statistics: list[Statistic], seconds: float) -> UpdateResult:
        learner = self._at_work(name)
        if learner is self._learners[name]:
            self._distillations.pop(name, None)
        for optimizer in learner.optimizers:
            statistics += optimizer.take_statistics()
        first = learner.optimizers[0] if learner.optimizers else None
        return UpdateResult(
            weights=learner.acting_weights(),
            statistics=statistics,
            steps_wanted=learner.steps_wanted,
            steps_unused=learner.steps_unused,
            seconds=seconds,
            gradient_steps=first.steps if first else 0,
            batch_size=first.batch_size if first else 0,
            gives_way=isinstance(learner, OffPolicy) and learner.gives_way,
        )

    def _build(self, plan: StartPlan, settings: RunSettings) -> Learner:
        spec, trainer, learning = plan.spec, plan.settings.trainer_type, settings.torch_settings
        inference = settings.checkpoint_settings.inference
        if trainer == "bc" and not (settings.needs_no_game or inference):
            raise ConfigError(
                "`trainer_type: bc` plays no game. Give it a configuration of its own."
            )
        rng = np.random.default_rng(behavior_seed(plan.name, settings))
        order = settings.env_settings.picture_order
        recordings = cache(lambda path: fitting_recordings(path, spec, order))
        behaviors_left = max(1, len(settings.behaviors) - len(self._learners))
        with self._ram.for_behavior(behaviors_left, has_buffer_size=trainer != "auto"):
            size = (plan.design, plan.recipe.batch_size)
            device = learning_device(learning.device, *size, self._replicas.rank)
            lags = not learning.no_overlap
            context = LearnerContext(rng, device, recordings, lags, self._replicas, self._ram)
            torch.manual_seed(rng.integers(2**63))
            if inference:
                return Frozen(plan.design)
            learner = build_learner(spec, plan.recipe, plan.settings, context)
        for optimizer in learner.optimizers:
            optimizer.replicas = self._replicas
        return learner


def behavior_seed(name: str, settings: RunSettings) -> list[int]:
    """Give a behavior's own seed, so that it does not matter when the others appear."""
    return [settings.env_settings.seed, zlib.crc32(name.encode())]


def networks(tensors: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """Give a learner's tensors without Adam's moments, which are twice the size of the rest."""
    return {key: x for key, x in tensors.items() if not key.startswith("adam.")}


def _copied(tensors: Mapping[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    copies = {key: x.to("cpu", copy=True) for key, x in tensors.items()}
    if broken := [key for key, tensor in copies.items() if not torch.isfinite(tensor).all()]:
        raise TrainingError(
            f"{broken[0]} is no longer finite, so it was not saved. Lower `learning_rate`, and "
            "go on from the last checkpoint with --resume."
        )
    return copies
