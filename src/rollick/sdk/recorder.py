"""Recording an agent's play as a `.demo` file."""

import itertools
import os
import re
from pathlib import Path

from rollick.core.steps import Record, Team
from rollick.sdk.actuators import Action
from rollick.unity.demo_writer import DemoWriter

_NAME_LENGTH = 16


class Recorder:
    """Writes the play of the agent that has it as its `recorder` to a new `.demo` file.

    It never overwrites a file.

    Attributes:
        recording: May be switched at any time. Switching it off cuts the episode short.
        path: The file, once there is one.
    """

    def __init__(
        self, name: str = "", folder: str | os.PathLike[str] = "Demonstrations", limit: int = 0
    ) -> None:
        """Record under `name`, or else the behavior's. After `limit` records, the game closes."""
        self.recording = True
        self.path: Path | None = None
        self._name, self._folder, self._limit = name, Path(folder), limit
        self._writer: DemoWriter | None = None
        self._in_episode = False

    @property
    def is_full(self) -> bool:
        return bool(self._writer and 0 < self._limit <= self._writer.records)

    def write(self, team: Team, record: Record, previous: Action) -> None:
        if self.is_full or not (self._in_episode or (self.recording and not record.done)):
            return
        if not (self.recording or record.done):
            record = record._replace(done=True, interrupted=True)
        self._writer = self._writer or self._open(team, record)
        self._writer.write(record, *previous)
        self._in_episode = not record.done

    def close(self) -> None:
        if self._writer:
            self._writer.close()
        self._writer, self._in_episode = None, False

    def _open(self, team: Team, record: Record) -> DemoWriter:
        name = re.sub(r"[^A-Za-z0-9 -]", "", self._name or team.behavior)[:_NAME_LENGTH] or "Demo"
        stems = itertools.chain([name], (f"{name}_{number}" for number in itertools.count()))
        self._folder.mkdir(parents=True, exist_ok=True)
        self.path = next(x for stem in stems if not (x := self._folder / f"{stem}.demo").exists())
        return DemoWriter(self.path.open("xb"), name, team.behavior, record.spec)
