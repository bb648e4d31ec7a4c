"""What the processor offers, asked of torch in the ways that its versions have."""

import torch


def has_avx2() -> bool:
    return torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def has_vnni() -> bool:
    return _offers(["avx512_vnni", "avx_vnni"], private_call="_is_vnni_supported")


def has_bfloat16() -> bool:
    return _offers(["avx512_bf16"], private_call="_is_avx512_bf16_supported")


def _offers(capabilities: list[str], private_call: str) -> bool:
    """Tell whether it has any of them. No is the safe answer where torch can't say."""
    if hasattr(torch.cpu, "get_capabilities"):
        return any(map(torch.cpu.get_capabilities().get, capabilities))
    return hasattr(torch.cpu, private_call) and getattr(torch.cpu, private_call)()
