"""Where Dask tasks run: in this process, on a local cluster, or on someone else's cluster."""

import logging
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from contextvars import Context, copy_context
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from polyseme.errors import InputError, PolysemeError, StoreError
from polyseme.errors.checks import whole_number
from polyseme.runtime.supervision import Cancelled, checkpoint

Item = TypeVar("Item")
Done = TypeVar("Done")

_CONNECT_SECONDS, _FIRST_WORKER_SECONDS = 15, 300
# Few, since each holds a block of vectors, and BLAS has threads of its own.
LOCAL_THREADS = max(2, min(4, os.cpu_count() or 1))


@dataclass(frozen=True)
class Executor:
    """Without a client it is Dask's local scheduler, which opens no socket."""

    client: Any = None
    local_workers: int | None = None

    def map(self, task: Callable[[Item], Done], items: Iterable[Item]) -> Iterator[Done]:
        """Results in the order of `items`, so that no sum depends on timing."""
        return (self._on_workers if self.client else _in_threads)(task, iter(items))

    @property
    def lanes(self) -> int:
        return max(1, int(sum(self.client.nthreads().values())))

    def _on_workers(self, task: Callable[[Item], Done], waiting: Iterator[Item]) -> Iterator[Done]:
        running: deque[Any] = deque()
        while True:
            # A bounded window limits memory, and what a crash loses. Workers may join meanwhile.
            for item in islice(waiting, max(0, 4 * self.lanes - len(running))):
                running.append(self.client.submit(_call, _Opaque(task, item), pure=False))
            if not running:
                return
            yield running.popleft().result()


IN_PROCESS = Executor()


class _Opaque:
    """Dask would search an argument's lists and dataclasses for other tasks."""

    def __init__(self, task: Callable[[Any], Any], item: Any) -> None:
        self.task, self.item = task, item


def _call(work: _Opaque) -> Any:
    return work.task(work.item)


def _in_threads(task: Callable[[Item], Done], waiting: Iterator[Item]) -> Iterator[Done]:
    while wave := list(islice(waiting, LOCAL_THREADS)):
        checkpoint()
        if len(wave) == 1:  # a small query should not pay for importing Dask
            yield task(wave[0])
            continue
        import dask.threaded

        # The caller's context tells a task's checkpoints whose work it is.
        graph = {
            ("task", n): (partial(_call_in, copy_context()), _Opaque(task, item))
            for n, item in enumerate(wave)
        }
        results = dask.threaded.get(graph, list(graph))
        checkpoint()
        yield from results


def _call_in(context: Context, work: _Opaque) -> Any:
    # Dask would return at the first exception, and leave the other tasks running.
    with suppress(Cancelled):
        return context.run(_call, work)
    return None


@contextmanager
def connect(store: Path, workers: int | None, scheduler: str | None) -> Iterator[Executor]:
    check_placement(workers, scheduler)
    if workers is None and scheduler is None:
        yield IN_PROCESS
        return
    from distributed import Client, KilledWorker
    from distributed.comm import CommClosedError

    with ExitStack() as stack:
        address = stack.enter_context(_local_cluster(workers)) if workers else scheduler
        try:
            client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
            stack.enter_context(client).wait_for_workers(workers or 1, _FIRST_WORKER_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler with a worker answers at {address} ({error}). Check the "
                "address, or leave out --scheduler to run on this machine."
            ) from error
        if workers:
            client.run(_ignore_interrupts)
        try:
            if not all(client.run(os.path.isdir, str(store)).values()):
                raise StoreError(f"A Dask worker can't see {store}. Use a shared file system.")
            yield Executor(client, workers)
        except (KilledWorker, CommClosedError, CancelledError) as error:
            raise PolysemeError(
                f"The Dask cluster failed ({type(error).__name__}), perhaps for lack of memory. "
                "What was committed is intact: run the command again to finish."
            ) from error


def worker_number() -> int:
    """Which of a local cluster's workers this is, or which of a job's: they end in its number."""
    if "distributed" not in sys.modules:
        return 0
    try:
        name = str(sys.modules["distributed"].get_worker().name)
    except ValueError:  # not in a worker
        return 0
    return int(number) if (number := name.rpartition("-")[2]).isdecimal() else 0


def check_placement(workers: int | None, scheduler: str | None) -> None:
    if workers is not None and scheduler is not None:
        raise InputError("Give either workers or a scheduler, not both.")
    if workers is not None:
        whole_number("workers", workers, 1)


@contextmanager
def _local_cluster(workers: int) -> Iterator[str]:
    from distributed import LocalCluster

    environment = dict(os.environ)  # Dask leaves OMP_NUM_THREADS=1 behind in this process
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
    finally:
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)


def _ignore_interrupts() -> None:
    """Ctrl-C reaches local workers too. The coordinator stops them without a traceback."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
