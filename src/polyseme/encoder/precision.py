"""The precision that suits the hardware."""

import torch

from polyseme.encoder.hardware.gpus import is_working
from polyseme.encoder.hardware.processor import has_bfloat16
from polyseme.encoder.transformer.int8 import has_int8_kernels
from polyseme.types import Precision

_FIRST_WITH_BFLOAT16 = (8, 0)  # a GPU's compute capability


def fastest_precision(device: str, *, int8_allowed: bool) -> Precision:
    """Return the fastest precision that the hardware has. An emulated one would be the slowest."""
    if device != "cpu":
        # A store has one precision, so it has to suit every GPU that a worker may take.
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
