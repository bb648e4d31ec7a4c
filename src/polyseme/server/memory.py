"""The memory that all requests share."""

import threading
from collections import deque

from starlette.exceptions import HTTPException

from polyseme.runtime.supervision import POLL_SECONDS, checkpoint
from polyseme.text.formatting import format_bytes


class MemoryLimitError(HTTPException):
    """A claim that is larger than the whole budget, so that no wait would help."""

    def __init__(self, size: int, limit: int) -> None:
        super().__init__(
            503,
            f"This query needs about {format_bytes(size)} of memory, and the server allows "
            f"{format_bytes(limit)}. Ask a view with fewer axes, or start the server with a "
            "higher --memory-limit.",
        )


class MemoryBudget:
    """A limit on the sum of the requests' claims, in bytes.

    Claims are granted in the order of their arrival, or small ones would starve a large one.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._granted: dict[object, int] = {}
        self._waiting: deque[object] = deque()
        self._changed = threading.Condition()

    def grant(self, claimant: object, size: int) -> None:
        """Wait until `claimant` may use `size` bytes, in place of what it has."""
        if size > self._limit:
            raise MemoryLimitError(size, self._limit)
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
        return self._limit - sum(self._granted.values())
