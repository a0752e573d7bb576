"""Ctrl-C, a closed terminal or a time limit, as a request that the run grants between two steps."""

import _thread
import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_PATIENCE_SECONDS = 3
"""How long a stop waits for an update to end."""
_STEP_SECONDS = 1
"""How much longer it waits for the game, when nobody is left to press Ctrl-C again."""


class Stop:
    """A second request does not wait, for the sake of a game that hangs. None breaks a save."""

    def __init__(self, time_limit: float | None = None) -> None:
        self._at = time.monotonic() + (time_limit or math.inf)
        self.was_signalled = self._shielded = False
        self._second_request: threading.Timer | None = None

    @property
    def requested(self) -> bool:
        return time.monotonic() >= self._at

    @property
    def is_urgent(self) -> bool:
        """It has waited long enough for an update to end."""
        return time.monotonic() >= self._at + _PATIENCE_SECONDS

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Inside this block, whatever would end the process asks for a stop instead."""
        with ExitStack() as stack:

            def handle(number: int, handler: Callable[..., None]) -> None:
                stack.callback(signal.signal, number, signal.signal(number, handler))

            if threading.current_thread() is threading.main_thread():  # No other gets signals.
                handle(signal.SIGINT, self._request)
                handle(signal.SIGTERM, self._request)
                if sys.platform == "win32":
                    from rollick.run.windows_session import delaying_exit

                    handle(signal.SIGBREAK, self._request)
                    stack.enter_context(delaying_exit(lambda: self._hang_up(patience=0)))
                elif signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # `nohup` ignores it.
                    handle(signal.SIGHUP, lambda *_: self._hang_up(_PATIENCE_SECONDS))
            try:
                yield
            finally:
                if self._second_request:
                    self._second_request.cancel()

    @contextmanager
    def shielded(self) -> Iterator[None]:
        """Inside this block, a second request waits as the first does."""
        before, self._shielded = self._shielded, True
        try:
            yield
        finally:
            self._shielded = before

    def _request(self, *signal_and_frame: object) -> None:
        again, self.was_signalled = self.was_signalled, True
        self._at = min(self._at, time.monotonic())
        if again and not self._shielded:
            raise KeyboardInterrupt

    def _hang_up(self, patience: float) -> None:
        """The terminal has gone, so a timer makes the second request. A shell may hang up twice."""
        self.was_signalled = True
        self._at = min(self._at, time.monotonic() + patience - _PATIENCE_SECONDS)
        if not self._second_request:
            self._second_request = threading.Timer(patience + _STEP_SECONDS, _thread.interrupt_main)
            self._second_request.start()
