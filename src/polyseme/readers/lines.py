"""A file's lines as clean text, so that a reader need not look for bad bytes itself."""

from collections.abc import Iterator
from pathlib import Path

from polyseme.errors import InputError
from polyseme.readers.decoding import NOT_UNICODE, UNDECODED, open_text
from polyseme.readers.limits import TOO_LONG, bounded_lines
from polyseme.readers.records import Skip


def read_lines(
    path: Path, encoding: str | None = None, *, newline: str | None = None
) -> Iterator[str | Skip]:
    """Yield each line of a corpus, or a skip in place of one that is too long or has a bad byte."""
    with open_text(path, encoding, newline=newline) as file:
        for number, line in enumerate(bounded_lines(file), 1):
            if line is None:
                yield Skip(TOO_LONG, number)
            elif has_undecoded(line):
                yield Skip(NOT_UNICODE, number)
            else:
                yield line


def read_all_lines(path: Path, encoding: str | None = None) -> list[str]:
    """Return the lines of a file that may lose none, such as gold. A bad byte is an error."""
    with open_text(path, encoding) as file:
        lines = list(file)
    for number, line in enumerate(lines, 1):
        if has_undecoded(line):
            name = encoding or "UTF-8"
            raise InputError(f"{path}, line {number}: not valid {name}. Save it as UTF-8.")
    return lines


def has_undecoded(text: str) -> bool:
    """Say whether text holds a bad byte, or half of a surrogate pair, which JSON can spell."""
    return not text.isascii() and UNDECODED.search(text) is not None
