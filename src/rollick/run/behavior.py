"""One behavior in a run, with its statistics, its learner and its checkpoints."""

import logging
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from rollick.checkpoints.checkpoint import Checkpoint
from rollick.checkpoints.designs import plain_design
from rollick.checkpoints.manager import CheckpointManager
from rollick.checkpoints.start.plan import StartPlan, plan_for_groups, plan_for_ppo
from rollick.core.episodes.score import Score
from rollick.core.errors import ServerLostError
from rollick.core.state import Attributes, Stateful, StateRegistry
from rollick.core.statistics import Statistic
from rollick.core.steps import Floats
from rollick.core.style import PlayStyle
from rollick.core.system.rpc import Future
from rollick.learn.data.batches import TrajectoryBatch
from rollick.monitor.episode_stats import EpisodeStats
from rollick.nn.onnx.export import export
from rollick.nn.policy import Policy, Weights
from rollick.nn.roles import ACTOR
from rollick.run.collect.collector import ActorSpec
from rollick.run.episodes import EpisodeLog
from rollick.run.events import (
    BatchCollected,
    SnapshotTaken,
    StatisticsRecorded,
    TrainingEnded,
    UpdateFinished,
)
from rollick.run.hardware import threads_for
from rollick.run.pacing import steps_to_multiple
from rollick.run.remote.server import (
    LearnerServer,
    UpdateResult,
    behavior_seed,
    networks,
)
from rollick.run.results import Progress
from rollick.run.run import Run
from rollick.run.score.scoreboard import Scoreboard, Snapshot
from rollick.run.updates import Updates

logger = logging.getLogger(__name__)

BATCH_STEPS = 256
"""This is enough to spread a batch's fixed cost thin, and keeps the normaliser fresh."""
LEAST_UPDATES = 16
_STOP_PATIENCE_SECONDS = 30


