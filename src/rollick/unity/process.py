"""A running copy of a Unity build."""

import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from rollick.core.errors import GameError
from rollick.core.system.processes import start_apart
from rollick.unity import watchdog


@dataclass(frozen=True)
class Launch:
    """How to start one player. `program` is a build alone, or the command that serves a game."""

    program: tuple[str, ...]
    log: Path | None
    arguments: tuple[str, ...] = ()
    graphics: bool = True
    show_output: bool = False

    @property
    def is_build(self) -> bool:
        return len(self.program) == 1

    @property
    def lacks_graphics(self) -> bool:
        """Whether the player is a build that renders nothing. A Python game draws for itself."""
        has_flag = not self.graphics or "-nographics" in map(str.lower, self.arguments)
        return self.is_build and has_flag

    @property
    def written_log(self) -> Path | None:
        """The file that the player logs to. A `-logFile` among the arguments overrules `log`."""
        for flag, value in pairwise(self.arguments):
            if flag.lower() == "-logfile":
                return Path(value)
        return self.log

    def command(self, port: int) -> list[str]:
        command = list(self.program)
        if not self.graphics:
            command += ["-nographics", "-batchmode"]
        command += ["--mlagents-port", str(port)]
        if self.log and "-logfile" not in map(str.lower, self.arguments):
            command += ["-logFile", str(self.log.absolute())]
        return [*command, *self.arguments]


class PlayerProcess:
    """A player's process, with a watchdog that ends it if the trainer is killed."""

    def __init__(self, launch: Launch, port: int) -> None:
        output = subprocess.DEVNULL if launch.is_build and not launch.show_output else None
        try:
            if launch.log:
                launch.log.parent.mkdir(parents=True, exist_ok=True)
            command = launch.command(port)
            self._process = start_apart(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
            watch = [sys.executable, "-P", watchdog.__file__, str(self._process.pid)]
            self._watchdog = start_apart(watch, stdin=subprocess.PIPE)
        except OSError as error:
            raise GameError(
                f"Cannot start {launch.program[0]}: {error}. Is it built for this system?"
            ) from error

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    def stop(self, grace: float) -> None:
        """Give the player `grace` seconds to exit by itself, and then kill it."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(grace)
        watchdog.kill(self._process.pid)
        self._watchdog.kill()
        self._watchdog.communicate()
        self._process.wait()
