"""Where the model runs, and in which precision."""

import torch

from polyseme.encoder.int8 import has_int8_kernels
from polyseme.encoder.loading import read_config
from polyseme.encoder.packed import can_pack
from polyseme.errors import InputError
from polyseme.types import Device, EncoderSpec, Precision


def choose_device(device: Device) -> str:
    if device == "cpu":
        return device
    if torch.cuda.is_available():
        return "cuda"
    if device == "cuda":
        raise InputError("torch finds no CUDA device. Use --device cpu, or a CUDA build of torch.")
    return "cpu"


def choose_precision(spec: EncoderSpec, device: str) -> Precision:
    """int8, then bfloat16, where the hardware has them. Emulated, they are slower than float32."""
    if spec.precision != "auto":
        return spec.precision
    if device == "cpu" and has_int8_kernels() and can_pack(read_config(spec)):
        return "int8"
    if device == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"


def use_threads(count: int) -> None:
    """Set torch's threads for the calling thread. A Dask worker starts with only one."""
    torch.set_num_threads(count)
