"""Ctrl-C as a request, which the run grants between two steps."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_PATIENCE_SECONDS = 3


class Stop:
    """A second request does not wait, for the sake of a game that hangs. None breaks a save."""

    def __init__(self) -> None:
        self.requested = self._shielded = False
        self._requested_at = 0.0

    @property
    def is_urgent(self) -> bool:
        """It has waited long enough for an update to end."""
        return self.requested and time.monotonic() - self._requested_at > _PATIENCE_SECONDS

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
        again, self.requested = self.requested, True
        self._requested_at = self._requested_at or time.monotonic()
        if again and not self._shielded:
            raise KeyboardInterrupt
