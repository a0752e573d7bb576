"""What a run's folder says, whether Rollick or ML-Agents wrote it, and however little is whole."""

import fnmatch
import json
import os
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from rollick.checkpoints.folder import NEWEST, RunFolder
from rollick.config.load import load
from rollick.config.sections.run import RunSettings
from rollick.core.errors import DamagedError, ResultsError, RollickError
from rollick.core.system.names import newest
from rollick.monitor.diagnosis import catalog
from rollick.monitor.diagnosis.evidence import Evidence
from rollick.monitor.diagnosis.findings import Finding
from rollick.monitor.diagnosis.verdict import Verdict, verdict
from rollick.monitor.event_files import PATTERN, read_event_files
from rollick.monitor.recorder.files import EVIDENCE, StoredEvidence, read_evidence

_CONFIGURATION, _BEHAVIOR_FILES = "configuration.yaml", (EVIDENCE, PATTERN, NEWEST)
"""A run is a folder with the first, or with a folder that has any of the others."""
_MAX_DEPTH, _CACHED_BEHAVIORS = 5, 1000
_QUIET_SECONDS = 600
"""ML-Agents writes only at each summary, so it is taken to have ended after this long a silence."""
_TIMERS = {
    **{name: name for name in ("game", "acting", "learning", "waiting", "saving", "measuring")},
    "communicator.exchange": "game",
    "TorchPolicy.evaluate": "acting",
    "trainer_advance": "learning",
}


@dataclass(frozen=True)
class StoredBehavior:
    """One behavior of a stored run. `damage` says what of it could not be read."""

    folder: Path
    evidence: Evidence
    updated_at: float
    damage: str | None = None

    @cached_property
    def findings(self) -> list[Finding]:
        return catalog.findings(self.evidence)

    @cached_property
    def verdict(self) -> Verdict:
        return verdict(self.evidence, self.findings)


class StoredRun:
    """A run's folder, read as far as it is whole. No link out of the folder is followed."""

    def __init__(self, path: Path, name: str) -> None:
        self.path, self.name = path, name
        self.folder = RunFolder(str(path.parent), path.name)

    def holds(self, path: Path) -> bool:
        """Say whether this is a file that really lies in the run's folder."""
        real = newest(path).resolve()
        return real.is_relative_to(self._real) and real.is_file()

    @cached_property
    def behaviors(self) -> list[StoredBehavior]:
        folders = {path.parent for name in _BEHAVIOR_FILES for path in self.path.glob(f"*/{name}")}
        return [self._behavior(folder) for folder in sorted(folders)]

    @property
    def worst_first(self) -> list[StoredBehavior]:
        return sorted(self.behaviors, key=lambda behavior: behavior.verdict.rank)

    @property
    def findings(self) -> list[Finding]:
        """The findings of all behaviors. Those on where the time goes are the run's, told once."""
        distinct = {}
        for behavior in self.behaviors:
            for finding in behavior.findings:
                subject = None if finding.code.startswith("slow_") else finding.behavior
                distinct[finding.code, subject] = finding
        return catalog.gravest_first(distinct.values())

    @property
    def state(self) -> str:
        states = {behavior.evidence.state for behavior in self.behaviors}
        return next((x for x in ("training", "stopped", "finished") if x in states), "stopped")

    @property
    def updated_at(self) -> float:
        return max((behavior.updated_at for behavior in self.behaviors), default=0)

    @cached_property
    def settings(self) -> RunSettings | None:
        """The run's settings, or None if they are damaged or, after a kill, missing."""
        path = self.folder.configuration
        return _settings(_Version.of(newest(path))) if self.holds(path) else None

    @cached_property
    def seconds(self) -> dict[str, float]:
        """The time spent on each job, since the run was last started."""
        if latest := [x for x in self.behaviors if x.evidence.seconds]:
            return max(latest, key=lambda behavior: behavior.updated_at).evidence.seconds
        seconds: Counter[str] = Counter()
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            if self.holds(self.folder.timers):
                for name, total in _timers(json.loads(self.folder.timers.read_bytes())):
                    seconds[name] += total
        return dict(seconds)

    @cached_property
    def _real(self) -> Path:
        return self.path.resolve()

    def _behavior(self, folder: Path) -> StoredBehavior:
        damage = None
        if self.holds(path := folder / EVIDENCE):
            try:
                stored = _stored(version := _Version.of(newest(path)))
                if not _has_later_charts(folder, stored.written_at):
                    is_killed = stored.evidence.state == "training" and not stored.has_live_writer
                    return _from_evidence(version, is_killed)
            except (DamagedError, OSError):
                damage = f"{folder.name}/{EVIDENCE} is damaged, or is from a newer Rollick."
        try:
            versions = tuple(map(_Version.of, filter(self.holds, folder.glob(PATTERN))))
            updated_at = max((x.modified for x in versions), default=folder.stat().st_mtime)
            timers = self.folder.timers
            has_ended = timers.exists() and timers.stat().st_mtime > updated_at - 10
            is_live = versions and not has_ended and time.time() - updated_at < _QUIET_SECONDS
            charted = _from_events(folder, versions, updated_at, bool(is_live), damage)
            if not is_live and self._has_reached_its_end(charted.evidence):
                return _as_finished(charted)
            return charted
        except OSError as error:
            return _from_events(folder, (), 0, False, f"{folder.name}: {error.strerror}.")

    def _has_reached_its_end(self, charted: Evidence) -> bool:
        """Say whether charts, which are written only at summaries, go up to `max_steps`."""
        own = self.settings.behaviors.get(charted.behavior) if self.settings else None
        return bool(own and charted.steps and charted.steps + own.summary_freq > own.max_steps)


