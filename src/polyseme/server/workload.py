"""Runs each request's work in its turn, within the limits, and only while its client waits."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from enum import StrEnum, auto
from functools import partial

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from polyseme.errors.wording import option
from polyseme.runtime.supervision import POLL_SECONDS, Cancelled, supervised
from polyseme.server.memory import MemoryBudget, RequestClaims
from polyseme.server.stopwatch import Stopwatch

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
