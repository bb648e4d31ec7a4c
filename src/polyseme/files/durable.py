"""Writes that survive a crash, on the file systems that people really have."""

import errno
import os
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

Answer = TypeVar("Answer")

_RETRIES = 20
_SECONDS_BETWEEN_RETRIES = 0.1
# What virtual machines' shared folders, and some network drives, say to syncing a folder.
_NO_FOLDER_SYNC = (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS)


def patiently(action: Callable[[], Answer]) -> Answer:
    """Call `action`, and keep trying for two seconds if it is refused.

    Windows refuses to rename or open a file while a reader, a virus scanner or OneDrive has it.
    """
    for _ in range(_RETRIES):
        with suppress(PermissionError):
            return action()
        time.sleep(_SECONDS_BETWEEN_RETRIES)
    return action()


def sync(path: Path) -> None:
    """Flush a file, or a folder's list of names, to disk."""
    is_folder = path.is_dir()
    if is_folder and os.name == "nt":
        return  # Windows can't open a folder
    descriptor = patiently(lambda: os.open(path, os.O_RDONLY if is_folder else os.O_RDWR))
    try:
        os.fsync(descriptor)
    except OSError as error:
        if not (is_folder and error.errno in _NO_FOLDER_SYNC):
            raise
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write. It takes the place of `path` whole, or not at all."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[-8:]}.draft")
    try:
        yield draft
        sync(draft)
        patiently(lambda: draft.replace(path))
        sync(path.parent)
    finally:
        with suppress(OSError):
            draft.unlink()
