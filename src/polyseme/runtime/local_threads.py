"""Submitting calls one by one to Dask's threaded scheduler, and stopping them together."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, Self

from polyseme.runtime.supervision import POLL_SECONDS, Cancelled, cancelled_by, checkpoint

_this_thread = threading.local()


def thread_number() -> int | None:
    """Return this thread's number among its `LocalThreads`, from 0, or None in other threads."""
    return getattr(_this_thread, "number", None)


@dataclass(frozen=True)
class LocalFuture:
    """A call that was submitted to `LocalThreads`."""

    future: Future[Any]

    def result(self) -> Any:
        """Wait for the call, and return its result or raise its error."""
        # In short waits, since on Windows Ctrl-C can't interrupt a long one.
        while not wait([self.future], POLL_SECONDS).done:
            checkpoint()
        return self.future.result()


class LocalThreads:
    """A context in which a fixed number of threads make calls through Dask.

    When a call fails, or the context ends, running calls stop at their next `checkpoint`, and
    waiting ones never start. None is still running after the context.
    """

    def __init__(self, threads: int) -> None:
        self._numbers = count()
        self._pool = ThreadPoolExecutor(threads, initializer=self._number_this_thread)
        # Dask's threaded scheduler has no `submit`: it blocks until its graph is done. So each
        # running call has a second thread, which sleeps in the scheduler.
        self._schedulers = ThreadPoolExecutor(threads)
        self._stopping = threading.Event()
        self._errors: list[BaseException] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, raised: BaseException | None, __: object) -> None:
        self._stopping.set()
        self._schedulers.shutdown(cancel_futures=True)
        self._pool.shutdown()
        if isinstance(raised, Cancelled) and self._errors:
            # The awaited call was stopped by a later one's error, which is what the user needs.
            error = self._errors[0]
            raise error from error.__cause__

    def submit(self, call: Callable[[], Any]) -> LocalFuture:
        """Have a thread make the call, with the caller's context variables."""
        import dask.threaded
        from dask.task_spec import Task

        # No arguments, since Dask would search their lists and dataclasses for other tasks.
        task = Task("call", partial(copy_context().run, self._call_unless_stopped, call))
        # Without `callbacks`, concurrent schedulers would race over Dask's global ones.
        future = self._schedulers.submit(
            dask.threaded.get, {task.key: task}, task.key, pool=self._pool, callbacks=()
        )
        return LocalFuture(future)

    def _call_unless_stopped(self, call: Callable[[], Any]) -> Any:
        with cancelled_by(self._stopping):
            try:
                checkpoint()
                return call()
            except Cancelled:
                raise
            except BaseException as error:
                self._errors.append(error)
                self._stopping.set()
                raise

    def _number_this_thread(self) -> None:
        _this_thread.number = next(self._numbers)
