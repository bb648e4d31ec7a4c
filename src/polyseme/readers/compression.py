"""Compressed files, which are unpacked as they are read."""

import lzma
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_COMPRESSION_OF_SUFFIX = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zstd"}
UNPACKING_ERRORS = (zlib.error, lzma.LZMAError, zstd.ZstdError)


def is_compressed(path: Path) -> bool:
    """Say whether a file's name marks it as compressed."""
    return path.suffix.lower() in _COMPRESSION_OF_SUFFIX


def unpacked_name(path: Path) -> Path:
    """Return the path that a file would have if it were not compressed."""
    return path.with_suffix("") if is_compressed(path) else path


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file, and unpack it on the way if it is compressed."""
    from fsspec.compression import compr

    unpacking = compr[_COMPRESSION_OF_SUFFIX.get(path.suffix.lower())]
    with path.open("rb") as packed, unpacking(packed, mode="rb") as file:
        yield file
