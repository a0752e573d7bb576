"""Ctrl-C as a request, which the run grants between two steps."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Stop:
    """A second request does not wait, for the sake of a game that hangs. None breaks a save."""

    def __init__(self) -> None:
        self.requested = self._shielded = False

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
        if again and not self._shielded:
            raise KeyboardInterrupt
