"""What a run tells its user: a line for each summary, its progress, and where its models are."""

import logging
import time
from dataclasses import replace
from typing import Any

import numpy as np

from rollick.checkpoints.policies import inference_advice
from rollick.core.statistics import Series
from rollick.learn.compute.optimizer import SKIPPED
from rollick.learn.imitation.bc import LOSSES
from rollick.monitor.diagnosis.evidence import GROUP_REWARD, OWN_REWARD
from rollick.monitor.diagnosis.trends import outline
from rollick.nn.onnx.export import ExportOptions
from rollick.run.events import EvidenceGathered, RunEnded, StepEnded, SummaryReady
from rollick.run.results import IN_LIVE_VIEW
from rollick.run.run import Run
from rollick.run.self_play.opponents import ELO
from rollick.run.subscriber import Subscriber
from rollick.run.timers import LEARNING

logger = logging.getLogger(__name__)

_REPORT_SECONDS = 0.25


class Terminal(Subscriber):
    """Prints the summaries, and keeps the live view up to date."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._timers, self._report_at = run.collector.timers, 0.0
        self._extras: dict[str, dict[str, Any]] = {}
        self.subscribe(EvidenceGathered, self._note_trend)
        self.subscribe(SummaryReady, self._print_summary)
        self.subscribe(StepEnded, self._report_if_due)
        self.subscribe(RunEnded, self._print_results)

    def _print_summary(self, event: SummaryReady) -> None:
        parts = [event.behavior, f"Step: {event.step}"]
        parts += [f"Time Elapsed: {self._timers.elapsed:.3f} s", *_headline(event.series)]
        parts += ["Not Training" if self.run.settings.checkpoint_settings.inference else "Training"]
        if elo := event.series.get(ELO):
            parts.append(f"ELO: {elo.value:.3f}")
        has_losses = any(tag in event.series for tag in LOSSES.values())
        logger.info("%s.", ". ".join(parts), extra={IN_LIVE_VIEW: not has_losses})
        if skipped := event.series.get(SKIPPED):
            logger.warning(
                "%s: %d gradient steps were not finite, and their updates were undone. Look for a "
                "huge reward or observation, or too high a `learning_rate`.",
                *(event.behavior, skipped.total),
            )

    def _note_trend(self, event: EvidenceGathered) -> None:
        lessons = tuple(f"{x.parameter}: {x.name}" for x in event.evidence.present_lessons)
        self._extras[event.behavior] = {"trend": outline(event.evidence), "lessons": lessons}

    def _report_if_due(self, event: StepEnded) -> None:
        if time.monotonic() >= self._report_at:
            self._report_at = time.monotonic() + _REPORT_SECONDS
            self._report()

    def _report(self) -> None:
        behaviors = self.run.behaviors.values()
        self._timers.parallel(LEARNING).total = sum(x.updates.seconds for x in behaviors)
        extras = self._extras
        progress = {
            name: replace(x, **extras.get(name, {})) for name, x in self.run.progress.items()
        }
        self.run.report(progress, self._timers.shares())

    def _print_results(self, event: RunEnded) -> None:
        for name, progress in self.run.progress.items():
            if progress.model:
                work = f"{progress.gradient_steps} gradient steps on batches of"
                logger.info("%s made %s %d.", name, work, progress.batch_size)
                if advice := inference_advice(
                    self.run.behaviors[name].design.spec, ExportOptions()
                ):
                    logger.warning("%s: %s", name, advice)
            if progress.model and self._has_learnt_nothing(name):
                logger.warning(
                    "%s reached `max_steps` before its first update, and so has learnt nothing. "
                    "Raise `max_steps`, or lower `buffer_size` if its trainer has one.",
                    name,
                )
        self._report()

    def _has_learnt_nothing(self, name: str) -> bool:
        behavior, start = self.run.behaviors[name], self.run.settings.checkpoint_settings
        is_whole = behavior.step >= behavior.settings.max_steps and not start.resume
        return is_whole and not behavior.result.gradient_steps


def _headline(series: dict[str, Series]) -> list[str]:
    if losses := [f"{title}: {series[x].value:.4f}" for title, x in LOSSES.items() if x in series]:
        return losses
    if not (reward := series.get(OWN_REWARD)):
        return ["No episode was completed since last summary"]
    if group := series.get(GROUP_REWARD):
        return [f"Mean Reward: {reward.value:.3f}", f"Mean Group Reward: {group.value:.3f}"]
    return [f"Mean Reward: {reward.value:.3f}", f"Std of Reward: {np.std(reward.samples):.3f}"]
