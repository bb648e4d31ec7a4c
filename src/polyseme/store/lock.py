"""The lock that lets one process at a time write to a store."""

import errno
import os
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from polyseme.errors import StoreError
from polyseme.files.durable import patiently
from polyseme.store.manifest import LOCK, SCRATCH

_HOLDER = Path(SCRATCH, "holder")
_NO_LOCKS = (errno.ENOLCK, errno.ENOTSUP, errno.ENOSYS)


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """Hold the lock, and turn the file system's refusals meanwhile into a `StoreError`."""
    try:
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / LOCK, timeout=0):
            yield
    except Timeout:
        raise _held_by_another(root) from None
    except OSError as error:
        remedy = "cure the cause and run the command again."
        if error.errno in _NO_LOCKS:
            remedy = (
                "its file system seems to have no locks. Mount it with locks, or build the store "
                "on a local disk and copy it there. Queries need no lock."
            )
        raise StoreError(
            f"Can't write to {root}: {error.strerror or error}. "
            f"What was committed is intact: {remedy}"
        ) from error


def record_holder(root: Path) -> str:
    """Note that this process holds the store, and return the note, which is like no other."""
    holder = f"process {os.getpid()} on {socket.gethostname()}\n{uuid.uuid4().hex}"
    (root / SCRATCH).mkdir(exist_ok=True)
    (root / _HOLDER).write_text(holder, encoding="utf-8")
    return holder


def recorded_holder(root: Path) -> str | None:
    """Return the note of the process that holds the store, if there is one."""
    try:
        return patiently(lambda: (root / _HOLDER).read_text(encoding="utf-8", errors="replace"))
    except OSError:
        return None


def _held_by_another(root: Path) -> StoreError:
    # Without the system's own locks, the file itself is the lock, and outlives a crash or a copy.
    holder = (recorded_holder(root) or "another process").partition("\n")[0]
    return StoreError(
        f"{root} is being written by {holder}. Wait for it to end. "
        f"If no such process is running on any machine, delete {root / LOCK}."
    )
