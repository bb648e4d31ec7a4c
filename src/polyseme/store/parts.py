"""The parts that a store is made of: how they are named, sealed, checked and read."""

import errno
import hashlib
import os
import re
import stat
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec

from polyseme.errors import StoreError
from polyseme.files import sync

PART_FOLDERS = ("tables", "vectors", "transforms")
PART_PATH = rf"^({'|'.join(PART_FOLDERS)})/[0-9a-f]{{16}}(\.[a-z]+)+$"
PartPath = Annotated[str, msgspec.Meta(pattern=PART_PATH)]

_WRITTEN_BY_ZARR = re.compile(r"zarr\.json|c|[0-9]+")
# Errors that say nothing about a file's content: no permission, too many open files, a lost mount.
_NOT_DAMAGE = (
    errno.EACCES,
    errno.EPERM,
    errno.EMFILE,
    errno.ENFILE,
    errno.ENOMEM,
    errno.ESTALE,
    errno.ENOTCONN,
    errno.ETIMEDOUT,
    errno.EHOSTDOWN,
)

DEFAULT_CORPUS = "main"


@dataclass(frozen=True)
class Part:
    """A file or a Zarr array that is written once and never changed."""

    path: PartPath
    bytes: int
    sha256: str
    header: int  # the CRC-32 of what no checksum inside it covers


def new_part_path(root: Path, folder: str, suffix: str) -> Path:
    """Return a name unique to this attempt, so that a retried task never meets its leftovers."""
    if not (root / folder).exists():
        (root / folder).mkdir(exist_ok=True)
        sync(root)
    return root / folder / f"{uuid.uuid4().hex[-16:]}.{suffix}"


def seal(path: Path) -> Part:
    """Flush a finished part to disk and describe it."""
    files = file_sizes(path)
    folders = [entry for entry in (*path.rglob("*"), path, path.parent) if entry.is_dir()]
    for entry in [*files, *folders]:
        sync(entry)
    return describe(path)


def describe(path: Path, sealed_bytes: int | None = None) -> Part:
    """Return the size and checksums of a part as it is now."""
    digest = hashlib.sha256()
    files = file_sizes(path, sealed_bytes)
    for entry in files:
        with entry.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    name = f"{path.parent.name}/{path.name}"
    return Part(name, sum(files.values()), digest.hexdigest(), _header_checksum(path))


def file_sizes(path: Path, sealed_bytes: int | None = None) -> dict[Path, int]:
    """Return the files of a part, in order. Whatever else has come to lie in an array is left out.

    On exFAT and SMB, macOS writes `._x` beside each `x`. Older stores sealed those along with the
    array, so they count where only they make up `sealed_bytes`.
    """
    files = _walk(path, with_companions=False)
    if sealed_bytes not in (None, sum(files.values())):
        with_companions = _walk(path, with_companions=True)
        if sum(with_companions.values()) == sealed_bytes:
            return with_companions
    return files


@contextmanager
def reading(root: Path, part: Part) -> Iterator[Path]:
    """Yield a part's path. Most failures to read it are damage: its readers raise many kinds."""
    path = root / part.path
    try:
        size = sum(file_sizes(path, part.bytes).values())
        if size != part.bytes or _header_checksum(path) != part.header:
            raise ValueError("it is not as it was written")
        yield path
    except MemoryError:
        raise
    except Exception as error:
        if is_out_of_reach(error):
            raise StoreError(f"Can't read the store's part {path} ({error}).") from error
        raise StoreError(
            f"The store's part {path} is missing or damaged ({error}). "
            "`polyseme verify` says how to recover."
        ) from error


def is_out_of_reach(error: Exception) -> bool:
    """Say whether a file that failed with this error may well be whole."""
    if isinstance(error, PermissionError):
        return True
    return isinstance(error, OSError) and error.errno in _NOT_DAMAGE


def _walk(path: Path, *, with_companions: bool) -> dict[Path, int]:
    status = path.lstat()
    if stat.S_ISREG(status.st_mode):
        return {path: status.st_size}
    if not stat.S_ISDIR(status.st_mode):
        # A link could lead out of the store, and a pipe would never end.
        raise ValueError(f"{path.name} is a link or a device")
    files: dict[Path, int] = {}
    for entry in sorted(path.iterdir()):
        name = entry.name.removeprefix("._") if with_companions else entry.name
        if _WRITTEN_BY_ZARR.fullmatch(name):
            files |= _walk(entry, with_companions=with_companions)
    return files


def _header_checksum(path: Path) -> int:
    """Return the CRC-32 of an array's metadata, a table's footer, or the whole of another file."""
    with (path / "zarr.json" if path.suffix == ".zarr" else path).open("rb") as file:
        if path.suffix == ".parquet":
            footer_end = file.seek(-8, os.SEEK_END)  # its length and "PAR1" follow it
            footer_bytes = int.from_bytes(file.read(4), "little")
            file.seek(max(0, footer_end - footer_bytes))
        return zlib.crc32(file.read())
