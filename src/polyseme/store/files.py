"""Durable writes, and the parts that a store is made of."""

import hashlib
import os
import stat
import uuid
import zlib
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
    header: int  # the CRC-32 of what no checksum inside it covers


def new_part_path(root: Path, folder: str, suffix: str) -> Path:
    """A name unique to this attempt, so that a retried task never meets its own leftovers."""
    if not (root / folder).exists():
        (root / folder).mkdir(exist_ok=True)
        sync(root)
    return root / folder / f"{uuid.uuid4().hex[-16:]}.{suffix}"


def seal(path: Path) -> Part:
    """Flush a finished part to disk and describe it."""
    for entry in [*path.rglob("*"), path, path.parent]:
        sync(entry)
    return describe(path)


def describe(path: Path) -> Part:
    digest, files = hashlib.sha256(), _files_of(path)
    for entry in files:
        with entry.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    name = f"{path.parent.name}/{path.name}"
    return Part(name, sum(files.values()), digest.hexdigest(), _header_checksum(path))


def _files_of(path: Path) -> dict[Path, int]:
    """With their sizes. A link could lead out of the store, and a pipe would never end."""
    status = path.lstat()
    if stat.S_ISDIR(status.st_mode):
        return {k: v for entry in sorted(path.iterdir()) for k, v in _files_of(entry).items()}
    if not stat.S_ISREG(status.st_mode):
        raise ValueError(f"{path.name} is a link or a device")
    return {path: status.st_size}


def _header_checksum(path: Path) -> int:
    """Of an array's metadata, of a table's footer, or of the whole of any other file."""
    with (path / "zarr.json" if path.suffix == ".zarr" else path).open("rb") as file:
        if path.suffix == ".parquet":
            end = file.seek(-8, os.SEEK_END)
            file.seek(max(0, end - int.from_bytes(file.read(4), "little")))
        return zlib.crc32(file.read())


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
def reading(root: Path, part: Part) -> Iterator[Path]:
    """Yield a part's path. Any failure to read it is damage: its readers raise many kinds."""
    path = root / part.path
    try:
        if (sum(_files_of(path).values()), _header_checksum(path)) != (part.bytes, part.header):
            raise ValueError("it is not as it was written")
        yield path
    except MemoryError:
        raise
    except Exception as error:
        raise StoreError(
            f"The store's part {path} is missing or damaged ({error}). "
            "`polyseme verify` says how to recover."
        ) from error
