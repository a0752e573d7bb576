"""What a run's folder says, whether Rollick or ML-Agents wrote it."""

import json
import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rollick.config.load import load
from rollick.config.run import RunSettings
from rollick.core.errors import ResultsError
from rollick.core.steps import Array
from rollick.store.folder import RunFolder

_TIMERS = {
    **{name: name for name in ("game", "acting", "learning", "waiting", "saving")},
    "communicator.exchange": "game",
    "TorchPolicy.evaluate": "acting",
    "trainer_advance": "learning",
}
_PAUSE = 10
"""A gap between points that is this many times the median counts as a pause before a resume."""


class Curve(NamedTuple):
    steps: Array
    minutes: Array
    values: Array


class StoredRun(NamedTuple):
    """A run's results. `curves` go by behavior and tag. A killed ML-Agents saves no `settings`."""

    path: Path
    settings: RunSettings | None
    curves: dict[str, dict[str, Curve]]
    seconds: dict[str, float]


def read_run(path: Path) -> StoredRun:
    folder = RunFolder(str(path.parent), path.name)
    charted = {events.parent.name for events in path.glob("*/events.out.tfevents.*")}
    curves = {name: _curves(path / name) for name in sorted({*charted, *folder.saved_behaviors})}
    if not (curves or folder.configuration.is_file()):
        raise ResultsError(f"{path} holds no run. Name a run's folder, such as results/ppo.")
    settings = load(folder.configuration) if folder.configuration.is_file() else None
    seconds: Counter[str] = Counter()
    try:
        for name, total in (
            _timers(json.loads(folder.timers.read_bytes())) if folder.timers.exists() else ()
        ):
            seconds[name] += total
    except (ValueError, KeyError, AttributeError) as error:
        raise ResultsError(f"{folder.timers} is damaged. Move it away to go on.") from error
    return StoredRun(path, settings, curves, dict(seconds))


def flattened(settings: Any, path: str = "") -> dict[str, str]:
    if isinstance(settings, list) and any(isinstance(item, dict) for item in settings):
        settings = dict(enumerate(settings))
    if not isinstance(settings, dict):
        return {path.removeprefix("."): json.dumps(settings, ensure_ascii=False)}
    return {
        k: x for key, part in settings.items() for k, x in flattened(part, f"{path}.{key}").items()
    }


def _curves(folder: Path) -> dict[str, Curve]:
    logging.getLogger("tensorboard").setLevel(logging.ERROR)  # It warns about every resume.
    events = EventAccumulator(str(folder), size_guidance={"scalars": 2000}).Reload()
    points = {tag: events.Scalars(tag) for tag in events.Tags()["scalars"] if events.Scalars(tag)}
    columns = {
        tag: np.array([(p.step, p.wall_time, p.value) for p in x]).T for tag, x in points.items()
    }
    if not columns:
        return {}
    times = max(columns.values(), key=lambda column: column.shape[1])[1]
    gaps = np.diff(times)
    usual = np.median(gaps) if len(gaps) else 0
    minutes = np.cumsum([usual, *np.where(gaps > _PAUSE * usual, usual, gaps)]) / 60
    return {tag: Curve(x[0], np.interp(x[1], times, minutes), x[2]) for tag, x in columns.items()}


def _timers(node: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, child in node.get("children", {}).items():
        if name in _TIMERS:
            yield _TIMERS[name], child["total"]
        else:
            yield from _timers(child)
