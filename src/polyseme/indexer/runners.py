"""Where the tasks run: on Dask's local scheduler, a local cluster, or someone else's cluster."""

import logging
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any, Protocol

import dask.threaded
from dask.callbacks import Callback
from dask.system import CPU_COUNT
from dask.task_spec import Task, TaskRef

from polyseme.errors import InputError, PolysemeError
from polyseme.indexer.plan import Unit
from polyseme.indexer.tasks import Outcome, Trial, Work

Commit = Callable[[Outcome], None]
Advance = Callable[[int], None]

_CORES_PER_LANE = 8  # one batch does not keep more cores than this busy
_CONNECT_SECONDS, _FIRST_WORKER_SECONDS = 15, 300


class Runner(Protocol):
    lanes: int  # units encoded at once
    threads: int | None  # for each of them

    def try_out(self, work: Work, unit: Unit) -> Trial: ...

    def run(self, work: Work, units: Sequence[Unit], commit: Commit, advance: Advance) -> None:
        """Commit in the order of `units`, so that the store does not depend on timing."""


class LocalRunner:
    """Threads that share one model. It opens no socket and needs no `__main__` guard."""

    def __init__(self) -> None:
        self.lanes: int = max(1, CPU_COUNT // _CORES_PER_LANE)
        self.threads: int | None = CPU_COUNT // self.lanes if self.lanes > 1 else None

    def try_out(self, work: Work, unit: Unit) -> Trial:
        with ThreadPoolExecutor(1) as pool:  # leaves the caller's thread settings alone
            return pool.submit(work.try_out, unit).result()

    def run(self, work: Work, units: Sequence[Unit], commit: Commit, advance: Advance) -> None:
        stopped, done = threading.Event(), dict[int, Outcome]()
        turn = 0

        def advance_or_stop(count: int) -> None:
            if stopped.is_set():
                raise CancelledError
            advance(count)

        def encode(number: int, *_: Outcome) -> Outcome:
            return work.encode(units[number], advance_or_stop)

        def commit_in_turn(key: tuple[str, int], outcome: Outcome, *_: Any) -> None:
            nonlocal turn
            done[key[1]] = outcome
            while turn in done:
                commit(done.pop(turn))
                turn += 1

        graph = {}
        for number in range(len(units)):  # each lane is a chain, so units start in order
            after = [TaskRef(("encode", number - self.lanes))] if number >= self.lanes else []
            graph["encode", number] = Task(("encode", number), encode, number, *after)
        callbacks = [Callback(posttask=commit_in_turn)._callback]
        with ThreadPoolExecutor(self.lanes) as pool:
            try:
                dask.threaded.get(graph, list(graph), pool=pool, callbacks=callbacks)
            finally:
                stopped.set()


class ClusterRunner:
    def __init__(self, client: Any, threads: int | None) -> None:
        self._client, self.threads = client, threads
        self.lanes: int = sum(client.nthreads().values())

    def try_out(self, work: Work, unit: Unit) -> Trial:
        trial: Trial = self._client.submit(work.try_out, unit, pure=False).result()
        return trial

    def run(self, work: Work, units: Sequence[Unit], commit: Commit, advance: Advance) -> None:
        waiting = iter(units)
        running: deque[tuple[Unit, Any]] = deque()
        while True:
            # A bounded window limits what a crash loses. Workers may join while the job runs.
            room = 4 * max(1, sum(self._client.nthreads().values())) - len(running)
            for unit in islice(waiting, max(0, room)):
                running.append((unit, self._client.submit(work.encode, unit, pure=False)))
            if not running:
                return
            unit, future = running.popleft()
            commit(future.result())
            advance(unit.usages)


@contextmanager
def start_runner(workers: int | None, scheduler: str | None) -> Iterator[Runner]:
    if workers is None and scheduler is None:
        yield LocalRunner()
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
            yield ClusterRunner(client, max(1, CPU_COUNT // workers) if workers else None)
        except (KilledWorker, CommClosedError, CancelledError) as error:
            raise PolysemeError(
                f"The Dask cluster failed ({type(error).__name__}), perhaps for lack of memory. "
                "What was committed is intact: run the command again to finish."
            ) from error


@contextmanager
def _local_cluster(workers: int) -> Iterator[str]:
    from distributed import LocalCluster

    environment = dict(os.environ)  # Dask leaves OMP_NUM_THREADS=1 behind in this process
    try:
        with LocalCluster(
            n_workers=workers,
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
