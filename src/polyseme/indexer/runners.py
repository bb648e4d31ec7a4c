"""Running an indexing job's tasks, in this process or on a cluster."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import dask.threaded
from dask.system import CPU_COUNT
from dask.task_spec import Task, TaskRef

from polyseme.encoder.factory import warn_once
from polyseme.indexer.plan import Unit
from polyseme.indexer.tasks import Outcome, Trial, Work
from polyseme.runtime.executor import Executor, connect

Commit = Callable[[Outcome], None]
Advance = Callable[[int], None]

_CORES_PER_LANE = 8  # one batch does not keep more cores than this busy


class Runner(Protocol):
    speedup: int  # over the trial, given enough units
    threads: int | None  # for each unit that is being encoded

    def try_out(self, work: Work, unit: Unit) -> Trial: ...

    def run(self, work: Work, units: Sequence[Unit], commit: Commit, advance: Advance) -> None:
        """Commit in the order of `units`, so that the store does not depend on timing."""


class LocalRunner:
    """Threads that share one model. It opens no socket and needs no `__main__` guard."""

    def __init__(self) -> None:
        self.lanes: int = max(1, CPU_COUNT // _CORES_PER_LANE)
        self.threads: int | None = CPU_COUNT // self.lanes if self.lanes > 1 else None
        self.speedup = self.lanes

    def try_out(self, work: Work, unit: Unit) -> Trial:
        with ThreadPoolExecutor(1) as pool:  # leaves the caller's thread settings alone
            trial = pool.submit(work.try_out, unit).result()
        warn_once(trial.warning)
        if trial.gpus:
            self.lanes = 2 * trial.gpus  # one reads and writes while the other has the GPU
            self.speedup = 1  # the lanes prepare their batches in Python, so one at a time
        if trial.gpus > 1:
            warn_once(f"One process can't keep {trial.gpus} GPUs busy. Use --workers {trial.gpus}.")
        return trial

    def run(self, work: Work, units: Sequence[Unit], commit: Commit, advance: Advance) -> None:
        stopped, done = threading.Event(), dict[int, Outcome]()
        turn = 0

        def advance_or_stop(count: int) -> None:
            if stopped.is_set():
                raise CancelledError
            advance(count)

        def encode(number: int, *_: Outcome) -> Outcome:
            return work.encode(units[number], advance_or_stop, lane=number % self.lanes)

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
        callbacks = [(None, None, None, commit_in_turn, None)]  # the fourth runs after each task
        with ThreadPoolExecutor(self.lanes) as pool:
            try:
                dask.threaded.get(graph, list(graph), pool=pool, callbacks=callbacks)
            finally:
                stopped.set()


class ClusterRunner:
    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self.speedup = executor.lanes
        workers = executor.local_workers
        self.threads: int | None = max(1, CPU_COUNT // workers) if workers else None

    def try_out(self, work: Work, unit: Unit) -> Trial:
        trial = next(self._executor.map(work.try_out, [unit]))
        warn_once(trial.warning)
        return trial

    def run(self, work: Work, units: Sequence[Unit], commit: Commit, advance: Advance) -> None:
        for unit, outcome in zip(units, self._executor.map(work.encode, units), strict=True):
            commit(outcome)
            advance(unit.usages)


@contextmanager
def start_runner(store: Path, workers: int | None, scheduler: str | None) -> Iterator[Runner]:
    with connect(store, workers, scheduler) as executor:
        yield ClusterRunner(executor) if executor.client else LocalRunner()
