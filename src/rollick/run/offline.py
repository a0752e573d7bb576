"""`trainer_type: bc`: a policy that learns from recordings alone, with no game running."""

import itertools

import numpy as np
import torch

from rollick.config.run import RunSettings
from rollick.core.statistics import Statistic
from rollick.learn.algorithms.cloning import Cloning
from rollick.learn.algorithms.registry import build_policy
from rollick.learn.learner import FINAL_LEARNING_RATE, scheduled
from rollick.nn.export import check_export
from rollick.run.archive import REFRESH_SECONDS, Archive, Networks, Saving
from rollick.run.hardware import threads_for, using_threads
from rollick.run.interrupts import Stop
from rollick.run.recordings import read_demos
from rollick.run.results import Progress, Report, Results, paced
from rollick.run.summaries import Series
from rollick.run.supplies import building
from rollick.run.timers import Timers
from rollick.store.folder import RunFolder
from rollick.unity.decode import read_team

HELD_OUT_SHARE = 0.1
LOSSES = {"Loss": "Losses/Training Loss", "Held-out Loss": "Losses/Held-out Loss"}


class OfflineRun:
    """A step is a recorded step that was trained on, so `max_steps` counts many passes."""

    def __init__(self, settings: RunSettings, folder: RunFolder) -> None:
        self._settings, self._folder = settings, folder
        self._timers, self._stop = Timers(), Stop(settings.checkpoint_settings.time_limit)
        self._archive = Archive(settings, folder, self._timers)
        self._progress: dict[str, Progress] = {}

    def run(self, report: Report) -> Results:
        settings = self._settings
        if not settings.behaviors and (default := settings.default_settings):
            (demo, *_) = read_demos(default.demo_paths[0])
            settings.behaviors[read_team(demo.recording.behavior).behavior] = default
        with torch.random.fork_rng([]), self._stop.listening():
            for name in settings.behaviors:
                if not self._stop.requested:
                    self._clone(name, report)
        self._archive.close()
        stop = self._stop
        return Results(self._folder.path, self._progress, not stop.requested, stop.was_signalled)

    def _clone(self, name: str, report: Report) -> None:
        settings = self._settings.behaviors[name]
        spec = read_demos(settings.demo_paths[0])[0].recording.spec
        origin = self._archive.origins.find({name: settings}).get(name)
        with building(name, spec, self._settings) as context:
            policy = build_policy(spec, settings).to(context.device)
            cloning = Cloning(policy, settings, context)
            starts = cloning.buffer.starts()
            # The last ones, since a step is much like its neighbours.
            training, held_out = np.split(starts, [len(starts) - int(HELD_OUT_SHARE * len(starts))])
            cloning.fit_normalizer()
            networks = Networks(policy, [cloning.optimizer])
            step, _ = networks.restore(name, self._archive.origins, origin)
            check_export(policy)
        summaries = self._archive.summaries(name, step, _losses)

        def show() -> None:
            counts = (cloning.optimizer.steps, cloning.optimizer.batch_size)
            model = self._archive.shelf(name).saved_model
            self._progress[name] = Progress(step, settings.max_steps, None, model, *counts)
            report(self._progress, {})

        def summarize(at: int) -> None:
            summaries.add(cloning.optimizer.take_statistics())
            for tag, some in zip(LOSSES.values(), (training, held_out), strict=True):
                summaries.add([Statistic(tag, cloning.errors(some))])
            summaries.write(at, training=True)

        def save(numbered: bool = True) -> None:
            with self._stop.shielded():
                cloning.fit_deviation(training)
                self._archive.save(
                    {name: Saving(networks.snapshot(), step, None, {}, numbered)}, {}
                )

        refresh = paced(lambda: save(numbered=False), REFRESH_SECONDS)
        s, show_now_and_then = settings.hyperparameters, paced(show)
        batches = itertools.chain.from_iterable(map(cloning.epoch, itertools.repeat(training)))
        with using_threads(threads_for(policy.design, s.batch_size)):
            while step < settings.max_steps and not self._stop.requested:
                rates = (s.learning_rate, FINAL_LEARNING_RATE, s.learning_rate_schedule)
                refresh()
                cloning.step(scheduled(*rates, step / settings.max_steps), next(batches))
                before, step = step, step + cloning.optimizer.batch_size
                if before < (multiple := step - step % settings.summary_freq) < settings.max_steps:
                    summarize(multiple)
                if before < step - step % settings.checkpoint_interval < settings.max_steps:
                    save()
                show_now_and_then()
        summarize(step)
        save()
        show()
        self._progress[name].announce(name)


def _losses(series: dict[str, Series]) -> list[str]:
    return [f"{title}: {series[tag].value:.4f}" for title, tag in LOSSES.items() if tag in series]
