"""The single writer: it holds the lock, commits manifests, and clears away what none names."""

import errno
import os
import re
import shutil
import socket
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar, cast

from filelock import FileLock, Timeout

from polyseme.errors import PolysemeError, StoreError
from polyseme.files import MANIFEST, is_litter, patiently
from polyseme.results.store import Step
from polyseme.store.cache import sweep_cache
from polyseme.store.manifest import (
    CACHE,
    FORMAT,
    FULL,
    LOCK,
    SCRATCH,
    Manifest,
    Reading,
    Segment,
    ViewSpec,
    Volume,
    read_manifest,
    read_manifest_bytes,
    write_manifest,
)
from polyseme.store.migration import migrated
from polyseme.store.parts import PART_FOLDERS, PART_PATH, Part, file_sizes
from polyseme.store.snapshot import Snapshot
from polyseme.types import EncoderSpec

Value = TypeVar("Value")

_HOLDER = Path(SCRATCH, "holder")
_NO_LOCKS = (errno.ENOLCK, errno.ENOTSUP, errno.ENOSYS)

# Replaced parts stay so that a reader can finish with the manifest that it started with, but only
# for so long, and only while they add no more than this share to the store.
GRACE_SECONDS = 3600
_GRACE_SHARE = 0.1
_MANIFEST_DRAFTS = f".{MANIFEST}.*.draft"


class Writer:
    """The one process that may change a store. `writing` gives it."""

    def __init__(self, root: Path, holder: str) -> None:
        self.root = root
        self.scratch = root / SCRATCH
        self._committed = read_manifest(root)
        self.manifest = self._committed  # with any changes that have been staged since
        self._holder = holder

    @property
    def has_staged_changes(self) -> bool:
        """Whether anything is waiting for a commit."""
        return self.manifest != self._committed

    def stage(self, **changes: Any) -> None:
        """Change these fields of the manifest with the next commit, and not at all without one."""
        self.manifest = replace(self.manifest, **changes)

    def migrate(self) -> None:
        """Stage what an older store needs to be of the newest format."""
        if self.manifest.format < FORMAT:
            self.manifest = migrated(self.snapshot())

    def record(self, command: str, **options: object) -> None:
        """Stage a step of the store's history. A repeat of the last one only updates its date."""
        given = {name: str(value) for name, value in options.items() if value not in (None, False)}
        today = time.strftime("%Y-%m-%d")
        step = Step(command=command, options=given, date=today, version=version("polyseme"))
        earlier = list(self.manifest.history)
        if earlier and replace(earlier[-1], date=today) == step:
            earlier.pop()
        self.stage(history=(*earlier, step))

    def snapshot(self) -> Snapshot:
        """Return the store with the staged changes."""
        return Snapshot(self.root, self.manifest)

    def commit(self, *, grace: bool = True, **changes: Any) -> None:
        """Publish the manifest with these fields changed. New parts must be sealed already.

        Without `grace`, the parts that it no longer names are deleted at once.
        """
        self._require_sole_writer()
        old = self.manifest
        new = replace(old, generation=old.generation + 1, **changes)
        # Readers know the last commit, and nothing that was staged since.
        published = {part.path for part in self._committed.parts()}
        replaced = published - {part.path for part in new.parts()}
        retired = _in_grace(new)
        if grace:
            retired |= dict.fromkeys(sorted(replaced), int(time.time()))
        new = replace(new, retired=self._newest_that_fit(retired, new))
        write_manifest(self.root, new)
        self._committed = new
        self.manifest = new
        for name in replaced.union(old.retired).difference(new.retired):
            _delete(self.root / name)

    def commit_if_changed(self) -> None:
        """Commit what is staged, if anything is."""
        if self.has_staged_changes:
            self.commit()

    def _require_sole_writer(self) -> None:
        """Refuse to go on after a second writer, which may have swept our new parts away."""
        is_holder = _recorded_holder(self.root) == self._holder
        if not is_holder or read_manifest(self.root).generation != self.manifest.generation:
            raise StoreError(
                f"Another process has written to {self.root} meanwhile, as the locks of its file "
                "system don't reach other machines. What was committed is intact: let that "
                "process end, and run the command again."
            )

    def _newest_that_fit(self, retired: dict[str, int], manifest: Manifest) -> dict[str, int]:
        room = _GRACE_SHARE * sum(part.bytes for part in manifest.parts())
        kept = []
        for name in reversed(retired):
            with suppress(OSError, ValueError):
                room -= sum(file_sizes(self.root / name).values())
                if room >= 0:
                    kept.append(name)
        return {name: retired[name] for name in reversed(kept)}


class Rehearsal(Writer):
    """A writer that changes nothing: its new parts go to a folder of its own, and take no lock."""

    def __init__(self, snapshot: Snapshot, folder: Path) -> None:
        self.root = folder
        self.scratch = folder / SCRATCH
        self.scratch.mkdir(exist_ok=True)
        self.manifest = self._committed = at_home_in(snapshot.root, snapshot.manifest)
        self.migrate()

    def commit(self, *, grace: bool = True, **changes: Any) -> None:
        """Only stage the changes."""
        self.stage(**changes)


