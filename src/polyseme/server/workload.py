"""Runs each request's work in its turn, within the limits, and only while its client waits."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from contextvars import copy_context

from cachetools import TTLCache
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from polyseme.errors import option
from polyseme.runtime.supervision import Cancelled, cancelled_by, in_batches_of
from polyseme.server.costs import Cost, Kind
from polyseme.text.formatting import format_bytes

Estimate = Callable[[], Cost]
Work = Callable[[], Response]

# For each kind of work, how many requests run at once and how many may wait.
_TURNS = {
    Kind.SUMMARIES: (4, 256),
    Kind.SEARCHES: (2, 256),  # more threads would only wait for the interpreter
    Kind.LOOKUPS: (16, 256),  # many, so that their sentences can be encoded together
    Kind.ANALYSES: (4, 64),
    Kind.SCANS: (1, 32),  # one has work for every core
    Kind.WRITES: (1, 64),  # in the order of asking
}
_ABOUT_ENCODING = (
    " It may have had to encode lines that lack their vectors. If so, asking again goes on from"
    " there, and `polyseme encode` spares the wait."
)
_RETRY_SECONDS = 5
_CLIENT_LEFT = 499  # a status that no one receives


class Workload:
    """All the work of a server. A request may take `most_seconds`, and all share `most_bytes`."""

    def __init__(self, most_seconds: int, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self.most_seconds = most_seconds
        self._memory = _Supply(most_bytes)
        self._turns = {kind: _Supply(at_once) for kind, (at_once, _) in _TURNS.items()}
        self._workers = ThreadPoolExecutor(sum(at_once for at_once, _ in _TURNS.values()))
        # One for each route, since the first estimate after a write may have to find the lemmas.
        self._estimators = defaultdict[str, ThreadPoolExecutor](lambda: ThreadPoolExecutor(1))
        self._recent_costs = TTLCache[Hashable, Cost](maxsize=100, ttl=1)
        self.unanswered: set[asyncio.Task[Response]] = set()
        self.is_open = asyncio.Event()  # requests wait while it is cleared
        self.is_open.set()

    async def answer(
        self, request: Request, estimate: Estimate, work: Work, likeness: Hashable = None
    ) -> Response:
        """Return what `work` gives, unless the client leaves or a limit is reached first.

        Requests of one `likeness` share an estimate for a second, as it may take as long as they.
        """
        answering = asyncio.create_task(self._run(request.scope["path"], estimate, work, likeness))
        leaving = asyncio.create_task(_wait_for_disconnect(request))
        self.unanswered.add(answering)
        try:
            await asyncio.wait([answering, leaving], return_when=asyncio.FIRST_COMPLETED)
            if answering.cancelled():
                raise HTTPException(503, "The server is stopping.")
            return answering.result() if answering.done() else Response(status_code=_CLIENT_LEFT)
        finally:
            self.unanswered.remove(answering)
            answering.cancel()
            leaving.cancel()

    def stop(self) -> None:
        """Cancel all work, and tell the clients that wait for it."""
        for answering in self.unanswered:
            answering.cancel()

    async def _run(
        self, route: str, estimate: Estimate, work: Work, likeness: Hashable
    ) -> Response:
        """Admit `work` and wait for it. Cancelling this coroutine cancels the work."""
        await self.is_open.wait()
        in_thread = asyncio.get_running_loop().run_in_executor
        if not (cost := self._recent_costs.get(likeness)):
            # The request's context says how messages spell options.
            cost = await in_thread(self._estimators[route], copy_context().run, estimate)
            if likeness:
                self._recent_costs[likeness] = cost
        held = await self._admit(cost)
        cancelled = threading.Event()
        running = in_thread(self._workers, copy_context().run, _supervised, work, cost, cancelled)

        def finish(_: object) -> None:
            held.close()  # cancelled work keeps its turn and its memory until it has stopped
            running.exception()  # or asyncio logs the errors of work that no one waits for

        running.add_done_callback(finish)
        try:
            await asyncio.wait([running], timeout=self.most_seconds)
        finally:
            cancelled.set()
        if not running.done():
            message = (
                f"This query was stopped at the server's limit of {self.most_seconds} s. Ask for "
                f"less, or start the server with a higher {option('time_limit')}."
            )
            raise HTTPException(503, message + _ABOUT_ENCODING * cost.may_encode)
        return running.result()

    async def _admit(self, cost: Cost) -> ExitStack:
        """Wait for a turn and for memory, or refuse at once. Closing the result gives them back."""
        if cost.memory > self.most_bytes:
            raise HTTPException(
                503,
                f"This query needs about {format_bytes(cost.memory)} of memory, and the server "
                f"allows {format_bytes(self.most_bytes)}. Ask a view with fewer axes, or start the "
                f"server with a higher {option('memory_limit')}.",
            )
        turns = self._turns[cost.kind]
        _, most_waiting = _TURNS[cost.kind]
        if turns.waiting >= most_waiting:
            raise HTTPException(
                429,
                f"The server is busy: {turns.waiting} {cost.kind} are waiting. Try again later.",
                {"Retry-After": str(_RETRY_SECONDS)},
            )
        with ExitStack() as held:
            await turns.take(1, held)
            if cost.memory:
                await self._memory.take(cost.memory, held)
            return held.pop_all()


class _Supply:
    """So many turns or bytes. They go in the order of asking, or a large request would starve."""

    def __init__(self, amount: int) -> None:
        self.waiting = 0
        self._free = amount
        self._first_in_line = asyncio.Lock()
        self._has_grown = asyncio.Event()

    async def take(self, amount: int, held: ExitStack) -> None:
        """Wait for `amount`, which is given back when `held` closes."""
        self.waiting += 1
        try:
            async with self._first_in_line:
                while amount > self._free:
                    self._has_grown.clear()
                    await self._has_grown.wait()
                self._free -= amount
                held.callback(self._give_back, amount)
        finally:
            self.waiting -= 1

    def _give_back(self, amount: int) -> None:
        self._free += amount
        self._has_grown.set()


def _supervised(work: Work, cost: Cost, cancelled: threading.Event) -> Response:
    try:
        with cancelled_by(cancelled), in_batches_of(cost.batch):
            return work()
    except Cancelled:
        return Response(status_code=_CLIENT_LEFT)
    except MemoryError:
        raise HTTPException(
            503, "The server ran out of memory. Ask a view with fewer axes, or try again later."
        ) from None


async def _wait_for_disconnect(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
