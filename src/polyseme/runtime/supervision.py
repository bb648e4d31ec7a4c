"""Stopping long work that is no longer wanted, and keeping its batches within a memory limit.

Long work calls `checkpoint`, and a scan sizes its batches by `memory_limit`. Neither has any effect
unless the caller asks for one, with `cancelled_by` or `in_batches_of`.
"""

import ctypes
import platform
import sys
import threading
from _thread import LockType
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import pyarrow as pa

POLL_SECONDS = 0.05  # how often a waiting thread looks whether it is still wanted

# Generous, from the peaks of timelines, tests and clustering.
_BYTES_PER_VALUE = 24  # six float32 copies
_BYTES_PER_USAGE = 400  # its row, period, document and sentence, and their sorting

_stop_signals: ContextVar[tuple[threading.Event, ...]] = ContextVar("stop_signals", default=())
_most_bytes = ContextVar("most_bytes", default=sys.maxsize)


class Cancelled(BaseException):
    """Nobody wants the result any more. Like an interrupt, it passes `except Exception`."""


@contextmanager
def cancelled_by(signal: threading.Event) -> Iterator[None]:
    """Stop the work inside once `signal` is set. The signals of enclosing work still apply."""
    token = _stop_signals.set((*_stop_signals.get(), signal))
    try:
        yield
    finally:
        _stop_signals.reset(token)


def is_cancelled() -> bool:
    """Return whether the current work is no longer wanted."""
    return any(map(threading.Event.is_set, _stop_signals.get()))


def checkpoint() -> None:
    """Raise `Cancelled` if the work is no longer wanted. Each round of a long loop calls this."""
    if is_cancelled():
        raise Cancelled


@contextmanager
def in_batches_of(most_bytes: int) -> Iterator[None]:
    """Make `most_bytes` the `memory_limit` of the work inside."""
    token = _most_bytes.set(most_bytes)
    try:
        yield
    finally:
        _most_bytes.reset(token)


def memory_limit() -> int:
    """Return the most bytes that one batch of words may take."""
    return _most_bytes.get()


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
