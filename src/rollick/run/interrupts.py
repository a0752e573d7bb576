"""Ctrl-C, or a time limit, as a request, which the run grants between two steps."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_PATIENCE_SECONDS = 3


class Stop:
    """A second request does not wait, for the sake of a game that hangs. None breaks a save."""

    def __init__(self, time_limit: float | None = None) -> None:
        self._at = time.monotonic() + (time_limit or math.inf)
        self.was_signalled = self._shielded = False

    @property
    def requested(self) -> bool:
        return time.monotonic() >= self._at

    @property
    def is_urgent(self) -> bool:
        """It has waited long enough for an update to end."""
        return time.monotonic() >= self._at + _PATIENCE_SECONDS

    @contextmanager
    def listening(self) -> Iterator[None]:
        is_main = threading.current_thread() is threading.main_thread()  # No other gets signals.
        numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
        handlers = {number: signal.signal(number, self._request) for number in numbers}
        try:
            yield
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)

    @contextmanager
    def shielded(self) -> Iterator[None]:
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
