"""A tiny process that kills a player once the trainer has gone, however it went.

A player that hangs, or has not yet connected, would never notice by itself.
"""

import os
import signal
import sys
from contextlib import suppress


def kill(pid: int) -> None:
    """With its whole group, since a build may be a script that starts the real player."""
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(pid, signal.SIGTERM)
        else:
            os.killpg(pid, signal.SIGKILL)


if __name__ == "__main__":
    sys.stdin.read()
    kill(int(sys.argv[1]))
