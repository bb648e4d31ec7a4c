"""The time that counts against a request's limit."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Stopwatch:
    """A count of the seconds since it was made. One thread may pause it while another reads it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._started_at = time.monotonic()
        self._paused_at: float | None = None

    def seconds(self) -> float:
        """Return the time so far, without the pauses."""
        with self._lock:
            now = time.monotonic() if self._paused_at is None else self._paused_at
            return now - self._started_at

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leave the time spent inside out of the count."""
        with self._lock:
            paused_at = time.monotonic()
            self._paused_at = paused_at
        try:
            yield
        finally:
            with self._lock:
                self._started_at += time.monotonic() - paused_at
                self._paused_at = None
