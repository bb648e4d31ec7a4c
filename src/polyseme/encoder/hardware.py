"""The precision, threads and memory that suit the hardware."""

import ctypes
import os
import platform
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch

from polyseme.encoder.gpus import is_working
from polyseme.encoder.int8 import has_int8_kernels
from polyseme.encoder.processor import has_bfloat16
from polyseme.types import Precision

_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_FIRST_WITH_BFLOAT16 = (8, 0)  # a GPU's compute capability


def fastest_precision(device: str, *, int8_allowed: bool) -> Precision:
    """Choose among what the hardware has: emulated, any of them is slower than float32."""
    if device != "cpu":
        # A store has one precision, so it has to suit every GPU that may take a lane.
        return "float16" if _has_old_gpu() else "bfloat16"
    if int8_allowed and has_int8_kernels():
        return "int8"
    return "bfloat16" if has_bfloat16() else "float32"


def _has_old_gpu() -> bool:
    """Tell whether a working GPU lacks bfloat16. Only old ones are probed, which takes memory."""
    return any(
        torch.cuda.get_device_capability(number) < _FIRST_WITH_BFLOAT16 and is_working(number)
        for number in range(torch.cuda.device_count())
    )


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
