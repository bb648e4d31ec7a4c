"""The memory that all requests share."""

import threading

from starlette.exceptions import HTTPException

from polyseme.runtime.supervision import POLL_SECONDS, checkpoint
from polyseme.text.formatting import format_bytes


class MemoryBudget:
    """Keeps the sum of the requests' claims within `limit` bytes."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._claims: dict[object, int] = {}
        self._changed = threading.Condition()

    def grant(self, claimant: object, size: int) -> None:
        """Wait until `size` bytes are free, in place of what `claimant` has."""
        if size > self._limit:
            raise HTTPException(
                503,
                f"This query needs about {format_bytes(size)} of memory, and the server allows "
                f"{format_bytes(self._limit)}. Ask a view with fewer axes, or start the server "
                "with a higher --memory-limit.",
            )
        self.release(claimant)  # or two requests could each wait for what the other has
        with self._changed:
            while sum(self._claims.values()) + size > self._limit:
                self._changed.wait(POLL_SECONDS)
                checkpoint()
            self._claims[claimant] = size

    def release(self, claimant: object) -> None:
        with self._changed:
            self._claims.pop(claimant, None)
            self._changed.notify_all()
