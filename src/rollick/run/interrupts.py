"""Ctrl-C, a closed terminal or a time limit, as a request that the run grants between two steps."""

import _thread
import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TypeVar

Result = TypeVar("Result")

_PATIENCE_SECONDS = 3
"""How long a stop waits for an update to end."""
_STEP_SECONDS = 1
"""How much longer it waits for the game, when nobody is left to press Ctrl-C again."""


class Stop:
    """The request to stop a run, from Ctrl-C, a signal or the time limit.

    A second request does not wait for a game that hangs. It breaks into nothing else.
    """

    def __init__(self, time_limit: float | None = None) -> None:
        self._at = time.monotonic() + (time_limit or math.inf)
        self.was_signalled = self._is_interruptible = self._is_repeated = False
        self._second_request: threading.Timer | None = None

    @property
    def requested(self) -> bool:
        return time.monotonic() >= self._at

    @property
    def is_urgent(self) -> bool:
        """Whether a request to stop has waited so long that a running update is given up."""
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
                    from rollick.core.system.windows_session import delaying_exit

                    handle(signal.SIGBREAK, self._request)
                    stack.enter_context(delaying_exit(lambda: self._hang_up(patience=0)))
                elif signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # `nohup` ignores it.
                    handle(signal.SIGHUP, lambda *_: self._hang_up(_PATIENCE_SECONDS))
            try:
                yield
            finally:
                if self._second_request:
                    self._second_request.cancel()

    def interruptibly(self, wait_for_game: Callable[[], Result]) -> Result:
        """Make a call that a second request ends with `KeyboardInterrupt`."""
        self._is_interruptible = True
        try:
            if self._is_repeated:
                raise KeyboardInterrupt
            return wait_for_game()
        finally:
            self._is_interruptible = False

    def _request(self, *signal_and_frame: object) -> None:
        self._is_repeated, self.was_signalled = self.was_signalled, True
        self._at = min(self._at, time.monotonic())
        if self._is_repeated and self._is_interruptible:
            raise KeyboardInterrupt

    def _hang_up(self, patience: float) -> None:
        """Stop for a terminal that has gone, with a timer to make the second request.

        A shell may hang up twice.
        """
        self.was_signalled = True
        self._at = min(self._at, time.monotonic() + patience - _PATIENCE_SECONDS)
        if not self._second_request:
            self._second_request = threading.Timer(patience + _STEP_SECONDS, _thread.interrupt_main)
            self._second_request.start()
