"""What the machine offers to torch: GPUs, processor instructions, memory and threads."""

import ctypes
import os
import platform
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import torch

from polyseme.errors import InputError, first_line, option
from polyseme.types import Device

_GPU_REMEDY = (
    "If the card or its driver is old, update the driver or install torch's cu126 build. "
    "Otherwise end what else uses the GPU, or restart the machine."
)

# Only torch's own GPU allocator raises OutOfMemoryError. The others raise a RuntimeError.
_OUT_OF_MEMORY = (
    "out of memory",  # CUDA's context
    "_ALLOC_FAILED",  # cuBLAS and cuDNN
    "can't allocate memory",  # the CPU's allocator on Unix
    "not enough memory",  # and on Windows
)

# Parameters of glibc's `mallopt`, and their values in bytes.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_MOST_KEPT_FREE = 256 * 2**20
_LARGEST_HEAP_BLOCK = 32 * 2**20


def choose_device(device: Device, worker: int = 0) -> str:
    """Return a worker's torch device: the working GPUs in turn, or the CPU if `auto` finds none."""
    # A probe takes some of a GPU's memory, so a worker whose GPU works leaves the others alone.
    assigned = _assigned_gpu(device, worker)
    if assigned is not None and is_working(assigned):
        return f"cuda:{assigned}"
    if working := working_gpus(device):
        return f"cuda:{working[worker % len(working)]}"
    if device != "cuda":
        return "cpu"
    on_the_cpu = option("device", "cpu")
    if problem := gpu_problem():
        raise InputError(f"{problem} {on_the_cpu} works without it.")
    raise InputError(f"torch finds no CUDA device. Use {on_the_cpu}, or a CUDA build of torch.")


def has_unusable_gpu(device: Device, worker: int) -> bool:
    """Tell whether the GPU that falls to a worker can't be used."""
    assigned = _assigned_gpu(device, worker)
    return assigned is not None and not is_working(assigned)


def is_working(number: int) -> bool:
    """Tell whether torch can compute on the GPU of that number."""
    return _probe(number) is None


def working_gpus(device: Device = "auto") -> list[int]:
    """Return the numbers of the GPUs that `device` allows and that torch can compute on."""
    return [number for number in range(_count_allowed(device)) if is_working(number)]


def gpu_problem() -> str | None:
    """Say why torch can't use a GPU that is there, and what to do."""
    failed = [number for number in range(torch.cuda.device_count()) if not is_working(number)]
    if not failed:
        return None
    numbers = ", ".join(map(str, failed))
    return f"torch can't use GPU {numbers}: {_probe(failed[0])}. {_GPU_REMEDY}"


def gpu_warning(device: Device) -> str | None:
    """Say where the encoding goes instead, if a GPU can't be used."""
    problem = None if device == "cpu" else gpu_problem()
    if problem is None:
        return None
    substitute = "other GPUs" if working_gpus() else "CPU"
    return f"Encoding on the {substitute}. {problem}"


def has_avx2() -> bool:
    """Tell whether torch runs with AVX2 or better, which int8 needs in order to be fast."""
    return torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def has_vnni() -> bool:
    """Tell whether the processor has VNNI, which sums products of bytes in 32 bits."""
    return _has_any(["avx512_vnni", "avx_vnni"], older_function="_is_vnni_supported")


def has_bfloat16() -> bool:
    """Tell whether the processor multiplies in bfloat16 without emulating it."""
    return _has_any(["avx512_bf16"], older_function="_is_avx512_bf16_supported")


def is_out_of_memory(error: BaseException) -> bool:
    """Tell whether an error means that the GPU's or the machine's memory is full."""
    if isinstance(error, torch.OutOfMemoryError | MemoryError):
        return True
    return any(phrase in str(error) for phrase in _OUT_OF_MEMORY)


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


@contextmanager
def tensor_cores() -> Iterator[None]:
    """Let a recent GPU multiply float32 in TF32, which torch leaves off. No processor heeds it."""
    matmul = torch.backends.cuda.matmul
    # torch 2.9 has renamed the setting, and raises an error where the two names are mixed.
    is_renamed = hasattr(matmul, "fp32_precision")
    name, value = ("fp32_precision", "tf32") if is_renamed else ("allow_tf32", True)
    before = getattr(matmul, name)
    setattr(matmul, name, value)
    try:
        yield
    finally:
        setattr(matmul, name, before)


def keep_freed_memory() -> None:
    """Have glibc reuse the memory of freed tensors in a Dask worker.

    Dask tells it to hand that memory back at once, and the page faults halve a worker's speed.
    """
    if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_HEAP_BLOCK)
        libc.mallopt(_M_TRIM_THRESHOLD, _MOST_KEPT_FREE)


def _assigned_gpu(device: Device, worker: int) -> int | None:
    """Return the GPU that falls to a worker when all are taken in turn, working or not."""
    count = _count_allowed(device)
    return worker % count if count else None


def _count_allowed(device: Device) -> int:
    return 0 if device == "cpu" else torch.cuda.device_count()


@cache
def _probe(number: int) -> str | None:
    """Run one small product on a GPU, and return torch's complaint if it has one."""
    with warnings.catch_warnings(action="ignore"):  # they would repeat the error at length
        try:
            ones = torch.ones(2, 2, device=f"cuda:{number}")
            (ones @ ones).sum().item()
        except Exception as error:  # torch raises several kinds as it starts CUDA
            return first_line(error)
    return None


def _has_any(capabilities: list[str], older_function: str) -> bool:
    """Ask torch in the way that its version has. Where it can't say, no is the safe answer."""
    if hasattr(torch.cpu, "get_capabilities"):
        offered = torch.cpu.get_capabilities()
        return any(offered.get(capability) for capability in capabilities)
    if hasattr(torch.cpu, older_function):
        return bool(getattr(torch.cpu, older_function)())
    return False
