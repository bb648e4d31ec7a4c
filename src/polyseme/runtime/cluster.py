"""Starting a Dask cluster on this machine, or joining one."""

import logging
import os
import signal
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from polyseme.errors import InputError, PolysemeError, StoreError
from polyseme.errors.wording import option

_CONNECT_SECONDS = 15
_FIRST_WORKER_SECONDS = 300  # a batch system may queue the workers for a while


@contextmanager
def cluster_client(store: Path, workers: int | None, scheduler: str | None) -> Iterator[Any]:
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
            client.wait_for_workers(workers or 1, _FIRST_WORKER_SECONDS)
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


@contextmanager
def _local_cluster(workers: int) -> Iterator[str]:
    """Start worker processes that only this machine can reach, and yield the cluster's address."""
    from distributed import LocalCluster

    with (
        _restoring_environment(),  # Dask leaves OMP_NUM_THREADS=1 behind in this process
        LocalCluster(
            n_workers=int(workers),
            threads_per_worker=1,
            memory_limit=0,  # near a limit, a worker would pause without a word
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster.scheduler_address


@contextmanager
def _restoring_environment() -> Iterator[None]:
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def _ignore_interrupts() -> None:
    """Leave Ctrl-C to the main process, which stops its workers without a traceback."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
