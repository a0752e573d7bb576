"""What tests do differently on Windows: programs, signals, child processes and locked files."""

import ctypes
import ensurepip
import errno
import io
import os
import platform
import shlex
import signal
import subprocess
import sys
import zipfile
from contextlib import contextmanager, suppress
from ctypes import wintypes
from importlib.metadata import entry_points
from pathlib import Path
from unittest import mock

import psutil
import pytest

IS_WINDOWS = sys.platform == "win32"
IS_WINE = IS_WINDOWS and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")
OWN_CONSOLE = {"creationflags": subprocess.CREATE_NO_WINDOW} if IS_WINDOWS else {}
"""Options for a process that is to be given to `interrupt`."""
_CONSOLE_EVENTS = {"ctrl-c": 0, "terminate": 1, "close": 2}


def skip_under_wine(limit):
    return pytest.mark.skipif(IS_WINE, reason=f"Wine {limit}")


def write_program(path, source):
    """Python source as a program that takes arguments. On Windows, it is a real `.exe`."""
    if not IS_WINDOWS:
        line = shlex.join([sys.executable, "-c", source])
        path.write_text(f'#!/bin/sh\nexec {line} "$@"\n', encoding="utf-8")
        path.chmod(0o755)
        return path
    # This is how pip makes a command: its launcher, the interpreter's path, and a zipped script.
    wheel = next(Path(ensurepip.__file__).parent.glob("_bundled/pip-*.whl"))
    name = "t64-arm" if platform.machine() == "ARM64" else "t64"
    launcher = zipfile.Path(wheel, f"pip/_vendor/distlib/{name}.exe").read_bytes()
    with zipfile.ZipFile(script := io.BytesIO(), "w") as archive:
        archive.writestr("__main__.py", source)
    path = path.with_suffix(".exe")
    path.write_bytes(launcher + f'#!"{sys.executable}"\n'.encode() + script.getvalue())
    return path


def installed_command(name):
    """One of the package's commands, written into the present folder as pip would write it."""
    (entry,) = entry_points(group="console_scripts", name=name)
    source = f"import sys, {entry.module}; sys.exit({entry.module}.{entry.attr}())"
    return write_program(Path(name).absolute(), source)


def script_as_program(path, script):
    """A program that runs the script as `python script` would."""
    return write_program(
        path,
        f"import runpy, sys; sys.dont_write_bytecode = True; sys.path[0] = {str(script.parent)!r}\n"
        f"runpy.run_path({str(script)!r}, run_name='__main__')",
    )


def descendants(pid=None):
    """The live processes under this one, without those that Windows or Wine adds by itself."""
    found = []
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            program = Path(next(iter(process.cmdline()), "")).name
            if program not in ("conhost.exe", "explorer.exe"):
                found.append(process)
    return found


def assert_ended(processes, seconds=20):
    _, alive = psutil.wait_procs(processes, seconds)
    assert [x.cmdline() for x in alive if x.status() != psutil.STATUS_ZOMBIE] == []


def interrupt(process, how="ctrl-c"):
    """Press "ctrl-c", "close" the terminal, or "terminate": SIGTERM, or Ctrl-Break on Windows."""
    if IS_WINDOWS:
        line = [sys.executable, __file__, str(process.pid), str(_CONSOLE_EVENTS[how])]
        subprocess.run(line, check=True, **OWN_CONSOLE)
    else:
        signals = {"ctrl-c": signal.SIGINT, "terminate": signal.SIGTERM, "close": signal.SIGHUP}
        process.send_signal(signals[how])


@contextmanager
def locked(path, exclusively=False):
    """Hold a file open. `exclusively`, it cannot even be read. Elsewhere, Windows is imitated."""
    if IS_WINDOWS:
        import _winapi

        sharing = 0 if exclusively else 3  # Others may read and write it, but not delete it.
        handle = _winapi.CreateFile(
            str(path), _winapi.GENERIC_READ, sharing, 0, _winapi.OPEN_EXISTING, 0, 0
        )
        try:
            yield
        finally:
            _winapi.CloseHandle(handle)
        return

    def refusing(method):
        def call(*arguments, **named):
            if path.absolute() in (x.absolute() for x in arguments if isinstance(x, Path)):
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
            return method(*arguments, **named)

        return call

    refused = ["replace", "rename", "unlink"] + ["open"] * exclusively
    with mock.patch.multiple(Path, **{name: refusing(getattr(Path, name)) for name in refused}):
        yield


def _send_console_event(pid, event):
    """Do what a console does, since no call makes it send the event that it was closed.

    It runs `CtrlRoutine` in each of its processes. If it was closed, it ends each of them when that
    returns, or after five seconds.
    """
    kernel = ctypes.WinDLL("kernel32")
    kernel.FreeConsole()
    assert kernel.AttachConsole(pid)
    count = kernel.GetConsoleProcessList(pids := (wintypes.DWORD * 64)(), 64)
    others = [psutil.Process(x) for x in pids[:count] if x != os.getpid()]
    kernel.FreeConsole()
    routine = ctypes.WinDLL("kernelbase").CtrlRoutine
    for process in sorted(others, key=psutil.Process.create_time, reverse=True):
        handle = kernel.OpenProcess(0x1FFFFF, False, process.pid)
        thread = kernel.CreateRemoteThread(handle, None, 0, routine, event, 0, None)
        if event == _CONSOLE_EVENTS["close"]:
            kernel.WaitForSingleObject(thread, 5000)
            kernel.TerminateProcess(handle, 1)


if __name__ == "__main__":
    _send_console_event(*map(int, sys.argv[1:]))
