"""Starting the processes that serve a run."""

import subprocess
from collections.abc import Sequence
from typing import Any


def start_apart(command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    """In a group of its own, so that Ctrl-C reaches only the trainer, which saves first."""
    group = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
    return subprocess.Popen(command, start_new_session=True, creationflags=group, **options)
