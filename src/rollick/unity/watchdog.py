"""A tiny process that kills a player once the trainer has gone, however it went.

A player that hangs, or has not yet connected, would never notice by itself.
"""

import os
import signal
import sys
from contextlib import suppress


def kill(pid: int) -> None:
    """End the player and all that it has started, since a build may wrap the real player."""
    if sys.platform == "win32":
        import psutil  # Windows cannot kill a group of processes.

        with suppress(psutil.Error):
            player = psutil.Process(pid)
            for process in [player, *player.children(recursive=True)]:
                with suppress(psutil.Error):
                    process.kill()
    else:
        with suppress(OSError):
            os.killpg(pid, signal.SIGKILL)


if __name__ == "__main__":
    sys.stdin.read()
    kill(int(sys.argv[1]))
