"""The instructions that the processor offers."""

import torch


def has_avx2() -> bool:
    """Tell whether torch runs with AVX2 or better, which int8 needs in order to be fast."""
    return torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def has_vnni() -> bool:
    """Tell whether the processor has VNNI, which sums products of bytes in 32 bits."""
    return _has_any(["avx512_vnni", "avx_vnni"], older_function="_is_vnni_supported")


def has_bfloat16() -> bool:
    """Tell whether the processor multiplies in bfloat16 without emulating it."""
    return _has_any(["avx512_bf16"], older_function="_is_avx512_bf16_supported")


def _has_any(capabilities: list[str], older_function: str) -> bool:
    """Ask torch in the way that its version has. Where it can't say, no is the safe answer."""
    if hasattr(torch.cpu, "get_capabilities"):
        offered = torch.cpu.get_capabilities()
        return any(offered.get(capability) for capability in capabilities)
    if hasattr(torch.cpu, older_function):
        return bool(getattr(torch.cpu, older_function)())
    return False
