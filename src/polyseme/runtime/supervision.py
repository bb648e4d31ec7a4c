"""Stopping long work that is no longer wanted, and rationing its memory.

Long work calls `checkpoint` and `claim_memory`. Neither has any effect unless its caller asks for
one: the server with `supervised`, and an executor with `cancelled_by`.
"""

import ctypes
import platform
import sys
import threading
from _thread import LockType
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import pyarrow as pa

POLL_SECONDS = 0.05  # how often a waiting thread looks whether it is still wanted

# Generous, from the peaks of timelines, tests and clustering.
_BYTES_PER_VALUE = 24  # six float32 copies
_BYTES_PER_USAGE = 400  # its row, period, document and sentence, and their sorting


class Cancelled(BaseException):
    """Nobody wants the result any more. Like an interrupt, it passes `except Exception`."""


class _Ration(NamedTuple):
    grant_memory: Callable[[int], None]
    most_bytes: int


_stop_signals: ContextVar[tuple[threading.Event, ...]] = ContextVar("stop_signals", default=())
_ration: ContextVar[_Ration | None] = ContextVar("ration", default=None)


@contextmanager
def cancelled_by(signal: threading.Event) -> Iterator[None]:
    """Stop the work inside once `signal` is set. The signals of enclosing work still apply."""
    token = _stop_signals.set((*_stop_signals.get(), signal))
    try:
        yield
    finally:
        _stop_signals.reset(token)


@contextmanager
def supervised(
    cancelled: threading.Event, grant_memory: Callable[[int], None], most_bytes: int = sys.maxsize
) -> Iterator[None]:
    """Stop the work inside once `cancelled` is set, and pass its claims to `grant_memory`."""
    token = _ration.set(_Ration(grant_memory, most_bytes))
    try:
        with cancelled_by(cancelled):
            yield
    finally:
        _ration.reset(token)


def is_cancelled() -> bool:
    """Return whether the current work is no longer wanted."""
    return any(map(threading.Event.is_set, _stop_signals.get()))


def checkpoint() -> None:
    """Raise `Cancelled` if the work is no longer wanted. Each round of a long loop calls this."""
    if is_cancelled():
        raise Cancelled


def claim_memory(size: int) -> None:
    """Wait until the next step may use `size` bytes. This replaces the thread's last claim."""
    ration = _ration.get()
    if ration:
        ration.grant_memory(size)


def memory_limit() -> int:
    """Return the largest claim that can be granted, in bytes."""
    ration = _ration.get()
    return ration.most_bytes if ration else sys.maxsize


def bytes_needed(stored_width: int, usages: int, vectors: int) -> int:
    """Return the memory for working on so many usages and so many vectors at once."""
    return usages * _BYTES_PER_USAGE + vectors * stored_width * _BYTES_PER_VALUE


@contextmanager
def holding(lock: LockType) -> Iterator[None]:
    """Hold `lock`, with checkpoints while waiting for it."""
    while not lock.acquire(timeout=POLL_SECONDS):
        checkpoint()
    try:
        yield
    finally:
        lock.release()


def release_freed_memory() -> None:
    """Have Arrow and glibc give up what they keep for reuse: after a long step, a gigabyte."""
    pa.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
