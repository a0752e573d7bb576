"""Keeping a job that recurs to a small share of a run's time."""

import time


class Budget:
    """Times a job inside `with`, and says when it `is_due` again: the slower, the rarer."""

    def __init__(self, share: float, least_seconds: float) -> None:
        self._share, self._least_seconds = share, least_seconds
        self._started = self._due = time.monotonic()

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def __enter__(self) -> None:
        self._started = time.monotonic()

    def __exit__(self, *failure: object) -> None:
        now = time.monotonic()
        self._due = now + max(self._least_seconds, (now - self._started) / self._share)
