"""The GPUs that torch can really use. It also counts those that it has no driver or code for."""

import warnings
from functools import cache

import torch

from polyseme.errors import InputError
from polyseme.errors.wording import first_line
from polyseme.types import Device

_REMEDY = (
    "If the card or its driver is old, update the driver or install torch's cu126 build. "
    "Otherwise end what else uses the GPU, or restart the machine."
)


def choose_device(device: Device, lane: int = 0) -> str:
    """Give the lanes the working GPUs in turn, or the CPU if `auto` finds none."""
    counted = _count(device)
    # Trying a GPU takes some of its memory, so a lane whose GPU works leaves the others alone.
    if counted and not is_passed_over(device, lane):
        return f"cuda:{lane % counted}"
    if working := working_gpus(device):
        return f"cuda:{working[lane % len(working)]}"
    if device != "cuda":
        return "cpu"
    if problem := gpu_problem():
        raise InputError(f"{problem} --device cpu works without it.")
    raise InputError("torch finds no CUDA device. Use --device cpu, or a CUDA build of torch.")


def working_gpus(device: Device = "auto") -> list[int]:
    return [number for number in range(_count(device)) if not _failure(number)]


def is_working(number: int) -> bool:
    return _failure(number) is None


def gpu_problem() -> str | None:
    """Say why torch can't use a GPU that is there, and what to do."""
    failed = [number for number in range(torch.cuda.device_count()) if _failure(number)]
    if not failed:
        return None
    return f"torch can't use GPU {', '.join(map(str, failed))}: {_failure(failed[0])}. {_REMEDY}"


def gpu_warning(device: Device) -> str | None:
    """Say where the encoding goes instead, if a GPU can't be used."""
    if device == "cpu" or not (problem := gpu_problem()):
        return None
    return f"Encoding on the {'other GPUs' if working_gpus() else 'CPU'}. {problem}"


def is_passed_over(device: Device, lane: int) -> bool:
    """Tell whether the GPU whose turn it is can't be used."""
    counted = _count(device)
    return counted > 0 and _failure(lane % counted) is not None


def _count(device: Device) -> int:
    return 0 if device == "cpu" else torch.cuda.device_count()


@cache
def _failure(number: int) -> str | None:
    """Run one small product on a GPU, and return torch's complaint if it has one."""
    with warnings.catch_warnings(action="ignore"):  # they would repeat the error at length
        try:
            ones = torch.ones(2, 2, device=f"cuda:{number}")
            (ones @ ones).sum().item()
        except Exception as error:  # torch raises several kinds as it starts CUDA
            return first_line(error)
    return None
