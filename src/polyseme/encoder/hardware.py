"""Where the model runs, and in which precision."""

import ctypes
import os
import platform
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch

from polyseme.encoder.int8 import has_int8_kernels
from polyseme.errors import InputError
from polyseme.types import Device, Precision

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def count_gpus(device: Device) -> int:
    count = 0 if device == "cpu" else torch.cuda.device_count()
    if device == "cuda" and not count:
        raise InputError("torch finds no CUDA device. Use --device cpu, or a CUDA build of torch.")
    return count


def choose_device(device: Device, lane: int = 0) -> str:
    """Lanes take the GPUs in turn."""
    count = count_gpus(device)
    return f"cuda:{lane % count}" if count else "cpu"


def fastest_precision(device: str, *, int8_allowed: bool) -> Precision:
    """Only what the hardware has: emulated, any of them is slower than float32."""
    if device != "cpu":
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"
    if int8_allowed and has_int8_kernels():
        return "int8"
    return "bfloat16" if torch.cpu._is_avx512_bf16_supported() else "float32"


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
