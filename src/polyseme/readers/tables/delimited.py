"""Text whose cells are separated by commas, semicolons or tabs, or as R writes it."""

import csv
import logging
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from operator import methodcaller
from pathlib import Path
from typing import IO, Self

from polyseme.errors import InputError
from polyseme.readers.decoding import open_text
from polyseme.readers.records import MOST_CHARACTERS, TOO_LONG, Skip, bounded_lines
from polyseme.readers.tables.columns import MOST_LINES_TO_HEADER, Header, NumberedCells

log = logging.getLogger(__name__)

_ROWS_TO_JUDGE_BY = 100
_SPACED_HEADER = re.compile(r'"[^"]*"( "[^"]*")+\s*')  # quoted names with a space between them

DELIMITERS = ",\t;"
_MOST_LINES_READ_AGAIN = 1_000_000


def cells_from_header(path: Path, header: Header, encoding: str | None) -> NumberedCells:
    """Yield the cells of the header and of each row below it, with the line that each starts on."""
    csv.field_size_limit(max(MOST_CHARACTERS, csv.field_size_limit()))
    with open_text(path, encoding, newline="") as file:
        first_lines = [line or "" for line in islice(bounded_lines(file), MOST_LINES_TO_HEADER)]
        lines_above, delimiter = _find_header(path, header, first_lines)
        header_line = first_lines[lines_above]

        may_be_bare = delimiter == "\t" and '"' not in header_line
        is_quoted = not may_be_bare or _tabs_are_quoted(_Lines(file, lines_above), header_line)
        is_escaped = header_line.startswith('"') and _has_escaped_quotes(file, delimiter)
        lines = _Lines(file, lines_above)
        gaps = header_line.count(f"{delimiter} ")
        is_padded = 0 < gaps == header_line.count(delimiter) and not header_line.startswith(" ")
        rows = csv.reader(
            # R escapes quotation marks, and leaves other backslashes alone.
            map(methodcaller("replace", '\\"', '""'), lines) if is_escaped else lines,
            strict=True,
            delimiter=delimiter,
            quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
            # Only where the header shows the habit: elsewhere the offsets count that space.
            skipinitialspace=is_padded,
        )
        numbered = _past_broken_rows(path, rows, lines, lines_above + 1)
        yield from _with_row_names(path, numbered, is_quoted=header_line.startswith('"'))


def split_line(line: str, delimiters: str, *, bare_tabs: bool) -> list[str]:
    """Split a line that stands alone at the first of `delimiters` that it holds."""
    line = line.rstrip("\t\n")
    present = [delimiter for delimiter in delimiters if delimiter in line.strip()]
    delimiter = present[0] if present else delimiters[0]
    if delimiter == "\t" and bare_tabs:
        cells = line.split("\t")
        are_all_quoted = all(len(cell) > 1 and cell[0] == cell[-1] == '"' for cell in cells)
        return [cell[1:-1].replace('""', '"') for cell in cells] if are_all_quoted else cells
    try:
        return next(csv.reader([line], delimiter=delimiter, strict=True, skipinitialspace=True))
    except csv.Error:  # so its quotation marks are text
        return line.split(delimiter)


def _find_header(path: Path, header: Header, lines: Sequence[str]) -> tuple[int, str]:
    """Return the index of the line, and the delimiter, that fit the header best."""
    delimiters = " " if lines and _SPACED_HEADER.fullmatch(lines[0]) else DELIMITERS
    found = {own: header.find([_cells_of(line, own) for line in lines]) for own in delimiters}
    places = {delimiter: place for delimiter, place in found.items() if place}
    if not places:
        raise header.lacking(path, f"It starts {''.join(lines[:1]).strip()[:80]!r}")
    best = max(places, key=lambda delimiter: (places[delimiter].fit, -places[delimiter].row))
    return places[best].row, best


def _cells_of(line: str, delimiter: str) -> list[str]:
    """Split a line that may be the header. Spaces are kept unless a quotation mark follows."""
    has_padded_quotes = f"{delimiter} " in line and '"' in line
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=has_padded_quotes), [])


