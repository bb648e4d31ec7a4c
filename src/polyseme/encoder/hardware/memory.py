"""Recognising a lack of memory among torch's errors."""

import torch

# Only torch's own GPU allocator raises OutOfMemoryError. The others raise a RuntimeError.
_PHRASES = (
    "out of memory",  # CUDA's context
    "_ALLOC_FAILED",  # cuBLAS and cuDNN
    "can't allocate memory",  # the CPU's allocator on Unix
    "not enough memory",  # and on Windows
)


def is_out_of_memory(error: BaseException) -> bool:
    """Tell whether an error means that the GPU's or the machine's memory is full."""
    if isinstance(error, torch.OutOfMemoryError):
        return True
    return any(phrase in str(error) for phrase in _PHRASES)
