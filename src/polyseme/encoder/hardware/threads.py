"""The threads that torch computes with."""

import ctypes
import os
import platform
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch

_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3


def count_threads() -> int:
    return torch.get_num_threads()


def use_threads(count: int) -> None:
    """Set torch's threads for the calling thread. A Dask worker starts with only one."""
    torch.set_num_threads(count)


@contextmanager
def one_task_a_core() -> Iterator[ThreadPoolExecutor]:
    """Cores that share an int8 batch wait for each other, and are a quarter slower."""
    threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(threads, initializer=use_threads, initargs=(1,))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        use_threads(threads)  # new threads start from the last setting of any thread


def keep_freed_memory() -> None:
    """Dask has glibc hand back every freed tensor, and the page faults halve a worker's speed."""
    if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 1 << 25)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 1 << 28)
