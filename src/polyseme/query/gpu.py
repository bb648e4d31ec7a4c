"""Whether a search runs on the GPU, and the FAISS resources that it then uses."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import faiss

from polyseme.errors import InputError
from polyseme.query.gpu_probe import Probe, probe
from polyseme.runtime.executor import worker_number
from polyseme.types import Device

log = logging.getLogger(__name__)

Found = TypeVar("Found")

MOST_NEIGHBOURS = 2048  # FAISS's limit on a GPU
_WORTH_THE_TRANSFER = 1 << 28  # multiplications
_SCRATCH_BYTES = 256 << 20  # FAISS would take up to 1.5 GiB, which a shared GPU may not have

device: ContextVar[Device] = ContextVar("device", default="auto")
# FAISS aborts the process if two threads use the same resources at once, if only to free memory.
lock = threading.RLock()

_deciding = threading.Lock()
_given_up_for: str | None = None


def count_gpus() -> int:
    """How many GPUs FAISS can search on: none if there is a `problem`."""
    return 0 if _given_up_for else _probed().gpus


def problem() -> str | None:
    """Why FAISS can't use a GPU that is there, as a sentence."""
    cause = _given_up_for or _probed().failure
    return cause and _as_problem(cause)


@cache
def resources() -> Any:
    made = faiss.StandardGpuResources()
    made.setTempMemory(_SCRATCH_BYTES)
    made.getDefaultStream(_number())  # starts the device, so that a failed start is not cached
    return made


@contextmanager
def searching_on(chosen: Device) -> Iterator[None]:
    if chosen == "cuda" and not count_gpus() and not _torch_has_a_gpu():
        cause = problem() or "Neither FAISS nor torch finds a CUDA device."
        raise InputError(f"{cause} Use --device cpu or auto.")
    token = device.set(chosen)
    try:
        yield
    finally:
        device.reset(token)


def should_use(multiplications: int, k: int = 1) -> bool:
    """Whether to `attempt` a search of this size on the GPU."""
    chosen = device.get()
    is_wanted = chosen == "cuda" or (chosen == "auto" and multiplications >= _WORTH_THE_TRANSFER)
    if not is_wanted or k > MOST_NEIGHBOURS:
        return False
    if count_gpus():
        return True
    if cause := _given_up_for or _probed().failure:
        _fall_back(cause)
    return False


def attempt(search: Callable[[Any, int], Found]) -> Found | None:
    """Call `search` with FAISS's resources and the GPU's number. None leaves it to the CPU."""
    with lock:
        try:
            if _given_up_for is None:
                return search(resources(), _number())
            cause = _given_up_for
        except RuntimeError as error:
            # Only the text is kept: the traceback would hold GPU memory beyond the lock.
            cause = " ".join(str(error).split()) or type(error).__name__
    _fall_back(cause)
    return None


def _fall_back(cause: str) -> None:
    """Use the CPU from now on, with one warning. If the GPU was demanded, that is an error."""
    global _given_up_for
    if device.get() == "cuda":
        raise InputError(f"{_as_problem(cause)} Use --device cpu or auto.")
    with _deciding:
        if _given_up_for is None:
            _given_up_for = cause
            log.warning("%s Searches run on the CPU.", _as_problem(cause))


def _as_problem(cause: str) -> str:
    return f"FAISS can't use the GPU ({cause})."


def _probed() -> Probe:
    with _deciding:  # or each thread would start a probe
        return probe(worker_number())


def _number() -> int:
    """Workers take the GPUs in turn."""
    return worker_number() % max(1, count_gpus())


def _torch_has_a_gpu() -> bool:
    """Off Linux, FAISS has no GPU build, but the encoder can still use one."""
    import torch

    return torch.cuda.device_count() > 0
