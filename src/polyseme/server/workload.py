"""Runs each request's work in its turn, within the limits, and only while its client waits."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from polyseme.api.serving import is_too_wide_to_index
from polyseme.api.store import Store
from polyseme.runtime.supervision import POLL_SECONDS, Cancelled, supervised
from polyseme.server.memory import MemoryBudget
from polyseme.server.requests import ChangeQuestion, NeighborsQuestion, Question, SenseQuestion
from polyseme.server.stopwatch import Stopwatch

Work = Callable[[], Response]

_RETRY_SECONDS = 5
_CLIENT_LEFT = 499  # no one receives it


class Lane:
    """The threads and the queue for one kind of work, so that it holds up no other kind."""

    def __init__(self, name: str, at_once: int, most_waiting: int) -> None:
        self._name = name
        self._most_waiting = most_waiting
        self._waiting = 0
        self._turns = asyncio.Semaphore(at_once)
        self._threads = ThreadPoolExecutor(at_once, name)

    async def start(self, work: Work, stopwatch: Stopwatch) -> asyncio.Future[Response]:
        """Wait for a free thread, and start `work` in it."""
        if self._turns.locked() and self._waiting >= self._most_waiting:
            raise HTTPException(
                429,
                f"The server is busy: {self._waiting} {self._name} are waiting. Try again later.",
                {"Retry-After": str(_RETRY_SECONDS)},
            )
        self._waiting += 1
        try:
            with stopwatch.paused():
                await self._turns.acquire()
        finally:
            self._waiting -= 1
        running = asyncio.wrap_future(self._threads.submit(work))
        running.add_done_callback(self._end_turn)
        return running

    def _end_turn(self, running: asyncio.Future[Response]) -> None:
        """Cancelled work keeps its turn until it has really stopped."""
        self._turns.release()
        running.exception()  # or asyncio logs the errors of work that no one waits for


class Workload:
    def __init__(self, most_seconds: int, most_bytes: int) -> None:
        self.summaries = Lane("summaries", at_once=4, most_waiting=256)
        # Many lookups run at once so that their sentences can be encoded together.
        self.lookups = Lane("lookups", at_once=16, most_waiting=256)
        self.analyses = Lane("analyses", at_once=4, most_waiting=64)
        self.scans = Lane("scans", at_once=1, most_waiting=32)  # one has work for every core
        self._most_seconds = most_seconds
        self._most_bytes = most_bytes
        self._memory = MemoryBudget(most_bytes)
        self._unanswered: set[asyncio.Task[Response]] = set()

    async def lane_for(self, question: Question, store: Store) -> Lane:
        match question:
            case NeighborsQuestion(exact=False, within=None, word=None):
                is_scan = await run_in_threadpool(is_too_wide_to_index, store, question.view)
                return self.analyses if is_scan else self.lookups
            case ChangeQuestion(words=None, examples=0):
                return self.scans
            case SenseQuestion() | NeighborsQuestion(exact=False, within=None):
                return self.lookups
        return self.analyses

    async def answer(self, request: Request, lane: Lane, work: Work) -> Response:
        """Return what `work` gives, unless the client leaves or a limit is reached first."""
        answering = asyncio.create_task(self._in_turn(lane, work))
        leaving = asyncio.create_task(_departure(request))
        self._unanswered.add(answering)
        try:
            await asyncio.wait([answering, leaving], return_when=asyncio.FIRST_COMPLETED)
            if answering.cancelled():
                raise HTTPException(503, "The server is stopping.")
            return (answering if answering.done() else leaving).result()
        finally:
            self._unanswered.remove(answering)
            answering.cancel()
            leaving.cancel()

    def stop(self) -> None:
        """Cancel all work, and tell the clients that wait for it."""
        for answering in self._unanswered:
            answering.cancel()

    async def _in_turn(self, lane: Lane, work: Work) -> Response:
        cancelled = threading.Event()
        stopwatch = Stopwatch()
        running = await lane.start(partial(self._supervise, work, cancelled, stopwatch), stopwatch)
        try:
            while not running.done() and stopwatch.seconds() < self._most_seconds:
                seconds_left = self._most_seconds - stopwatch.seconds()
                await asyncio.wait([running], timeout=max(seconds_left, POLL_SECONDS))
        finally:
            cancelled.set()
        if not running.done():
            raise HTTPException(
                503,
                f"This query was stopped at the server's limit of {self._most_seconds} s. Ask for "
                "less, or start the server with a higher --time-limit.",
            )
        return running.result()

    def _supervise(self, work: Work, cancelled: threading.Event, stopwatch: Stopwatch) -> Response:
        request_thread = threading.current_thread()

        def grant_memory(size: int) -> None:
            """Replace the calling thread's claim, so that a scan's tasks each have their own."""
            thread = threading.current_thread()
            if not size:
                self._memory.release(thread)
            elif thread is request_thread:
                with stopwatch.paused():
                    self._memory.grant(thread, size)
            else:  # the time counts, since the request's other tasks work meanwhile
                self._memory.grant(thread, size)

        try:
            with supervised(cancelled, grant_memory, self._most_bytes):
                return work()
        except Cancelled:
            return Response(status_code=_CLIENT_LEFT)
        except MemoryError:
            raise HTTPException(
                503,
                "The server ran out of memory. Ask a view with fewer axes, or try again later.",
            ) from None
        finally:
            self._memory.release(request_thread)


async def _departure(request: Request) -> Response:
    """Wait until the client closes its connection."""
    while (await request.receive())["type"] != "http.disconnect":
        continue
    return Response(status_code=_CLIENT_LEFT)
