"""Mapping a task over items with Dask, and random draws that depend on no worker."""

import logging
import os
import signal
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import copy_context
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, Self, TypeVar
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from polyseme.errors import (
    InputError,
    PolysemeError,
    Spelling,
    StoreError,
    at_most_one,
    option,
    spelling,
    spelling_options,
)
from polyseme.runtime import collect_garbage_seldom
from polyseme.runtime.supervision import POLL_SECONDS, Cancelled, cancelled_by, checkpoint

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 15
_SECONDS_WITHOUT_WORKERS = 300  # a batch system may queue the workers for a while

_this_thread = threading.local()

Item = TypeVar("Item")
Result = TypeVar("Result")
Call = Callable[[], Any]  # a task together with its item
Wait = Callable[[], Any]  # waits for a call, and returns its result or raises its error

# Few, since each holds a block of vectors, and BLAS has threads of its own.
LOCAL_THREADS = max(2, min(4, os.cpu_count() or 1))
_CALLS_PER_THREAD = 4  # of a cluster, so that no worker waits for the network


class Executor(ABC):
    """A place where tasks run."""

    def __init__(self) -> None:
        self._maps: WeakSet[Generator[Any, None, None]] = WeakSet()

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield `task(item)` for each item, in their order, so that no sum depends on timing."""
        results = self._run(partial(task, item) for item in items)
        self._maps.add(results)
        return results

    def close(self) -> None:
        """Stop the maps whose results were not all taken, as after an error in their caller."""
        for results in list(self._maps):
            results.close()

    @abstractmethod
    def _run(self, calls: Iterator[Call]) -> Generator[Any, None, None]:
        """Yield the results of the calls, in order."""


class LocalExecutor(Executor):
    """Dask's local scheduler in threads, which opens no socket and needs no `__main__` guard.

    Args:
        threads: The most tasks that run at once.
        use_calling_thread: Whether a lone task may run in the caller's thread. Pass False for
            tasks that change the settings of their thread.
    """

    def __init__(self, threads: int = LOCAL_THREADS, *, use_calling_thread: bool = True) -> None:
        super().__init__()
        self._threads = threads
        self._use_calling_thread = use_calling_thread

    def _run(self, calls: Iterator[Call]) -> Generator[Any, None, None]:
        first_calls = list(islice(calls, 2))
        if len(first_calls) < 2 and self._use_calling_thread:
            # A small query should not pay for importing Dask.
            checkpoint()
            yield from (call() for call in first_calls)
            return
        # Room for each other thread to start a second call while the oldest one runs.
        window = 2 * self._threads - 1
        with _LocalThreads(self._threads) as threads:
            yield from _ordered_map(threads.submit, chain(first_calls, calls), lambda: window)


class ProcessExecutor(Executor):
    """Processes of this machine, for work that holds Python's lock.

    Unlike a Dask cluster's, they open no socket and need no `__main__` guard.
    """

    def __init__(self, processes: int) -> None:
        super().__init__()
        self._processes = processes

    def _run(self, calls: Iterator[Call]) -> Generator[Any, None, None]:
        from loky import BrokenProcessPool, ProcessPoolExecutor

        pool = ProcessPoolExecutor(self._processes, initializer=_follow, initargs=(os.getpid(),))

        def submit(call: Call) -> Wait:
            return partial(_result_of, pool.submit(_call_on_worker, call, spelling.get()))

        try:
            yield from _ordered_map(submit, calls, lambda: 2 * self._processes)
        except BrokenProcessPool as error:
            raise PolysemeError(
                "A helper process has ended, perhaps for lack of memory. What was committed is "
                "intact: run the command again."
            ) from error
        finally:
            pool.shutdown(kill_workers=True)


class ClusterExecutor(Executor):
    """The workers of a Dask cluster.

    Attributes:
        local_workers: How many workers were started on this machine, or None for a joined cluster.
    """

    def __init__(self, client: Any, local_workers: int | None) -> None:
        super().__init__()
        self._client = client
        self.local_workers = local_workers

    def count_threads(self) -> int:
        """Return how many tasks the workers can run at once just now."""
        return max(1, int(sum(self._client.nthreads().values())))

    def sees(self, paths: Sequence[Path]) -> bool:
        """Say whether every worker has these files, by their paths and sizes."""
        here = _file_sizes(paths)
        return all(there == here for there in self._client.run(_file_sizes, paths).values())

    def _run(self, calls: Iterator[Call]) -> Generator[Any, None, None]:
        yield from _ordered_map(
            self._submit, calls, lambda: _CALLS_PER_THREAD * self.count_threads()
        )

    def _submit(self, call: Call) -> Wait:
        # No arguments, since Dask would search their lists and dataclasses for other tasks.
        future = self._client.submit(partial(_call_on_worker, call, spelling.get()), pure=False)
        return partial(self._result_of, future)

    def _result_of(self, future: Any) -> Any:
        """Wait for a task, but not for ever once the workers are gone, as Dask would."""
        seconds = 0
        while future.status != "error":  # which may be the task's own TimeoutError
            seconds += 1  # ever longer, or a large result might never arrive
            with suppress(TimeoutError):
                return future.result(seconds)
            try:
                _wait_for_a_worker(self._client)
            except OSError as error:
                raise PolysemeError(
                    "The Dask cluster has lost all its workers, perhaps to a time limit. What was "
                    "committed is intact: start workers, and run the command again to finish."
                ) from error
        return future.result()


IN_PROCESS = LocalExecutor()


@contextmanager
def connect(store: Path, workers: int | None, scheduler: str | None) -> Iterator[Executor]:
    """Yield the executor that the user chose for a job on `store`, and stop its tasks at the end.

    `workers` starts a cluster on this machine, or `scheduler` is the address of one to join.
    With neither, tasks run in this process.
    """
    at_most_one(workers=workers, scheduler=scheduler)
    if workers is None and scheduler is None:
        with closing(LocalExecutor()) as executor:
            yield executor
        return
    with (
        _cluster_client(store, workers, scheduler) as client,
        closing(ClusterExecutor(client, workers)) as cluster,
    ):
        yield cluster


def thread_number() -> int | None:
    """Return this thread's number in its `LocalExecutor`, from 0, or None in other threads."""
    return getattr(_this_thread, "number", None)


