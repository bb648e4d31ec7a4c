"""The memory that all requests share."""

import threading
from collections import deque

from starlette.exceptions import HTTPException

from polyseme.errors.wording import option
from polyseme.runtime.supervision import POLL_SECONDS, checkpoint
from polyseme.server.stopwatch import Stopwatch
from polyseme.text.formatting import format_bytes


class MemoryLimitError(HTTPException):
    """A claim that is larger than the whole budget, so that no wait would help."""

    def __init__(self, size: int, limit: int) -> None:
        super().__init__(
            503,
            f"This query needs about {format_bytes(size)} of memory, and the server allows "
            f"{format_bytes(limit)}. Ask a view with fewer axes, or start the server with a "
            f"higher {option('memory_limit')}.",
        )


class MemoryBudget:
    """A limit on the sum of the requests' claims, in bytes.

    Claims are granted in the order of their arrival, or small ones would starve a large one.
    """

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._granted: dict[object, int] = {}
        self._waiting: deque[object] = deque()
        self._changed = threading.Condition()

    def grant(self, claimant: object, size: int) -> None:
        """Wait until `claimant` may use `size` bytes, in place of what it has."""
        if size > self.limit:
            raise MemoryLimitError(size, self.limit)
        with self._changed:
            # It holds nothing while it waits, or two could each wait for what the other has.
            earlier_size = self._granted.pop(claimant, 0)
            self._changed.notify_all()
            if size > earlier_size:
                self._wait_for_turn(claimant, size)
            self._granted[claimant] = size

    def release(self, claimant: object) -> None:
        """Take back what `claimant` has."""
        with self._changed:
            self._granted.pop(claimant, None)
            self._changed.notify_all()

    def _wait_for_turn(self, claimant: object, size: int) -> None:
        self._waiting.append(claimant)
        try:
            while self._waiting[0] is not claimant or size > self._free_bytes():
                self._changed.wait(POLL_SECONDS)
                checkpoint()
        finally:
            self._waiting.remove(claimant)
            self._changed.notify_all()

    def _free_bytes(self) -> int:
        return self.limit - sum(self._granted.values())


class RequestClaims:
    """One request's claims on a budget. Each thread has its own, as a scan's tasks need.

    The request's `stopwatch` is paused for as long as all of its claims are waiting.
    """

    def __init__(self, budget: MemoryBudget, stopwatch: Stopwatch) -> None:
        self._budget = budget
        self._stopwatch = stopwatch
        self._lock = threading.Lock()
        self._is_waiting: dict[threading.Thread, bool] = {}

    def grant(self, size: int) -> None:
        """Wait until the calling thread may use `size` bytes, in place of what it has."""
        if size == 0:
            self.release()
            return
        self._set_waiting(True)
        try:
            self._budget.grant(threading.current_thread(), size)
        finally:
            self._set_waiting(False)

    def release(self) -> None:
        """Give back what the calling thread has."""
        thread = threading.current_thread()
        self._budget.release(thread)
        with self._lock:
            self._is_waiting.pop(thread, None)
            self._update_stopwatch()

    def _set_waiting(self, is_waiting: bool) -> None:
        with self._lock:
            self._is_waiting[threading.current_thread()] = is_waiting
            self._update_stopwatch()

    def _update_stopwatch(self) -> None:
        if self._is_waiting and all(self._is_waiting.values()):
            self._stopwatch.pause()
        else:
            self._stopwatch.resume()
