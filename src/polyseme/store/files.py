"""Durable writes, and the parts that a store is made of."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec

from polyseme.errors import InputError, StoreError

PART_FOLDERS = ("tables", "vectors", "transforms")
PART_PATH = rf"^({'|'.join(PART_FOLDERS)})/[0-9a-f]{{16}}(\.[a-z]+)+$"
PartPath = Annotated[str, msgspec.Meta(pattern=PART_PATH)]


@dataclass(frozen=True)
class Part:
    """A file or a Zarr array that is written once and never changed."""

    path: PartPath
    bytes: int
    sha256: str


def new_part_path(root: Path, folder: str, suffix: str) -> Path:
    """A name unique to this attempt, so that a retried task never meets its own leftovers."""
    (root / folder).mkdir(exist_ok=True)
    return root / folder / f"{uuid.uuid4().hex[-16:]}.{suffix}"


def seal(path: Path) -> Part:
    """Flush a finished part to disk and describe it."""
    digest, size = hashlib.sha256(), 0
    for entry in [*sorted(path.rglob("*"), key=Path.as_posix), path]:
        sync(entry)
        if entry.is_file():
            with entry.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
            size += entry.stat().st_size
    sync(path.parent)
    return Part(f"{path.parent.name}/{path.name}", size, digest.hexdigest())


def sync(path: Path) -> None:
    if os.name == "nt" and path.is_dir():
        return  # Windows can't open a folder
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write. It takes the place of `path` whole, or not at all."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[-8:]}.draft")
    try:
        yield draft
        sync(draft)
        draft.replace(path)
        sync(path.parent)
    finally:
        draft.unlink(missing_ok=True)


def user_folder(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Can't make the folder {folder}: {error.strerror}.") from error
    return folder


@contextmanager
def user_file(path: Path) -> Iterator[Path]:
    """`replacing`, for an output that the user has named."""
    if not path.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it first.")
    try:
        with replacing(path) as draft:
            yield draft
    except OSError as error:
        raise InputError(f"Can't write {path}: {error.strerror or error}.") from error


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report any failure to read a part as damage: its readers raise many kinds of error."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        raise StoreError(
            f"The store's part {path} is missing or damaged ({error}). "
            "Restore it from a copy, or index into a new store."
        ) from error