def _has_later_charts(folder: Path, written_at: float) -> bool:
    """Say whether ML-Agents has replaced all charts since. An event file's name has its start."""
    starts = [path.name.split(".")[3] for path in folder.glob(PATTERN)]
    return bool(starts) and all(x.isdecimal() and int(x) > written_at + 1 for x in starts)


def open_run(path: str | os.PathLike[str], name: str | None = None) -> StoredRun:
    """Open a run's folder, or raise an error that says how to name one."""
    folder = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100 - It keeps links' names.
    run = StoredRun(folder, name or folder.name)
    if not (run.behaviors or run.folder.configuration.is_file()):
        inside = list(find_runs(folder))
        example = Path(path, inside[0]) if inside else Path("results", "run1")
        raise ResultsError(f"{path} holds no run. Name a run's folder, such as {example}.")
    return run


def find_runs(results: Path) -> dict[str, StoredRun]:
    """Give the runs in a folder by their names, with those of sweeps and other subfolders."""
    results = Path(os.path.abspath(results))  # noqa: PTH100
    found = set()
    for parent, children, files in os.walk(results):
        folder = Path(parent)
        if _CONFIGURATION in files:
            found.add(folder)
        if folder != results and any(fnmatch.filter(files, x) for x in _BEHAVIOR_FILES):
            found.add(folder.parent)
        if len(folder.parts) - len(results.parts) == _MAX_DEPTH:
            children.clear()
    names = {x.name if x == results else x.relative_to(results).as_posix(): x for x in found}
    return {name: StoredRun(names[name], name) for name in sorted(names)}


def diagnose(run: str | os.PathLike[str]) -> list[Finding]:
    """Say what a run shows, the gravest finding first, as `rollick diagnose` does.

    Args:
        run: A run's folder. It may still be training, and may be one of ML-Agents.

    Raises:
        RollickError: The folder holds no run.
    """
    return open_run(run).findings


class _Version(NamedTuple):
    """A file's path, time and size: the key under which what was read of it is cached."""

    path: Path
    modified: float
    size: int

    @classmethod
    def of(cls, path: Path) -> "_Version":
        status = path.stat()
        return cls(path, status.st_mtime, status.st_size)


@lru_cache(_CACHED_BEHAVIORS)
def _stored(version: _Version) -> StoredEvidence:
    return read_evidence(version.path.parent)


@lru_cache(_CACHED_BEHAVIORS)
def _from_evidence(version: _Version, is_killed: bool) -> StoredBehavior:
    evidence = _stored(version).evidence
    evidence = replace(evidence, state="stopped") if is_killed else evidence
    return StoredBehavior(version.path.parent, evidence, version.modified)


@lru_cache(_CACHED_BEHAVIORS)
def _from_events(
    folder: Path, files: tuple[_Version, ...], updated_at: float, is_live: bool, damage: str | None
) -> StoredBehavior:
    evidence = read_event_files(folder.name, [version.path for version in files])
    evidence = replace(evidence, state="training") if is_live else evidence
    return StoredBehavior(folder, evidence, updated_at, damage)


@lru_cache(_CACHED_BEHAVIORS)
def _as_finished(behavior: StoredBehavior) -> StoredBehavior:
    return replace(behavior, evidence=replace(behavior.evidence, state="finished"))


@lru_cache(_CACHED_BEHAVIORS)
def _settings(version: _Version) -> RunSettings | None:
    with suppress(RollickError):
        return load(version.path)
    return None


def _timers(node: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Give the jobs and their seconds from the tree in `timers.json`."""
    for name, child in node.get("children", {}).items():
        if name in _TIMERS:
            yield _TIMERS[name], float(child["total"])
        else:
            yield from _timers(child)