def at_home_in(root: Path, value: Value) -> Value:
    """Return a manifest or a piece of one whose parts have whole paths, and so suit any root."""
    changed: Any = value
    if isinstance(value, Part):
        changed = replace(value, path=str(root / value.path))
    elif isinstance(value, Manifest | Segment | Volume | Reading | ViewSpec):
        changed = type(value)(**at_home_in(root, vars(value)))
    elif isinstance(value, tuple):
        changed = tuple(at_home_in(root, member) for member in value)
    elif isinstance(value, dict):
        changed = {name: at_home_in(root, member) for name, member in value.items()}
    return cast(Value, changed)


@contextmanager
def writing(root: Path, *, migrate: bool = True) -> Iterator[Writer]:
    """Hold the store's lock. Whatever is left uncommitted is deleted.

    An older store becomes one of the newest format with the first commit.
    """
    read_manifest_bytes(root)  # never leave a lock file in a folder that is no store
    with locked(root):
        _sweep(root)
        # A note that this process holds the store, which is like no other.
        holder = f"process {os.getpid()} on {socket.gethostname()}\n{uuid.uuid4().hex}"
        (root / SCRATCH).mkdir(exist_ok=True)
        (root / _HOLDER).write_text(holder, encoding="utf-8")
        try:
            writer = Writer(root, holder)
            if migrate:
                writer.migrate()
            yield writer
        finally:
            with suppress(OSError, PolysemeError):
                if _recorded_holder(root) == holder:  # or the new parts may be another writer's
                    _sweep(root)


def create_store(root: Path, encoder: EncoderSpec, language: str) -> None:
    """Make an empty store in a vacant folder."""
    if not is_vacant(root):
        raise StoreError(
            f"{root} already exists and is not empty. Choose a new path, or use Store.open."
        )
    with locked(root):
        if (root / MANIFEST).exists():
            raise StoreError(f"Another process has just created {root}. Run the command again.")
        full = ViewSpec(name=FULL, method=FULL, axes=encoder.axes)
        write_manifest(root, Manifest(encoder=encoder, language=language, views=(full,)))


def is_vacant(root: Path) -> bool:
    """Say whether a store can be made here: only a failed attempt or a file manager left files."""
    if not root.is_dir():
        return not root.exists()
    return all(
        path.name == LOCK or path.match(_MANIFEST_DRAFTS) or is_litter(path)
        for path in root.iterdir()
    )


def discard_if_empty(root: Path, *, keep_folder: bool) -> None:
    """Undo `create_store`, unless something has been committed since."""
    with suppress(OSError, PolysemeError):
        with writing(root) as writer:
            if writer.manifest.volumes:
                return
            for name in (SCRATCH, CACHE, *PART_FOLDERS):
                shutil.rmtree(root / name, ignore_errors=True)
            (root / MANIFEST).unlink()
        (root / LOCK).unlink(missing_ok=True)
        if not keep_folder:
            root.rmdir()


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """Hold the lock, and turn the file system's refusals meanwhile into a `StoreError`."""
    try:
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / LOCK, timeout=0):
            yield
    except Timeout:
        # Without the system's own locks, the file is the lock, and outlives a crash or a copy.
        holder = (_recorded_holder(root) or "another process").partition("\n")[0]
        raise StoreError(
            f"{root} is being written by {holder}. Wait for it to end. "
            f"If no such process is running on any machine, delete {root / LOCK}."
        ) from None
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


def _recorded_holder(root: Path) -> str | None:
    """Return the note of the process that holds the store, if there is one."""
    try:
        return patiently(lambda: (root / _HOLDER).read_text(encoding="utf-8", errors="replace"))
    except OSError:
        return None


def _in_grace(manifest: Manifest) -> dict[str, int]:
    return {path: at for path, at in manifest.retired.items() if time.time() - at < GRACE_SECONDS}


def _sweep(root: Path) -> None:
    """Delete whatever the manifest neither names nor keeps in grace."""
    # Read from disk: a commit that raised may have been published all the same.
    manifest = read_manifest(root)
    needed = {part.path for part in manifest.parts()} | _in_grace(manifest).keys()
    shutil.rmtree(root / SCRATCH, ignore_errors=True)
    for draft in root.glob(_MANIFEST_DRAFTS):
        _delete(draft)
    for folder in PART_FOLDERS:
        for path in (root / folder).glob("*"):
            name = f"{folder}/{path.name}"
            if name not in needed and re.match(PART_PATH, name):
                _delete(path)
    sweep_cache(root, manifest)


def _delete(part: Path) -> None:
    """Delete a part if it can be. Windows keeps an open file, which the next sweep then gets."""
    if part.is_dir() and not part.is_symlink():
        shutil.rmtree(part, ignore_errors=True)
    else:
        with suppress(OSError):
            part.unlink()
