"""Starting the processes that serve a run."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Any


def start_apart(command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    """In a group of its own, so that Ctrl-C reaches only the trainer, which saves first."""
    group = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
    return subprocess.Popen(command, start_new_session=True, creationflags=group, **options)


def start_module(
    module_and_arguments: Sequence[str], defaults: Mapping[str, str], **options: Any
) -> subprocess.Popen[bytes]:
    """Apart, with pipes both ways, this process's import path, and these variables unless set."""
    path = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    return start_apart(
        [sys.executable, "-P", "-m", *module_and_arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**defaults, **os.environ, **path},
        **options,
    )
