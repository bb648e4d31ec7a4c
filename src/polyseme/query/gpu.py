"""Whether a search runs on the GPU, and the FAISS resources that it then uses."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import faiss

from polyseme.errors import InputError
from polyseme.types import Device

MOST_NEIGHBOURS = 2048  # FAISS's limit on a GPU
_WORTH_THE_TRANSFER = 1 << 28  # multiplications

device: ContextVar[Device] = ContextVar("device", default="auto")
# FAISS aborts the process if two threads use the same resources at once.
lock = threading.RLock()


@cache
def count_gpus() -> int:
    return int(faiss.get_num_gpus())


@cache
def resources() -> Any:
    return faiss.StandardGpuResources()


@contextmanager
def searching_on(chosen: Device) -> Iterator[None]:
    if chosen == "cuda" and not count_gpus() and not _torch_has_a_gpu():
        raise InputError("Neither FAISS nor torch finds a CUDA device. Use --device cpu or auto.")
    token = device.set(chosen)
    try:
        yield
    finally:
        device.reset(token)


def takes(multiplications: int, k: int = 1) -> bool:
    chosen = device.get()
    is_wanted = chosen == "cuda" or (chosen == "auto" and multiplications >= _WORTH_THE_TRANSFER)
    return is_wanted and k <= MOST_NEIGHBOURS and count_gpus() > 0


def _torch_has_a_gpu() -> bool:
    """Off Linux, FAISS has no GPU build, but the encoder can still use one."""
    import torch

    return torch.cuda.device_count() > 0
