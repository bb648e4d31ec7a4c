"""Runs each request's work in its turn, within the limits, and only while its client waits."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from enum import StrEnum, auto
from functools import partial

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from polyseme.errors import option
from polyseme.runtime.supervision import POLL_SECONDS, Cancelled, checkpoint, supervised
from polyseme.text.formatting import format_bytes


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


Work = Callable[[], Response]

_RETRY_SECONDS = 5
_CLIENT_LEFT = 499  # a status that no one receives


class Kind(StrEnum):
    """A kind of work. Each has its own threads and queue, so that it holds up no other kind."""

    SUMMARIES = auto()  # of the store, which read no vectors
    LOOKUPS = auto()  # in a search index, or among one word's usages
    ANALYSES = auto()  # of named words, and searches that read every vector
    SCANS = auto()  # of every word's change


class _Pool:
    """The threads and the queue for one kind of work."""

    def __init__(self, kind: Kind, threads: int, most_waiting: int) -> None:
        self.kind = kind
        self._most_waiting = most_waiting
        self._waiting = 0
        self._free_threads = asyncio.Semaphore(threads)
        self._executor = ThreadPoolExecutor(threads, thread_name_prefix=kind)

    async def reserve_thread(self) -> None:
        """Wait for a free thread, or refuse at once if the queue is full."""
        if self._free_threads.locked() and self._waiting >= self._most_waiting:
            raise HTTPException(
                429,
                f"The server is busy: {self._waiting} {self.kind} are waiting. Try again later.",
                {"Retry-After": str(_RETRY_SECONDS)},
            )
        self._waiting += 1
        try:
            await self._free_threads.acquire()
        finally:
            self._waiting -= 1

    def start(self, work: Work) -> asyncio.Future[Response]:
        """Start `work` in the thread that was reserved for it."""
        # The request's context says how the work's messages spell options.
        running = asyncio.wrap_future(self._executor.submit(copy_context().run, work))
        # Cancelled work keeps its thread until it has really stopped.
        running.add_done_callback(self._free_thread)
        return running

    def _free_thread(self, finished: asyncio.Future[Response]) -> None:
        self._free_threads.release()
        finished.exception()  # or asyncio logs the errors of work that no one waits for


class Workload:
    """All the work of a server. A request may take `most_seconds`, and all share `most_bytes`."""

    def __init__(self, most_seconds: int, most_bytes: int) -> None:
        pools = [
            _Pool(Kind.SUMMARIES, threads=4, most_waiting=256),
            # Many lookups run at once so that their sentences can be encoded together.
            _Pool(Kind.LOOKUPS, threads=16, most_waiting=256),
            _Pool(Kind.ANALYSES, threads=4, most_waiting=64),
            # One scan has work for every core.
            _Pool(Kind.SCANS, threads=1, most_waiting=32),
        ]
        self._pools = {pool.kind: pool for pool in pools}
        self._most_seconds = most_seconds
        self._memory = MemoryBudget(most_bytes)
        self._unanswered: set[asyncio.Task[Response]] = set()

    async def answer(self, request: Request, kind: Kind, work: Work) -> Response:
        """Return what `work` gives, unless the client leaves or a limit is reached first."""
        answering = asyncio.create_task(self._run_in_turn(kind, work))
        leaving = asyncio.create_task(_wait_for_disconnect(request))
        self._unanswered.add(answering)
        try:
            await asyncio.wait([answering, leaving], return_when=asyncio.FIRST_COMPLETED)
            if answering.cancelled():
                raise HTTPException(503, "The server is stopping.")
            if answering.done():
                return answering.result()
            return leaving.result()
        finally:
            self._unanswered.remove(answering)
            answering.cancel()
            leaving.cancel()

    def stop(self) -> None:
        """Cancel all work, and tell the clients that wait for it."""
        for answering in self._unanswered:
            answering.cancel()

    async def _run_in_turn(self, kind: Kind, work: Work) -> Response:
        """Queue `work` and wait for it. Cancelling this coroutine cancels the work."""
        pool = self._pools[kind]
        await pool.reserve_thread()
        cancelled = threading.Event()
        stopwatch = Stopwatch()
        running = pool.start(partial(self._run_supervised, work, cancelled, stopwatch))
        try:
            await self._wait_within_time_limit(running, stopwatch)
        finally:
            cancelled.set()
        return running.result()

    async def _wait_within_time_limit(
        self, running: asyncio.Future[Response], stopwatch: Stopwatch
    ) -> None:
        # A loop, since each pause of the stopwatch puts the deadline off.
        while not running.done():
            seconds_left = self._most_seconds - stopwatch.seconds()
            if seconds_left <= 0:
                raise HTTPException(
                    503,
                    f"This query was stopped at the server's limit of {self._most_seconds} s. Ask "
                    f"for less, or start the server with a higher {option('time_limit')}.",
                )
            await asyncio.wait([running], timeout=max(seconds_left, POLL_SECONDS))

    def _run_supervised(
        self, work: Work, cancelled: threading.Event, stopwatch: Stopwatch
    ) -> Response:
        """Do `work` in this thread, with its claims of memory granted from the budget."""
        claims = RequestClaims(self._memory, stopwatch)
        try:
            with supervised(cancelled, claims.grant, self._memory.limit):
                return work()
        except Cancelled:
            return Response(status_code=_CLIENT_LEFT)
        except MemoryError:
            raise HTTPException(
                503,
                "The server ran out of memory. Ask a view with fewer axes, or try again later.",
            ) from None
        finally:
            claims.release()


async def _wait_for_disconnect(request: Request) -> Response:
    """Wait until the client closes its connection."""
    while True:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            return Response(status_code=_CLIENT_LEFT)
