"""Long work reports here, so that a server can stop it and ration its memory.

Outside `supervised`, none of these calls has any effect.
"""

import sys
import threading
from _thread import LockType
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

POLL_SECONDS = 0.05  # how often a waiting thread looks whether it is still wanted


class Cancelled(BaseException):
    """Nobody wants the result any more. Like an interrupt, it passes `except Exception`."""


class _Supervisor(NamedTuple):
    cancelled: threading.Event
    grant_memory: Callable[[int], None]
    most_bytes: int


_supervisor: ContextVar[_Supervisor | None] = ContextVar("supervisor", default=None)


@contextmanager
def supervised(
    cancelled: threading.Event, grant_memory: Callable[[int], None], most_bytes: int = sys.maxsize
) -> Iterator[None]:
    """Stop the work inside once `cancelled` is set, and pass its claims to `grant_memory`."""
    token = _supervisor.set(_Supervisor(cancelled, grant_memory, most_bytes))
    try:
        yield
    finally:
        _supervisor.reset(token)


def is_cancelled() -> bool:
    supervisor = _supervisor.get()
    return supervisor is not None and supervisor.cancelled.is_set()


def checkpoint() -> None:
    """Raise `Cancelled` if the work is no longer wanted. Each round of a long loop calls this."""
    if is_cancelled():
        raise Cancelled


def claim_memory(size: int) -> None:
    """Wait until the next step may use `size` bytes. This replaces the thread's last claim."""
    if supervisor := _supervisor.get():
        supervisor.grant_memory(size)


def memory_limit() -> int:
    """Return the largest claim that can be granted, in bytes."""
    supervisor = _supervisor.get()
    return supervisor.most_bytes if supervisor else sys.maxsize


@contextmanager
def holding(lock: LockType) -> Iterator[None]:
    """Hold `lock`, with checkpoints while waiting for it."""
    while not lock.acquire(timeout=POLL_SECONDS):
        checkpoint()
    try:
        yield
    finally:
        lock.release()