class BehaviorTrainer(Stateful):
    """Passes one behavior's batches to its learner, and the learner's weights to the game.

    Attributes:
        step: The steps that it has been trained on, over all resumes.
        is_training: False under `--inference`, and once it is finished and saved.
        updates: Its learner's work.
        episodes: The log of its play.
        scoreboard: Its score, and its best model.
        snapshot: The latest copy of its networks. `request_snapshot` asks for another.
        decisions_in_trials: How many of its decisions were made by models that were being measured,
            and not by the learner's actor.
        batch_intervals: A batch ends as soon as `step` reaches a multiple of any of these.
        checkpoint_state: All that its checkpoints hold of it, apart from the learner's tensors.
    """

    state_attributes = ("episodes", "snapshot", "_wants_snapshot", "decisions_in_trials")

    def __init__(self, run: Run, plan: StartPlan) -> None:
        name = self.name = plan.name
        self.settings, self.step, self._run = plan.settings, plan.step, run
        keep, is_auto = self.settings.keep_checkpoints, self.settings.trainer_type == "auto"
        self.checkpoints = CheckpointManager(run.folder, name, keep, ships_best=is_auto)
        self.updates = Updates(name, run.learners, run.collector, run.stop, self._announce)
        self._start_learner(plan)
        self.is_training = not run.settings.checkpoint_settings.inference
        self._counts_steps = not self.is_training or self.step < self.settings.max_steps
        self._finishes_early = self._wants_snapshot = False
        self.episodes, self.decisions_in_trials = EpisodeLog(), 0.0
        self.scoreboard = Scoreboard(self.settings, self.step)
        self.snapshot = Snapshot(self.step, run.time, networks(self._tensors))
        self.batch_intervals: list[int] = []
        self.stats = EpisodeStats(name, self.recipe.in_groups)
        self.checkpoint_state = StateRegistry(run.start.behavior_states.get(name, {}))
        self.checkpoint_state.register("CheckpointManager", self.checkpoints)
        if run.settings.checkpoint_settings.resume_from is not None and self.is_training:
            self.checkpoints.go_back_to(self.step)
        self.checkpoint_state.register("EpisodeStats", self.stats)
        if self.is_training:
            self.checkpoint_state.register("Scoreboard", self.scoreboard)
        run.transient_state.register(f"{name}/EpisodeSums", self.stats.open_sums)
        run.transient_state.register(f"{name}/BehaviorTrainer", self)
        unmeasured = Attributes(self.scoreboard, ["nominee", "on_trial", "latest_arrivals"])
        run.transient_state.register(f"{name}/Scoreboard", unmeasured)

        seed = [*behavior_seed(name, run.settings), self.step]
        actor = ActorSpec(self.design, self.recipe, seed, self._max_open_steps())
        run.collector.add_behavior(name, actor, self.result.weights)

    def _start_learner(self, plan: StartPlan) -> None:
        run, learning = self._run, self._run.settings.torch_settings
        self.recipe, self.design = plan.recipe, plan.design
        arguments = (plan, run.settings, self.checkpoints.replay)
        result, saved = run.learners.submit(LearnerServer.add_behavior, *arguments).result()
        self._tensors, self._roles = dict(saved.tensors), saved.roles
        busy = 0 if learning.no_overlap else run.collector.games_here
        threads = threads_for(self.design, self.recipe.batch_size, busy)
        lag = 0 if learning.no_overlap else self.recipe.lag
        self.updates.begin(result, lag, max(1, threads // learning.learners))

    def join_groups(self) -> None:
        """Go on with the same policy and MA-POCA, if `auto`'s agents have just joined groups."""
        if self.settings.trainer_type != "auto" or self.stats.in_groups:
            return
        self.stats.in_groups = True
        self._change_method(plan_for_groups, "now plays in groups, so `auto` goes on with MA-POCA")

    def _change_method(self, plan: Callable[..., StartPlan], reason: str) -> None:
        """Hand the policy to the new learner of a plan, which is made from a checkpoint."""
        if self._learns and self.updates.wait():
            logger.info("%s %s.", self.name, reason)
            self.updates.take_result()
            self._fetch_tensors()
            now = self.checkpoint(self.step, self._tensors, {})
            self._start_learner(plan(self.name, self.design.spec, self.settings, now))
            self._run.collector.set_recipe(self.name, self.recipe)
            self._run.collector.set_weights(self.name, self.result.weights)

    def set_effort(self, effort: float) -> None:
        """Have the off-policy learner go on at this effort."""
        self.recipe = self.recipe.overridden({"effort": effort})
        self._run.learners.submit(LearnerServer.set_recipe, self.name, self.recipe)

    @property
    def result(self) -> UpdateResult:
        """How the learner stands, as far as the game has been told."""
        return self.updates.result

    @property
    def is_finished(self) -> bool:
        return self.step >= self.settings.max_steps or self._finishes_early

    def finish_early(self) -> None:
        """End the behavior's training before `max_steps`."""
        self._finishes_early = True

    def request_snapshot(self) -> None:
        """Have the next update renew `snapshot`."""
        self._wants_snapshot = True

    def count_trial_decisions(self, decisions: float) -> None:
        self.decisions_in_trials += decisions

    @property
    def score(self) -> Score | None:
        """The score of the model to ship, or until one has a score that of the latest play."""
        if best := self.scoreboard.shipped:
            return best.score
        if self.settings.self_play and not self._run.settings.checkpoint_settings.inference:
            return None  # Its rewards depend on its opponents.
        return self.episodes.early_score(self._run.collector.open_episodes(self.name))

    @property
    def style(self) -> PlayStyle:
        """How its models play: as in training, but without noise that has proved needless."""
        trained = self.design.style
        return self.scoreboard.unmeasured_style(trained) if self._may_drop_noise else trained

    def style_to_try(self, episodes: float) -> PlayStyle:
        """Give the style in which a model is next measured, on so many episodes."""
        if not self._may_drop_noise:
            return self.design.style
        # Any style does as well as another, while nothing has been learnt.
        telling = episodes if self.scoreboard.has_risen else 0
        return self.scoreboard.noise.to_try(self.design.style, self.design.spec.actions, telling)

    @property
    def _may_drop_noise(self) -> bool:
        """Only `auto` measures models apart from training. Against a rival, chance is of use."""
        return self.settings.trainer_type == "auto" and len(self._run.team_numbers) < 2

    @property
    def progress(self) -> Progress:
        has_limit = (
            self.settings.has_max_steps and not self._run.settings.checkpoint_settings.inference
        )
        return Progress(
            steps=self.step,
            max_steps=self.settings.max_steps if has_limit else None,
            mean_reward=self.stats.reward,
            model=self._saved_model,
            gradient_steps=self.result.gradient_steps,
            batch_size=self.result.batch_size,
            best_model=self.checkpoints.saved_best,
            estimate=self.score,
        )

    @property
    def _saved_model(self) -> Path | None:
        is_inference = self._run.settings.checkpoint_settings.inference
        return None if is_inference else self.checkpoints.saved_model

    def before_step(self) -> None:
        """Set the learner to work if it is idle, and wait for it if it is behind the game."""
        if not self._learns:
            return
        if self.result.gives_way:
            self._change_method(plan_for_ppo, "seldom finds a reward, so `auto` goes on with PPO")
        if self.updates.start(self.step, self._wants_snapshot):
            self._wants_snapshot = False
        self.updates.keep_pace()

    def after_step(self) -> None:
        if self._learns:
            self.updates.keep_pace()
        self.collect(self._steps_wanted)

    def collect(self, least_steps: int = 1) -> None:
        """Take a batch from the collector, if it has this many steps ready."""
        if self._run.collector.steps_ready(self.name) < max(1, least_steps):
            return
        batch = self._run.collector.take_batch(self.name)
        opponents_batch = self._run.collector.take_opponents_batch(self.name)
        if self._learns and opponents_batch:
            self._run.learners.submit(LearnerServer.add_batch, self.name, opponents_batch)
        if self._learns:
            self._run.learners.submit(LearnerServer.add_batch, self.name, batch)
            self.updates.pacer.steps_queued += batch.steps
        if self._counts_steps:
            self.step += batch.steps
        episodes, statistics = self.stats.add(batch)
        self.record(statistics)
        self._run.events.publish(BatchCollected(self.name, batch, episodes))

    def predict_returns(self, batch: TrajectoryBatch) -> Future[Floats | None]:
        """Ask the learner what return its critic expects after each row of these trajectories."""
        return self._run.learners.submit(LearnerServer.predict_returns, self.name, batch)

    def record(self, statistics: list[Statistic]) -> None:
        """Add samples to the behavior's next summary. Once it has finished, they are dropped."""
        if statistics and self._counts_steps:
            self._run.events.publish(StatisticsRecorded(self.name, statistics))

    def end_training(self) -> None:
        self.updates.take_result()
        self.is_training = self._counts_steps = False
        self.snapshot = Snapshot(self.step, self._run.time, networks(self._tensors))
        self._run.events.publish(TrainingEnded(self.name))

    def save(self, run_values: Mapping[str, Any], numbered: bool, hurries: bool) -> None:
        """Write the behavior's checkpoint and model, and with `numbered` copies under its step.

        Args:
            hurries: Leave its replay to be written while the game goes on.
        """
        self._fetch_tensors(hurries)
        if numbered:
            self.checkpoints.add(self.step, self.stats.reward)
        values = {"behavior": self.checkpoint_state.state_dict(), **run_values}
        model = self.export({key: self._tensors[f"policy.{key}"] for key in self.result.weights})
        self.checkpoints.save(self.checkpoint(self.step, self._tensors, values), model, numbered)

    def checkpoint(
        self,
        step: int,
        tensors: Mapping[str, torch.Tensor],
        values: Mapping[str, Any],
        style: PlayStyle | None = None,
    ) -> Checkpoint:
        design = replace(self.design, style=style or self.style)
        own = {"name": self.name, "design": plain_design(design)}
        own["recipe"] = self.recipe.model_dump(mode="json")
        branches = self.design.spec.actions.branches
        # A snapshot from before a change of method lacks some of today's networks.
        present = {name.partition(".")[0] for name in tensors}
        roles = {name: role for name, role in self._roles.items() if name in present}
        return Checkpoint(step, tensors, branches, roles, own | dict(values))

    def export(
        self, weights: Weights | Mapping[str, torch.Tensor], style: PlayStyle | None = None
    ) -> bytes:
        """Make the ONNX model that has these weights, by default in the behavior's `style`."""
        policy = Policy(replace(self.design, style=style or self.style))
        policy.load_state_dict({key: torch.as_tensor(x) for key, x in weights.items()})
        return export(policy)

    def state_dict(self) -> dict[str, Any]:
        """Give the state for an exact resume. It is whole once `updates.wait` has given True."""
        learner = self._run.learners.submit(LearnerServer.state_dict, self.name)
        return super().state_dict() | self.updates.state_dict() | learner.result()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        super().load_state_dict(state)
        self.updates.load_state_dict(state)
        self._run.learners.submit(LearnerServer.load_state_dict, self.name, state).result()
        self._run.events.publish(UpdateFinished(self.name, self.result.weights))

    @property
    def _learns(self) -> bool:
        return self.is_training and not self.is_finished

    @property
    def decisions(self) -> int:
        return self._run.collector.decisions[self.name]

    @property
    def _steps_wanted(self) -> int:
        """The size of the next batch: 256 steps, or fewer if anything waits for them."""
        limits = [BATCH_STEPS, *(steps_to_multiple(self.step, x) for x in self.batch_intervals)]
        if self._learns:
            limits.append(self.settings.max_steps - self.step)
            if self.updates.is_idle:
                limits.append(self.result.steps_wanted - self.updates.pacer.steps_queued)
        return min(limits)

    def _max_open_steps(self) -> int:
        """Give the most steps that open trajectories may hold: at least those of one update."""
        sensors = self.design.spec.sensors
        row = sum(math.prod(sensor.shape) * np.dtype(sensor.dtype).itemsize for sensor in sensors)
        steps = self.recipe.max_open_bytes // row
        if self.is_training:
            steps = min(steps, self.settings.max_steps // LEAST_UPDATES)
        return max(self.result.steps_wanted, BATCH_STEPS, steps)

    def _fetch_tensors(self, hurries: bool = False) -> None:
        """Get the learner's tensors. If it is lost, put the game's policy among older ones."""
        run, replay = self._run, self.checkpoints.replay
        fetch = run.learners.submit(LearnerServer.tensors, self.name, replay, hurries)
        with suppress(ServerLostError):
            while not (fetch.wait(_STOP_PATIENCE_SECONDS) or run.stop.requested):
                pass
        if fetch.done:
            self._tensors = fetch.result()
        else:
            weights = self.updates.newest_result.weights
            rescued = {f"{x}.{key}": weights[key] for x in ("policy", ACTOR) for key in weights}
            self._tensors |= {x: torch.tensor(rescued[x]) for x in rescued.keys() & self._tensors}

    def _announce(self, result: UpdateResult) -> None:
        self.record(result.statistics)
        self._run.events.publish(UpdateFinished(self.name, result.weights))
        if tensors := result.networks:
            self.snapshot = Snapshot(self.step, self._run.time, tensors)
            self._run.events.publish(SnapshotTaken(self.name))
