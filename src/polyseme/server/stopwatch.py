"""The time that counts against a request's limit."""

import threading
import time


class Stopwatch:
    """A count of the seconds since it was made, less its pauses. Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._started_at = time.monotonic()
        self._paused_at: float | None = None

    def seconds(self) -> float:
        """Return the time so far, without the pauses."""
        with self._lock:
            now = time.monotonic() if self._paused_at is None else self._paused_at
            return now - self._started_at

    def pause(self) -> None:
        """Stop counting, unless it is paused already."""
        with self._lock:
            if self._paused_at is None:
                self._paused_at = time.monotonic()

    def resume(self) -> None:
        """Go on counting, if it is paused."""
        with self._lock:
            if self._paused_at is not None:
                self._started_at += time.monotonic() - self._paused_at
                self._paused_at = None