def worker_number() -> int:
    """Return the number of the Dask worker that runs this task, or 0 outside a worker.

    The workers of a local cluster, and those of a batch job, have names that end in their number.
    """
    if "distributed" not in sys.modules:
        return 0
    try:
        name = str(sys.modules["distributed"].get_worker().name)
    except ValueError:  # not in a worker
        return 0
    ending = name.rpartition("-")[2]
    return int(ending) if ending.isdecimal() else 0


def worker_cores() -> int | None:
    """Return the cores that a batch job has given this worker, if it says."""
    # torch would follow MKL_NUM_THREADS instead, which Dask sets to 1.
    cores = os.environ.get("OMP_NUM_THREADS", "")
    return int(cores) if cores.isdecimal() else None


def _ordered_map(
    submit: Callable[[Call], Wait], calls: Iterator[Call], window: Callable[[], int]
) -> Iterator[Any]:
    """Submit the calls, and yield their results in the same order.

    At most `window()` calls are submitted and not yet yielded, which limits both memory and the
    work that a crash loses. The window is asked anew each time, since workers may join a cluster.
    """
    pending: deque[Wait] = deque()
    while True:
        checkpoint()
        room = max(0, window() - len(pending))
        pending.extend(map(submit, islice(calls, room)))
        if not pending:
            return
        yield pending.popleft()()  # under no name, which would keep its result in memory


class _LocalThreads:
    """A context in which a fixed number of threads each run Dask's local scheduler on a call.

    When a call fails, or the context ends, running calls stop at their next `checkpoint`, and
    waiting ones never start. None is still running after the context.
    """

    def __init__(self, threads: int) -> None:
        self._numbers = count()
        self._pool = ThreadPoolExecutor(threads, initializer=self._number_this_thread)
        self._stopping = threading.Event()
        self._errors: list[BaseException] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, raised: BaseException | None, __: object) -> None:
        self._stopping.set()
        self._pool.shutdown(cancel_futures=True)
        if isinstance(raised, Cancelled) and self._errors:
            # The awaited call was stopped by a later one's error, which is what the user needs.
            error = self._errors[0]
            raise error from error.__cause__

    def submit(self, call: Call) -> Wait:
        """Have a thread make the call, with the caller's context variables."""
        from dask.local import get_sync
        from dask.task_spec import Task

        # No arguments, since Dask would search their lists and dataclasses for other tasks.
        task = Task("call", partial(copy_context().run, self._call_unless_stopped, call))
        # Without `callbacks`, concurrent schedulers would race over Dask's global ones.
        future = self._pool.submit(get_sync, {task.key: task}, task.key, callbacks=())
        return partial(_result_of, future)

    def _call_unless_stopped(self, call: Call) -> Any:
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


