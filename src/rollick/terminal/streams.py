"""Standard streams that cannot fail or be steered by a game's text, and the log on them."""

import errno
import io
import logging
import os
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any

from rich.console import Console

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_READER_IS_GONE = (errno.EPIPE, errno.EINVAL, errno.EIO)
"""The errors of a write that nobody reads: to a closed pipe, to one on Windows, to a terminal."""


class SafeStream:
    """Wraps stdout or stderr, so that writes are dropped once nobody reads them.

    With `escape`, control characters are spelled out. The stream then says that it is no terminal,
    so that other libraries send it no colours.
    """

    def __init__(self, stream: Any, escape: bool = False) -> None:
        if type(stream) is SafeStream:
            stream = stream._stream
        # A standard stream is None if the process was started without it.
        self._stream: Any = stream or io.StringIO()
        self._escape = escape

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def isatty(self) -> bool:
        return not self._escape and self._stream.isatty()

    def write(self, text: str) -> int:
        with self._unless_gone():
            self._stream.write(harmless(text) if self._escape else text)
        return len(text)

    def flush(self) -> None:
        with self._unless_gone():
            self._stream.flush()

    @contextmanager
    def _unless_gone(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in _READER_IS_GONE:
                raise
            # Python flushes the buffer again as it exits, and that must not fail either.
            with Path(os.devnull).open("wb") as null:
                os.dup2(null.fileno(), self._stream.fileno())


@contextmanager
def guarded_output(escape: bool) -> Iterator[None]:
    """Let any `print` succeed after its reader has gone, and with `escape` make stdout harmless.

    Other libraries draw their own bars on stderr, so control characters pass there.
    """
    out: Any = SafeStream(sys.stdout, escape)
    err: Any = SafeStream(sys.stderr)
    try:
        with redirect_stdout(out), redirect_stderr(err):
            yield
    finally:
        with suppress(OSError):  # Python reports a full disk as it exits.
            out.flush()


def print_traceback(kind: Any, error: BaseException, trace: Any) -> None:
    """A harmless `sys.excepthook`, since an exception's message may hold a name from the game."""
    traceback.print_exception(kind, error, trace, file=SafeStream(sys.stderr, escape=True))


class LogPrinter(logging.Handler):
    """Prints the log: news to stdout, and warnings and errors to stderr.

    It looks the streams up each time, since the bars swap them for ones that print above.
    """

    def emit(self, record: logging.LogRecord) -> None:
        stream = SafeStream(
            sys.stdout if record.levelno <= logging.INFO else sys.stderr, escape=True
        )
        try:
            print(f"[{record.levelname}] {self.format(record)}", file=stream, flush=True)
        except (OSError, UnicodeError):  # A line that cannot be written must not stop training.
            self.handleError(record)


@contextmanager
def printing(level: int) -> Iterator[None]:
    """Show Rollick's log from this level up."""
    logger = logging.getLogger("rollick")
    old_level, old_propagate, old_handlers = logger.level, logger.propagate, logger.handlers
    logger.handlers = [*(x for x in old_handlers if not isinstance(x, LogPrinter)), LogPrinter()]
    logger.setLevel(level)
    logger.propagate = False
    try:
        yield
    finally:
        logger.handlers, logger.propagate = old_handlers, old_propagate
        logger.setLevel(old_level)


def safe_console(**options: Any) -> Console:
    """Give a Rich console on stdout. It is not escaped, as Rich draws with control characters."""
    stdout: Any = SafeStream(sys.stdout)
    return Console(file=stdout, **options)


def harmless(text: str) -> str:
    """Spell out control characters, so that text from a game cannot steer the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda found: ascii(found[0])[1:-1], text)
