"""Where the model runs, and in which precision."""

import torch

from polyseme.errors import InputError
from polyseme.types import Device, Precision


def choose_device(device: Device) -> str:
    if device == "cpu":
        return device
    if torch.cuda.is_available():
        return "cuda"
    if device == "cuda":
        raise InputError("torch finds no CUDA device. Use --device cpu, or a CUDA build of torch.")
    return "cpu"


def choose_precision(precision: Precision, device: str) -> Precision:
    """bfloat16 where the hardware has it. Emulated, it is slower than float32."""
    if precision != "auto":
        return precision
    if device == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"


def use_threads(count: int) -> None:
    """Set torch's threads for the calling thread. A Dask worker starts with only one."""
    torch.set_num_threads(count)