class _Lines:
    """A file's lines, with those of the current row kept so that they can be read again.

    Attributes:
        taken: The lines of the current row so far, with None for one that is too long.
    """

    def __init__(self, file: IO[str], lines_above: int) -> None:
        file.seek(0)
        self._unread = islice(bounded_lines(file), lines_above, None)
        self._put_back = deque[str | None]()
        self._row_size = 0
        self.taken: list[str | None] = []

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        line = self._put_back.popleft() if self._put_back else next(self._unread)
        self.taken.append(line)
        self._row_size += len(line or "")
        if line is None or self._row_size > MOST_CHARACTERS:
            raise csv.Error(TOO_LONG)
        return line[:-1] + "\n" if line.endswith("\r") else line

    def end_row(self, length: int | None = None) -> int:
        """End the row after `length` of the lines taken, or after all, and return its length."""
        length = length or len(self.taken)
        self._put_back.extendleft(reversed(self.taken[length:]))
        self.taken = []
        self._row_size = 0
        return length


def _past_broken_rows(
    path: Path, rows: Iterator[list[str]], lines: _Lines, line: int
) -> NumberedCells:
    """Yield the rows. A stray quotation mark costs its own line, and not those it would swallow."""
    lines_read_again = 0
    while True:
        try:
            yield line, next(rows)
            line += lines.end_row()
        except StopIteration:
            return
        except csv.Error as error:
            lines_read_again += len(lines.taken) - 1
            if lines_read_again > _MOST_LINES_READ_AGAIN:
                message = f"{path}, line {line}: many quotation marks never close."
                raise InputError(message) from error
            is_too_long = lines.taken[0] is None
            yield Skip(TOO_LONG if is_too_long else "the row's quotation marks don't pair up", line)
            line += lines.end_row(1)


def _tabs_are_quoted(lines: _Lines, header_line: str) -> bool:
    """Say whether all quotation marks pair up, and some cell needs them.

    Spreadsheets quote tab-separated cells. Most corpora don't, yet start cells with a quote.
    """
    needs_quotes = False
    try:
        for row in csv.reader(lines, strict=True, delimiter="\t"):
            taken = "".join(filter(None, lines.taken))
            hidden_tabs = taken.count("\t") + 1 - max(len(row), 1)
            if len(lines.taken) > 1 and hidden_tabs >= header_line.count("\t"):
                return False  # two stray marks have swallowed a row
            has_doubled = '""' in taken and taken.count('"') > "".join(row).count('"')
            needs_quotes |= len(lines.taken) > 1 or hidden_tabs > 0 or has_doubled
            lines.end_row()
    except csv.Error:
        return False
    return needs_quotes


def _has_escaped_quotes(file: IO[str], delimiter: str) -> bool:
    """Say whether a backslash stands before a quotation mark where only an escape can."""
    file.seek(0)
    escape = re.compile(rf'\\"[^"{delimiter}\r\n]|\\""(?:{delimiter}|\r?$)')
    doubled = re.compile(rf'[^\\"{delimiter}]""[^"]|\\""[^"{delimiter}\r\n]')
    has_escape = False
    for line in filter(None, bounded_lines(file)):
        if '""' in line and doubled.search(line):
            return False
        has_escape |= "\\" in line and escape.search(line) is not None
    return has_escape


def _with_row_names(path: Path, rows: NumberedCells, *, is_quoted: bool) -> NumberedCells:
    """Give the header an empty first cell if the rows start with a name, as R writes them."""
    first_rows = list(islice(rows, _ROWS_TO_JUDGE_BY))
    header = first_rows[0]
    below = [row[1] for row in first_rows[1:] if not isinstance(row, Skip) and any(row[1])]
    if not isinstance(header, Skip) and _have_row_names(below, len(header[1]), is_quoted):
        first_rows[0] = (header[0], ["", *header[1]])
        if not is_quoted:
            message = "The rows of %s have a cell more than its header. The first is their name."
            log.warning(message, path)
    return chain(first_rows, rows)


def _have_row_names(rows: Sequence[Sequence[str]], width: int, is_quoted: bool) -> bool:
    """Say whether each row has a cell too many, and not for a delimiter in or after its text."""
    if not rows or any(len(row) != width + 1 for row in rows):
        return False
    if len({row[0] for row in rows}) < len(rows) or not any(row[-1].strip() for row in rows):
        return False
    if any(cell.startswith(" ") for row in rows for cell in row) and not is_quoted:
        return False
    return is_quoted or (len(rows) > 1 and not any(" " in row[0] for row in rows))
