"""Whether FAISS can use a GPU, whether a search runs there, and the resources that it then uses."""

import ctypes
import logging
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, NamedTuple, TypeVar

import faiss

from polyseme.errors import InputError, option
from polyseme.runtime.executor import worker_number
from polyseme.types import Device

log = logging.getLogger(__name__)

_DRIVER = "libcuda.so.1"
_MOST_SECONDS = 120
_TRIAL = f"""
import ctypes, resource, sys

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # an abort is to leave no core file

import faiss, numpy

count = faiss.get_num_gpus()
if count:
    resources = faiss.StandardGpuResources()
    resources.noTempMemory()
    vectors = numpy.eye(8, dtype="float32")
    faiss.knn_gpu(resources, vectors, vectors, 1, device=int(sys.argv[1]) % count)
elif ctypes.CDLL("{_DRIVER}").cuInit(0) == 0:
    sys.exit("the NVIDIA driver is older than FAISS's CUDA")
print(count)
"""

Found = TypeVar("Found")

_MOST_NEIGHBOURS = 2048  # FAISS's limit on a GPU
_WORTH_THE_TRANSFER = 1 << 28  # multiplications
_WORTH_THE_START = 1 << 35  # which take a core about as long as the trial and CUDA's start do
_SCRATCH_BYTES = 256 << 20  # FAISS would take up to 1.5 GiB, which a shared GPU may not have

device: ContextVar[Device] = ContextVar("device", default="auto")
# FAISS aborts the process if two threads use the same resources at once, if only to free memory.
lock = threading.RLock()

_deciding = threading.Lock()
_large_work = 0  # the multiplications so far that a running GPU would have sped up
_given_up_for: str | None = None  # the failure after which this process leaves the GPU alone


def count_gpus() -> int:
    """Return how many GPUs FAISS can search on: none if there is a `problem`."""
    return 0 if _given_up_for else _probed().gpus


def problem() -> str | None:
    """Return why FAISS can't use a GPU that is there, as a sentence."""
    cause = _failure()
    return _as_problem(cause) if cause else None


@cache
def resources() -> Any:
    """Return FAISS's memory and streams on the GPU, which the whole process shares."""
    created = faiss.StandardGpuResources()
    created.setTempMemory(_SCRATCH_BYTES)
    # This starts the device, so that a failed start is not cached.
    created.getDefaultStream(_gpu_number())
    return created


@contextmanager
def searching_on(chosen: Device) -> Iterator[None]:
    """Have the searches inside run on the `chosen` device, which is refused if it is missing."""
    if chosen == "cuda" and not count_gpus() and not _torch_has_a_gpu():
        cause = problem() or "Neither FAISS nor torch finds a CUDA device."
        raise _refusal(cause)
    token = device.set(chosen)
    try:
        yield
    finally:
        device.reset(token)


def should_use(multiplications: int, k: int = 1) -> bool:
    """Return whether to `attempt` a search of this size on the GPU."""
    global _large_work
    chosen = device.get()
    is_large = chosen == "auto" and multiplications >= _WORTH_THE_TRANSFER
    _large_work += multiplications if is_large else 0
    is_wanted = chosen == "cuda" or (is_large and _large_work >= _WORTH_THE_START)
    if not is_wanted or k > _MOST_NEIGHBOURS:
        return False
    if count_gpus():
        return True
    if cause := _failure():
        _fall_back(cause)
    elif chosen == "cuda":
        _warn_of_cpu()
    return False


def attempt(search: Callable[[Any, int], Found]) -> Found | None:
    """Return what `search` finds, given FAISS's resources and the GPU's number.

    If the GPU fails, the result is None, and the caller is to search on the CPU.
    """
    with lock:
        try:
            if _given_up_for is None:
                return search(resources(), _gpu_number())
            cause = _given_up_for
        except RuntimeError as error:
            # Only the text is kept: the traceback would hold GPU memory beyond the lock.
            cause = " ".join(str(error).split()) or type(error).__name__
    _fall_back(cause)
    return None


class Probe(NamedTuple):
    """How many GPUs FAISS can use, and why it can use none if the trial failed."""

    gpus: int = 0
    failure: str | None = None


@cache
def probe(worker: int) -> Probe:
    """Count the GPUs, and try a small search on the one that `worker` would use.

    A process of its own does that, since FAISS may abort where it can't use a GPU.
    """
    if not (is_gpu_build() and _has_driver()):
        return Probe()
    command = [sys.executable, "-P", "-c", _TRIAL, str(worker)]  # -P: import nothing from "."
    try:
        trial = subprocess.run(
            command, capture_output=True, errors="replace", timeout=_MOST_SECONDS, check=False
        )
    except subprocess.TimeoutExpired:
        return Probe(failure=f"a small search did not end in {_MOST_SECONDS} s")
    except OSError as error:
        return Probe(failure=f"no process could be started to try it: {error}")
    if trial.returncode:
        last_line = trial.stderr.strip().rpartition("\n")[2]
        return Probe(failure=last_line or f"a small search ended with status {trial.returncode}")
    return Probe(gpus=int(trial.stdout.split()[-1]))


def is_gpu_build() -> bool:
    """Return whether FAISS has GPU code. Every build has its Python wrappers, such as `knn_gpu`."""
    return hasattr(faiss, "StandardGpuResources")


def _has_driver() -> bool:
    """Return whether the driver's library loads. That does not start it, so it is safe."""
    try:
        ctypes.CDLL(_DRIVER)
    except OSError:
        return False
    return True


def _fall_back(cause: str) -> None:
    """Use the CPU from now on, with one warning. If the GPU was demanded, that is an error."""
    global _given_up_for
    if device.get() == "cuda":
        raise _refusal(_as_problem(cause))
    with _deciding:
        if _given_up_for is None:
            _given_up_for = cause
            log.warning("%s Searches run on the CPU.", _as_problem(cause))


@cache
def _warn_of_cpu() -> None:
    log.warning("FAISS finds no GPU, so only the model runs on one. Searches run on the CPU.")


def _failure() -> str | None:
    return _given_up_for or _probed().failure


def _refusal(reason: str) -> InputError:
    return InputError(f"{reason} Use {option('device', 'cpu')} or auto.")


def _as_problem(cause: str) -> str:
    return f"FAISS can't use the GPU ({cause})."


def _probed() -> Probe:
    with _deciding:  # or each thread would start a probe
        return probe(worker_number())


def _gpu_number() -> int:
    """Return the number of this process's GPU. Workers take the GPUs in turn."""
    return worker_number() % max(1, count_gpus())


def _torch_has_a_gpu() -> bool:
    """Return whether the encoder can use a GPU, as it can off Linux, where FAISS has none."""
    import torch

    return torch.cuda.device_count() > 0
