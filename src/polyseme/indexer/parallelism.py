"""How many units an indexing job encodes at once."""

from dataclasses import dataclass

from dask.system import CPU_COUNT

from polyseme.encoder.factory import warn_once
from polyseme.errors import option
from polyseme.runtime.executor import ClusterExecutor, Executor, LocalExecutor

_CORES_PER_UNIT = 8  # one batch does not keep more cores than this busy
_UNITS_PER_GPU = 2  # one is read or written while the other has the GPU


@dataclass(frozen=True)
class Parallelism:
    """How a job spreads its units over the hardware.

    Attributes:
        executor: Runs as many units at once as suits the hardware.
        torch_threads: The threads that each running unit gets. None leaves torch's own choice.
        speedup: How much faster this is than one unit at a time, given enough units.
    """

    executor: Executor
    torch_threads: int | None
    speedup: int


def choose_parallelism(connected: Executor, gpus: int = 0) -> Parallelism:
    """Decide how to encode on a cluster or else in this process, which has `gpus` working GPUs."""
    if isinstance(connected, ClusterExecutor):
        return _on_cluster(connected)
    return _in_this_process(gpus)


def _on_cluster(cluster: ClusterExecutor) -> Parallelism:
    """Give each worker a unit. Workers that we started share this machine's cores equally."""
    torch_threads = None
    if cluster.local_workers:
        torch_threads = max(1, CPU_COUNT // cluster.local_workers)
    return Parallelism(cluster, torch_threads, speedup=cluster.count_threads())


def _in_this_process(gpus: int) -> Parallelism:
    """Give a unit to each of a few threads, which share one copy of the model on each device."""
    units_at_once = max(1, CPU_COUNT // _CORES_PER_UNIT)
    torch_threads = CPU_COUNT // units_at_once if units_at_once > 1 else None
    speedup = units_at_once
    if gpus:
        units_at_once = _UNITS_PER_GPU * gpus
        speedup = 1  # threads prepare their batches in Python, so one at a time
    if gpus > 1:
        warn_once(f"One process can't keep {gpus} GPUs busy. Use {option('workers', gpus)}.")
    # A task sets torch's threads for the thread that runs it, and the caller's must stay as it is.
    executor = LocalExecutor(units_at_once, use_calling_thread=False)
    return Parallelism(executor, torch_threads, speedup)
