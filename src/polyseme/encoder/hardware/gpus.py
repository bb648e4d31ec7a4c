"""The GPUs that torch can really use. It also counts those that it has no driver or code for."""

import warnings
from functools import cache

import torch

from polyseme.errors import InputError
from polyseme.errors.wording import first_line, option
from polyseme.types import Device

_REMEDY = (
    "If the card or its driver is old, update the driver or install torch's cu126 build. "
    "Otherwise end what else uses the GPU, or restart the machine."
)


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
    return f"torch can't use GPU {numbers}: {_probe(failed[0])}. {_REMEDY}"


def gpu_warning(device: Device) -> str | None:
    """Say where the encoding goes instead, if a GPU can't be used."""
    if device == "cpu":
        return None
    problem = gpu_problem()
    if problem is None:
        return None
    substitute = "other GPUs" if working_gpus() else "CPU"
    return f"Encoding on the {substitute}. {problem}"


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
