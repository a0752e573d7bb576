"""A running copy of a Unity build."""

import subprocess
import sys
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rollick.core.errors import GameError
from rollick.core.processes import start_apart
from rollick.unity import watchdog


@dataclass(frozen=True)
class RestartLimits:
    """-1 lifts a limit."""

    lifetime: int = 10
    per_period: int = 1
    period_seconds: float = 60


@dataclass(frozen=True)
class Launch:
    """How to start one player. `program` is a build alone, or the command that serves a game."""

    program: tuple[str, ...]
    log: Path | None
    arguments: tuple[str, ...] = ()
    graphics: bool = True
    show_output: bool = False
    restarts: RestartLimits = RestartLimits()

    def command(self, port: int) -> list[str]:
        command = list(self.program)
        if not self.graphics:
            command += ["-nographics", "-batchmode"]
        command += ["--mlagents-port", str(port)]
        if self.log and "-logfile" not in map(str.lower, self.arguments):
            command += ["-logFile", str(self.log.absolute())]
        return [*command, *self.arguments]


class PlayerProcess:
    def __init__(self, launch: Launch, port: int) -> None:
        self._launch, self._port = launch, port
        self._restarted_at: list[float] = []
        self._start()

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    @property
    def may_restart(self) -> bool:
        limits = self._launch.restarts
        recent = sum(time.monotonic() - at < limits.period_seconds for at in self._restarted_at)
        return len(self._restarted_at) != limits.lifetime and recent != limits.per_period

    def restart(self) -> None:
        self.stop(patience=0)
        self._restarted_at.append(time.monotonic())
        self._start()

    def log_ending(self) -> str:
        """The last lines of the player's log, introduced; nothing if it wrote none."""
        if not (self._launch.log and self._launch.log.is_file()):
            return ""
        with self._launch.log.open(encoding="utf-8", errors="replace") as log:
            return f"\nThe end of {self._launch.log}:\n{''.join(deque(log, 30))}"

    def stop(self, patience: float) -> None:
        """Give it `patience` seconds to leave by itself, and then kill it."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(patience)
        watchdog.kill(self._process.pid)
        self._watchdog.kill()
        self._watchdog.communicate()
        self._process.wait()

    def _start(self) -> None:
        output = None if self._launch.show_output else subprocess.DEVNULL
        try:
            if self._launch.log:
                self._launch.log.parent.mkdir(parents=True, exist_ok=True)
            command = self._launch.command(self._port)
            self._process = start_apart(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
            watch = [sys.executable, "-I", "-S", watchdog.__file__, str(self._process.pid)]
            self._watchdog = start_apart(watch, stdin=subprocess.PIPE)
        except OSError as error:
            raise GameError(
                f"Cannot start {self._launch.program[0]}: {error}. Is it built for this system?"
            ) from error