def _result_of(future: Future[Any]) -> Any:
    # In short waits, since on Windows Ctrl-C can't interrupt a long one.
    while not wait([future], POLL_SECONDS).done:
        checkpoint()
    return future.result()


@contextmanager
def _cluster_client(store: Path, workers: int | None, scheduler: str | None) -> Iterator[Any]:
    """Yield a Dask client of `workers` new local workers, or of the cluster at `scheduler`.

    Raises:
        InputError: If no scheduler with a worker answers.
        StoreError: If a worker can't see `store`.
        PolysemeError: If the cluster fails while the client is in use.
    """
    from distributed import Client, KilledWorker
    from distributed.comm import CommClosedError

    with ExitStack() as stack:
        address = scheduler
        if workers:
            address = stack.enter_context(_local_cluster(workers))
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
            stack.enter_context(client)
            _wait_for_a_worker(client)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler with a worker answers at {address} ({error}). Check the "
                f"address, or leave out {option('scheduler')} to run on this machine."
            ) from error
        if workers:
            client.run(_ignore_interrupts)
        try:
            sees_store = client.run(os.path.isdir, str(store))
            if not all(sees_store.values()):
                raise StoreError(f"A Dask worker can't see {store}. Use a shared file system.")
            yield client
        except (KilledWorker, CommClosedError, CancelledError) as error:
            raise PolysemeError(
                f"The Dask cluster failed ({type(error).__name__}), perhaps for lack of memory. "
                "What was committed is intact: run the command again to finish."
            ) from error


def _wait_for_a_worker(client: Any) -> None:
    """Say so if the cluster has no worker, and raise TimeoutError unless one joins in time."""
    if not client.nthreads():
        seconds = _SECONDS_WITHOUT_WORKERS
        log.warning("The Dask cluster has no workers. Waiting up to %s s for one.", seconds)
        client.wait_for_workers(1, seconds)


@contextmanager
def _local_cluster(workers: int) -> Iterator[str]:
    """Start worker processes that only this machine can reach, and yield the cluster's address."""
    from distributed import LocalCluster

    environment = dict(os.environ)
    try:
        with LocalCluster(
            n_workers=int(workers),
            threads_per_worker=1,
            memory_limit=0,  # near a limit, a worker would pause without a word
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as cluster:
            yield cluster.scheduler_address
    finally:  # Dask leaves OMP_NUM_THREADS=1 behind in this process
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)


def _ignore_interrupts() -> None:
    """Leave Ctrl-C to the main process, which stops its workers without a traceback."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end if that is killed, so as to write nothing after it."""

    def watch() -> None:
        while (found := psutil.Process().parent()) and found.pid == parent:
            time.sleep(POLL_SECONDS)
        os._exit(1)

    import psutil

    _ignore_interrupts()
    collect_garbage_seldom()
    threading.Thread(target=watch, daemon=True).start()


def _file_sizes(paths: Sequence[Path]) -> list[int | None]:
    return [path.stat().st_size if path.is_file() else None for path in paths]


def _call_on_worker(call: Call, spell: Spelling) -> Any:
    """Make the call, with its messages naming options as the user typed them."""
    with spelling_options(spell):
        return call()


def mixed(drawn: NDArray[np.uint64], numbers: NDArray[Any]) -> NDArray[np.uint64]:
    """Stir numbers into random bits, with the finaliser of the generator SplitMix64."""
    bits = drawn + (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


def count_cores() -> int:
    """Return how many cores this process may use. That imports Dask, which is slow."""
    from dask.system import CPU_COUNT

    return int(CPU_COUNT)
