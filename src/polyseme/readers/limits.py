"""How large a record, how deep a structure and how compressed a file may be."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO

from polyseme.errors import InputError

MOST_CHARACTERS = 10_000_000
TOO_LONG = f"the record has over {MOST_CHARACTERS:,} characters"
MOST_XML_NESTING = 64
BYTES_PER_CELL = 8  # what even an empty cell counts for

_ALWAYS_UNPACKED = 256_000_000  # bytes, however small the file
_MOST_RATIO = 200
_MOST_RATIO_OF_SHARED_TEXT = 4000


def check_unpacked(path: Path, size: int, *, is_shared_text: bool = False) -> None:
    """Refuse a file that unpacks too far. Many usages may well share one long text."""
    most_ratio = _MOST_RATIO_OF_SHARED_TEXT if is_shared_text else _MOST_RATIO
    if size > _ALWAYS_UNPACKED and size > most_ratio * path.stat().st_size:
        raise InputError(
            f"{path} unpacks to over {_MOST_RATIO} times its size, and over "
            f"{_ALWAYS_UNPACKED // 10**6} MB. If that is right, split it into smaller files."
        )


def bounded_lines(file: IO[str]) -> Iterator[str | None]:
    """Yield a file's lines, with None for one that is too long, which is never whole in memory."""
    while line := file.readline(MOST_CHARACTERS + 1):
        if len(line) <= MOST_CHARACTERS:
            yield line
            continue
        while line and not line.endswith(("\n", "\r")):
            line = file.readline(MOST_CHARACTERS)
        yield None
