"""The threads that torch computes with, and the allocator that they share."""

import ctypes
import os
import platform
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch

# Parameters of glibc's `mallopt`, and their values in bytes.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_MOST_KEPT_FREE = 256 * 2**20
_LARGEST_HEAP_BLOCK = 32 * 2**20


def count_threads() -> int:
    """Return the number of threads that torch uses for the calling thread's work."""
    return torch.get_num_threads()


def use_threads(count: int) -> None:
    """Set torch's threads for the calling thread. A Dask worker starts with only one."""
    torch.set_num_threads(count)


@contextmanager
def one_thread() -> Iterator[None]:
    """Compute on one thread, so that sums don't depend on the machine's number of cores."""
    threads = count_threads()
    use_threads(1)
    try:
        yield
    finally:
        use_threads(threads)


@contextmanager
def one_task_per_core() -> Iterator[ThreadPoolExecutor]:
    """Yield a pool in which each of torch's threads works alone on a task.

    Cores that share an int8 batch wait for each other, and are a quarter slower.
    """
    threads = count_threads()
    pool = ThreadPoolExecutor(threads, initializer=use_threads, initargs=(1,))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        use_threads(threads)  # new threads start from the last setting of any thread


def keep_freed_memory() -> None:
    """Have glibc reuse the memory of freed tensors in a Dask worker.

    Dask tells it to hand that memory back at once, and the page faults halve a worker's speed.
    """
    if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_HEAP_BLOCK)
        libc.mallopt(_M_TRIM_THRESHOLD, _MOST_KEPT_FREE)
