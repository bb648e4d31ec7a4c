"""Handing freed memory back to the system, between steps that would not reuse each other's."""

import ctypes
import platform

import pyarrow as pa


def release_freed_memory() -> None:
    """Have Arrow and glibc give up what they keep for reuse: after a long step, a gigabyte."""
    pa.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
