"""Starting the processes that serve a run."""

import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import Any


def start_apart(command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
    """Start a process that Ctrl-C and a closed terminal do not reach, so the trainer saves first.

    On Windows, that takes a hidden console of its own. What it prints is passed on from there.
    """
    if sys.platform != "win32":
        return subprocess.Popen(command, start_new_session=True, **options)
    with ExitStack() as stack:
        for name in ("stdout", "stderr"):
            if options.get(name) is None:
                reader, options[name] = os.pipe()
                stack.callback(os.close, options[name])
                threading.Thread(target=_pass_on, args=(reader, name), daemon=True).start()
        return subprocess.Popen(command, creationflags=subprocess.CREATE_NO_WINDOW, **options)


def start_module(
    module_and_arguments: Sequence[str], defaults: Mapping[str, str], **options: Any
) -> subprocess.Popen[bytes]:
    """Run a module with pipes both ways, this import path, and these variables unless set."""
    path = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    return start_apart(
        [sys.executable, "-P", "-m", *module_and_arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**defaults, **os.environ, **path},
        **options,
    )


def _pass_on(reader: int, stream: str) -> None:
    with os.fdopen(reader, errors="replace") as lines:
        for line in lines:
            # The pipe must be emptied even if the terminal has gone, or the process would block.
            with suppress(OSError, ValueError):
                print(line, end="", file=getattr(sys, stream), flush=True)
