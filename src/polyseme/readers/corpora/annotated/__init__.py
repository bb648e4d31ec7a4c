"""A tagger's output: vertical text with a token on each line, and running `word_TAG` text."""

from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path

from polyseme.readers.corpora.annotated.layouts import (
    Layout,
    has_token_on_each_line,
    is_table_of_tokens,
    is_vertical,
    tagged_layout,
    vertical_layout,
)
from polyseme.readers.corpora.annotated.structure import read_passages
from polyseme.readers.corpora.base import PREVIEW_BYTES, Format, Preview
from polyseme.readers.corpora.passages import passage_records
from polyseme.readers.lines import read_lines
from polyseme.readers.records import Dialect, Items, NotACorpusError, Skip
from polyseme.readers.tables import TABLE_SUFFIXES

_VERTICAL_SUFFIXES = (".vrt", ".vert", ".wlp")


def read_vertical(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield the sentences of a file with a token on each line."""
    return _read(path, name, dialect, vertical_layout)


def read_tagged(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield the sentences of a file whose words each have a tag attached, without the tags."""
    return _read(path, name, dialect, tagged_layout)


def _read(
    path: Path, name: str, dialect: Dialect, layout_of: Callable[[list[str]], Layout | None]
) -> Items:
    lines = read_lines(path, dialect.encoding)
    first_lines = _first_lines(lines)
    layout = layout_of([line for line in first_lines if isinstance(line, str)])
    if layout is None:
        raise NotACorpusError(f"{path} starts like tagged text, but its tags can't be read.")
    passages = read_passages(path, name, dialect, chain(first_lines, lines), layout)
    yield from passage_records(passages, dialect)


def _first_lines(lines: Iterator[str | Skip]) -> list[str | Skip]:
    """Take at least the lines that the format was recognised by."""
    first_lines = []
    size = 0
    for line in lines:
        first_lines.append(line)
        size += len(line) if isinstance(line, str) else 1
        if size > 4 * PREVIEW_BYTES:
            break
    return first_lines


def _is_vertical(file: Preview) -> bool:
    if file.suffix in _VERTICAL_SUFFIXES:
        return has_token_on_each_line(file.lines)
    if file.suffix == ".tsv":  # a table never starts with a tag
        return is_vertical(file.lines) if file.xml_root else is_table_of_tokens(file.lines)
    return file.suffix not in TABLE_SUFFIXES and is_vertical(file.lines)


def _is_tagged(file: Preview) -> bool:
    return file.suffix not in TABLE_SUFFIXES and tagged_layout(file.lines) is not None


VERTICAL_FORMAT = Format(name="vertical text", recognises=_is_vertical, read=read_vertical)
TAGGED_FORMAT = Format(name="tagged text", recognises=_is_tagged, read=read_tagged)
