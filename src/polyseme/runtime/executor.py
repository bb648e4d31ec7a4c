"""Mapping a task over items with Dask: in this process's threads, or on a cluster's workers."""

import os
import sys
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, Protocol, TypeVar
from weakref import WeakSet

from polyseme.errors import InputError
from polyseme.errors.checks import whole_number
from polyseme.errors.wording import Spelling, spelling, spelling_options
from polyseme.runtime.cluster import cluster_client
from polyseme.runtime.local_threads import LocalThreads
from polyseme.runtime.supervision import checkpoint

Item = TypeVar("Item")
Result = TypeVar("Result")
Call = Callable[[], Any]  # a task together with its item

# Few, since each holds a block of vectors, and BLAS has threads of its own.
LOCAL_THREADS = max(2, min(4, os.cpu_count() or 1))
_CALLS_PER_WORKER_THREAD = 4  # so that no worker waits for the network


class Submitted(Protocol):
    """A call that has been handed to Dask."""

    def result(self) -> Any:
        """Wait for the call, and return its result or raise its error."""


def ordered_map(
    submit: Callable[[Call], Submitted], calls: Iterator[Call], window: Callable[[], int]
) -> Iterator[Any]:
    """Submit the calls, and yield their results in the same order.

    At most `window()` calls are submitted and not yet yielded, which limits both memory and the
    work that a crash loses. The window is asked anew each time, since workers may join a cluster.
    """
    pending: deque[Submitted] = deque()
    while True:
        checkpoint()
        room = max(0, window() - len(pending))
        for call in islice(calls, room):
            pending.append(submit(call))
        if not pending:
            return
        yield pending.popleft().result()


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
    """Dask's threaded scheduler, which opens no socket and needs no `__main__` guard.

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
        with LocalThreads(self._threads) as threads:
            yield from ordered_map(threads.submit, chain(first_calls, calls), self._window)

    def _window(self) -> int:
        """Leave room for each other thread to start a second call while the oldest one runs."""
        return 2 * self._threads - 1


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
        yield from ordered_map(self._submit, calls, self._window)

    def _submit(self, call: Call) -> Any:
        # No arguments, since Dask would search their lists and dataclasses for other tasks.
        return self._client.submit(partial(_call_on_worker, call, spelling.get()), pure=False)

    def _window(self) -> int:
        return _CALLS_PER_WORKER_THREAD * self.count_threads()


def _file_sizes(paths: Sequence[Path]) -> list[int | None]:
    return [path.stat().st_size if path.is_file() else None for path in paths]


def _call_on_worker(call: Call, spell: Spelling) -> Any:
    """Make the call, with its messages naming options as the user typed them."""
    with spelling_options(spell):
        return call()


IN_PROCESS = LocalExecutor()


@contextmanager
def connect(store: Path, workers: int | None, scheduler: str | None) -> Iterator[Executor]:
    """Yield the executor that the user chose for a job on `store`, and stop its tasks at the end.

    `workers` starts a cluster on this machine, and `scheduler` is the address of one to join.
    With neither, tasks run in this process.
    """
    check_placement(workers, scheduler)
    if workers is None and scheduler is None:
        with closing(LocalExecutor()) as executor:
            yield executor
        return
    with (
        cluster_client(store, workers, scheduler) as client,
        closing(ClusterExecutor(client, workers)) as cluster,
    ):
        yield cluster


def check_placement(workers: int | None, scheduler: str | None) -> None:
    """Refuse arguments that `connect` would refuse, before any work is done."""
    if workers is not None and scheduler is not None:
        raise InputError("Give either workers or a scheduler, not both.")
    if workers is not None:
        whole_number("workers", workers, 1)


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
