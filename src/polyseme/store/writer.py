"""The single writer: it holds the lock, commits manifests and clears away what none names."""

import os
import re
import shutil
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from polyseme.errors import PolysemeError, StoreError
from polyseme.store.cache import sweep_cache
from polyseme.store.files import PART_FOLDERS, PART_PATH
from polyseme.store.manifest import (
    CACHE,
    FULL,
    LOCK,
    MANIFEST,
    SCRATCH,
    Manifest,
    ViewSpec,
    read_manifest,
    read_manifest_bytes,
    write_manifest,
)
from polyseme.store.snapshot import Snapshot
from polyseme.types import EncoderSpec

GRACE_SECONDS = 3600  # how long a reader may go on using the manifest that it started with


class Writer:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.scratch = root / SCRATCH
        self.manifest = read_manifest(root)

    def snapshot(self) -> Snapshot:
        return Snapshot(self.root, self.manifest)

    def commit(self, *, grace: bool = True, **changes: Any) -> None:
        """Publish the manifest with these fields changed. New parts must be sealed already.

        Without `grace`, the parts that it no longer names are deleted at once.
        """
        old, now = self.manifest, int(time.time())
        new = replace(old, generation=old.generation + 1, **changes)
        replaced = {part.path for part in old.parts()} - {part.path for part in new.parts()}
        new = replace(
            new, retired=_in_grace(new) | dict.fromkeys(sorted(replaced) if grace else (), now)
        )
        write_manifest(self.root, new)
        self.manifest = new
        for name in () if grace else replaced:
            _delete(self.root / name)


@contextmanager
def writing(root: Path) -> Iterator[Writer]:
    """Hold the store's lock. Whatever is left uncommitted is deleted."""
    read_manifest_bytes(root)  # never leave a lock file in a folder that is no store
    with _locked(root):
        writer = Writer(root)
        _sweep(root)
        writer.scratch.mkdir(exist_ok=True)
        (writer.scratch / "holder").write_text(f"process {os.getpid()} on {socket.gethostname()}")
        try:
            yield writer
        finally:
            with suppress(OSError, PolysemeError):
                _sweep(root)


def create_store(root: Path, encoder: EncoderSpec, language: str) -> None:
    if not is_vacant(root):
        raise StoreError(
            f"{root} already exists and is not empty. Choose a new path, or use Store.open."
        )
    with _locked(root):
        if (root / MANIFEST).exists():
            raise StoreError(f"Another process has just created {root}. Run the command again.")
        full = ViewSpec(name=FULL, method=FULL, axes=encoder.axes)
        write_manifest(root, Manifest(encoder=encoder, language=language, views=(full,)))


def is_vacant(root: Path) -> bool:
    """True if a store can be made here: at most a failed attempt has left its files."""
    if not root.is_dir():
        return not root.exists()
    return all(path.name == LOCK or path.match(f".{MANIFEST}.*.draft") for path in root.iterdir())


def discard_if_empty(root: Path, *, keep_folder: bool) -> None:
    """Undo `create_store`, unless something has been committed since."""
    with suppress(OSError, PolysemeError):
        with writing(root) as writer:
            if writer.manifest.segments:
                return
            for name in (SCRATCH, CACHE, *PART_FOLDERS):
                shutil.rmtree(root / name, ignore_errors=True)
            (root / MANIFEST).unlink()
        (root / LOCK).unlink(missing_ok=True)
        if not keep_folder:
            root.rmdir()


@contextmanager
def _locked(root: Path) -> Iterator[None]:
    try:
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / LOCK, timeout=0):
            yield
    except Timeout:
        holder = "another process"
        with suppress(OSError):
            holder = (root / SCRATCH / "holder").read_text()
        raise StoreError(f"{root} is being written by {holder}. Wait for it to end.") from None
    except OSError as error:
        raise StoreError(
            f"Can't write to {root}: {error.strerror or error}. What was committed is intact: "
            "cure the cause and run the command again."
        ) from error


def _in_grace(manifest: Manifest) -> dict[str, int]:
    return {path: at for path, at in manifest.retired.items() if time.time() - at < GRACE_SECONDS}


def _sweep(root: Path) -> None:
    # Read from disk: a commit that raised may have been published all the same.
    manifest = read_manifest(root)
    needed = {part.path for part in manifest.parts()} | _in_grace(manifest).keys()
    shutil.rmtree(root / SCRATCH, ignore_errors=True)
    for draft in root.glob(f".{MANIFEST}.*.draft"):
        draft.unlink()
    for folder in PART_FOLDERS:
        for path in (root / folder).glob("*"):
            name = f"{folder}/{path.name}"
            if name not in needed and re.match(PART_PATH, name):
                _delete(path)
    sweep_cache(root, manifest)


def _delete(part: Path) -> None:
    if part.is_dir() and not part.is_symlink():
        shutil.rmtree(part, ignore_errors=True)
    else:
        part.unlink(missing_ok=True)
