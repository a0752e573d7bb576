"""The evidence for a behavior's diagnosis, kept up to date in the run's folder."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

import torch

from rollick.checkpoints.files import remove
from rollick.config.sections.signals import SignalSettings
from rollick.core.episodes.score import Score
from rollick.core.errors import DamagedError, ServerLostError
from rollick.core.jitter import Jitter
from rollick.core.statistics import Statistic
from rollick.core.steps import Actions, Floats
from rollick.core.system.rpc import Future
from rollick.games.catalog import GAMES
from rollick.learn.data.batches import TrajectoryBatch
from rollick.learn.data.tree import take
from rollick.monitor.diagnosis.evidence import EXPLAINED, Evidence, LessonRecord, Setup
from rollick.monitor.diagnosis.traces import make_trace
from rollick.monitor.event_files import PATTERN, read_event_files
from rollick.monitor.recorder import files
from rollick.monitor.recorder.budget import Budget
from rollick.monitor.recorder.following import FollowedEpisode
from rollick.monitor.recorder.networks import explained_variance
from rollick.monitor.recorder.training import TrainingRecorder
from rollick.nn import styling
from rollick.nn.policy import Policy
from rollick.run.behavior import BehaviorTrainer
from rollick.run.events import (
    BatchCollected,
    BehaviorAdded,
    CheckpointWritten,
    Event,
    EvidenceGathered,
    LessonStarted,
    ScoreChanged,
    StatisticsRecorded,
    TrainingEnded,
    YardsticksMeasured,
)
from rollick.run.run import Run
from rollick.run.subscriber import BehaviorSubscriber
from rollick.run.timers import LEARNING

logger = logging.getLogger(__name__)

_SHARE_OF_TIME = 0.003
"""Each of the four jobs that go by the clock may take this much of it."""
_CRITIC_STEPS, _PATIENCE_SECONDS = 2048, 3
_CHOSEN_GAMMA = "Policy/Gamma"
"""A learner that chooses its own discount charts it under this tag."""
_AFTER_TRAINING = (TrainingEnded, ScoreChanged, YardsticksMeasured)

Values = Future[Floats | None]


class _Question(NamedTuple):
    """Values that the critic has been asked for, and what to do once they have come."""

    futures: list[Values]
    finish: Callable[[], None]


class EvidenceLog(BehaviorSubscriber):
    """Records a behavior's evidence, writes it to its file, and publishes `EvidenceGathered`.

    It is no part of a checkpoint: a resume reads the file.
    """

    def __init__(self, run: Run, behavior: BehaviorTrainer) -> None:
        super().__init__(run, behavior)
        if not behavior.is_training:
            return
        self._folder = run.folder.behavior(behavior.name)
        with torch.random.fork_rng([]):
            policy = Policy(behavior.design).requires_grad_(False)
        earlier = self._earlier_evidence()
        oldest_open = partial(run.collector.oldest_open_episode, behavior.name)
        self._recorder = TrainingRecorder(earlier, policy, oldest_open, lambda: behavior.decisions)
        self._checkpoints = earlier.checkpoints
        self._yardsticks: dict[str, Score] = {}
        self._counting, self._writing = Budget(_SHARE_OF_TIME, 0), Budget(_SHARE_OF_TIME, 1)
        self._weighing, self._tracing = Budget(_SHARE_OF_TIME, 2), Budget(_SHARE_OF_TIME, 5)
        self._gamma = (behavior.settings.reward_signals.extrinsic or SignalSettings()).gamma
        self._awaited: list[_Question] = []
        self._started = time.monotonic()
        self._has_failed = self._has_critic_failed = False
        self._final: Evidence | None = None
        """As training left it. A last match resets the game, which then has no open episodes."""
        self.subscribe(BehaviorAdded, self._begin)
        self.subscribe(LessonStarted, lambda x: self._recorder.start_lessons(self._lessons(x)))
        self.subscribe(StatisticsRecorded, lambda x: self._recorder.add_statistics(x.statistics))
        self.subscribe(BatchCollected, self._add)
        self.subscribe(CheckpointWritten, self._list_checkpoints)
        self.subscribe(TrainingEnded, self._end)
        self.subscribe(ScoreChanged, self._write_last_score)
        self.subscribe(YardsticksMeasured, self._write_yardsticks)

    def subscribe(self, kind: type[Event], handler: Callable[[Event], None]) -> None:
        def guarded(event: Event) -> None:
            try:
                if (self.behavior.is_training or kind in _AFTER_TRAINING) and not self._has_failed:
                    handler(event)
            except Exception as error:  # No diagnosis is worth a run.
                self._has_failed = True
                logger.warning(
                    "%s trains on, but no more evidence is kept for its diagnosis. %s",
                    self.behavior.name,
                    error,
                    exc_info=self.run.settings.debug,
                )

        super().subscribe(kind, guarded)

    def _earlier_evidence(self) -> Evidence:
        """Give the evidence to go on from. After a kill, the file has some past the checkpoint."""
        start, behavior = self.run.settings.checkpoint_settings, self.behavior
        from_scratch = not (behavior.step or start.initialize_from or behavior.settings.init_path)
        earlier = Evidence(behavior.name, Setup(from_scratch=from_scratch), "training", 0)
        if start.resume:
            try:
                earlier = files.read_evidence(self._folder).evidence
            except DamagedError:  # A run of ML-Agents has none, but has its charts.
                charted = read_event_files(behavior.name, list(self._folder.glob(PATTERN)))
                earlier = replace(earlier, curves=charted.until(behavior.step).curves)
                return replace(earlier, steps=behavior.step, setup=self._describe(from_scratch))
        if earlier.steps < behavior.step:  # The run had gone back, and now goes forward again.
            earlier = replace(earlier, gaps=[*earlier.gaps, (earlier.steps, behavior.step)])
        earlier = earlier.until(behavior.step)
        return replace(earlier, setup=self._describe(earlier.setup.from_scratch))

    def _describe(self, from_scratch: bool) -> Setup:
        settings, game = self.behavior.settings, self.run.settings.env_settings.env_path
        signals = settings.reward_signals.active
        return Setup(
            trainer=settings.trainer_type,
            game="built-in" if game in GAMES else "own" if game else "editor",
            max_steps=self.behavior.progress.max_steps,
            from_scratch=from_scratch,
            explores=settings.trainer_type == "auto" or bool(signals.keys() - {"extrinsic"}),
            imitates=bool(settings.demo_paths),
            remembers=bool(self.behavior.design.network.memory_size),
            self_play=bool(settings.self_play),
            actions=self.behavior.design.spec.actions,
            is_scored=True,
            smoothness=self.behavior.design.style.smoothness,
        )

    def _lessons(self, event: LessonStarted) -> Iterator[LessonRecord]:
        # Steps that wait for their batch were played in the lesson before.
        step = self.behavior.step + self.run.collector.steps_ready(self.behavior.name)
        for name, parameter in (self.run.settings.environment_parameters or {}).items():
            if len(lessons := parameter.curriculum) > 1:
                number = event.numbers[name]
                lesson = LessonRecord(name, number, lessons[number].name, step)
                criteria = lessons[number].completion_criteria
                if criteria and criteria.behavior == self.behavior.name and lessons[number + 1 :]:
                    lesson = replace(lesson, measure=criteria.measure, threshold=criteria.threshold)
                yield lesson

    def _begin(self, event: BehaviorAdded) -> None:
        for step, path in files.trace_files(self._folder).items():
            if step > self.behavior.step:
                remove(path)
        self._write("training")

    def _add(self, event: BatchCollected) -> None:
        seconds = time.monotonic() - self._started
        self._recorder.add_batch(event.batch, event.episodes, self.behavior.step, seconds)
        if self._counting.is_due:
            with self._counting:
                self._recorder.catch_up()
        if self._awaited and all(values.done for values in self._awaited[0].futures):
            self._awaited.pop(0).finish()
        if self._weighing.is_due:
            with self._weighing:
                self._weigh_inputs()
                self._ask_how_critic_does(event.batch)
        if self._tracing.is_due and len(self._recorder.follower) >= 3 and len(self._awaited) < 2:
            self._ask_to_keep_episodes()
        if self._writing.is_due:
            with self._writing:
                self._write("training")

    def _end(self, event: TrainingEnded) -> None:
        self._weigh_inputs()
        self._ask_to_keep_episodes()
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for futures, finish in self._awaited:
            with suppress(ServerLostError):
                for values in futures:
                    values.wait(deadline - time.monotonic())
            finish()
        self._final = self._recorder.evidence()
        self._write_last_score(event)

    def _write_last_score(self, event: object) -> None:
        """Write the evidence of a behavior that has ended. Its final model is scored later."""
        if self._final:
            self._write("finished" if self.behavior.is_finished else "stopped")

    def _write_yardsticks(self, event: YardsticksMeasured) -> None:
        self._yardsticks = event.scores
        self._write_last_score(event)

    def _weigh_inputs(self) -> None:
        weights = {name: torch.tensor(x) for name, x in self.behavior.result.weights.items()}
        self._recorder.policy.load_state_dict(weights)
        self._recorder.weigh_inputs()

    def _predicted(self, values: Values) -> Floats | None:
        """Give the critic's answer, if it has one. It is only charted, so no error ends the run."""
        try:
            return values.result() if values.done else None
        except Exception as error:
            if not self._has_critic_failed:
                logger.warning("The charts of %s's critic have gaps: %r", self.behavior.name, error)
            self._has_critic_failed = True
            return None

    def _ask_how_critic_does(self, batch: TrajectoryBatch) -> None:
        def finish() -> None:
            if (expected := self._predicted(values)) is not None:
                share = explained_variance(batch, expected, self._gamma)
                self._recorder.add_statistics([Statistic(EXPLAINED, share)])

        if not self._awaited:
            batch = _first_groups(batch)
            values = self.behavior.predict_returns(batch)
            self._awaited.append(_Question([values], finish))

    def _ask_to_keep_episodes(self) -> None:
        with self._tracing:
            episodes = self._recorder.follower.take()
            asked = [self.behavior.predict_returns(episode.batch) for episode in episodes.values()]
        if episodes:
            keep = partial(self._keep, episodes, asked, self.behavior.step)
            self._awaited.append(_Question(asked, keep))

    def _keep(self, episodes: dict[str, FollowedEpisode], asked: list[Values], step: int) -> None:
        with self._tracing:
            traces, spec = [], self._recorder.spec()
            for (title, episode), future in zip(episodes.items(), asked, strict=True):
                rows, values = episode.batch.rows, self._predicted(future)
                squashed = self._recorder.policy.squash(torch.from_numpy(rows.action.continuous))
                played = styling.low_passed(self.behavior.design.style, squashed.numpy())
                actions = Actions(played, rows.action.discrete).rows(slice(-1))
                seen, rewards = [column[:-1] for column in rows.observations], episode.rewards
                values = None if values is None else values[:-1]
                trace = make_trace(title, episode.ending, spec, seen, actions, rewards, values)
                traces.append(
                    replace(
                        trace,
                        earlier_steps=episode.earlier_steps,
                        earlier_reward=episode.earlier_reward,
                        run_step=episode.run_step,
                    )
                )
            files.add_traces(self._folder, step, traces)

    def _list_checkpoints(self, event: CheckpointWritten) -> None:
        paths = self.run.folder.checkpoints(self._folder, event.step)
        self._checkpoints = [int(path.stem.rpartition("-")[2]) for path in paths]
        self._write("training")  # So that a resume from this checkpoint finds all before it.

    def _jitter(self) -> Jitter | None:
        """Give the best measured model's, or training's where that is the model's own play."""
        if (board := self.behavior.scoreboard).method == "training":
            return self.run.collector.jitter(self.behavior.name)
        return board.best.candidate.jitter if board.best.candidate else None

    def _write(self, state: Literal["training", "finished", "stopped"]) -> None:
        seconds = {name: timer.total for name, timer in self.run.collector.timers.items()}
        seconds[LEARNING] = sum(x.updates.seconds for x in self.run.behaviors.values())
        board, yardstick = self.behavior.scoreboard, self.behavior.settings.evaluation
        recorded = self._final or self._recorder.evidence()
        evidence = replace(
            recorded,
            state=state,
            setup=replace(recorded.setup, teams=max(1, len(self.run.team_numbers))),
            checkpoints=self._checkpoints,
            seconds=seconds,
            score=self.behavior.score,
            scores=board.history,
            scores_start=board.start,
            first_score=board.first,
            yardsticks=self._yardsticks,
            jitter=self._jitter() or recorded.jitter,
            training_scores=board.training if yardstick and yardstick.parameters else [],
        )
        if len(chosen := evidence.curve(_CHOSEN_GAMMA)):
            self._gamma = float(chosen.values[-1])
        self.run.events.publish(EvidenceGathered(self.behavior.name, evidence))
        files.write_evidence(self._folder, evidence)


def _first_groups(batch: TrajectoryBatch) -> TrajectoryBatch:
    """Cut a large batch to its first groups, so that the critic is not kept busy for long."""
    count = max(1, int((batch.ends < _CRITIC_STEPS).sum()))
    count += int((batch.groups[count:] == batch.groups[count - 1]).sum())
    rows, times = take((batch.rows, batch.times), slice(batch.ends[count - 1] + 1))
    columns = (batch.lengths, batch.slots, batch.first, batch.ended, batch.groups, batch.began)
    return TrajectoryBatch(rows, times, *take(columns, slice(count)))
