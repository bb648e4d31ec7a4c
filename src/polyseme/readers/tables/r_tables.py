"""The habits of R's `write.table`: row names without a header, spaces, and backslashes."""

import logging
import re
from collections.abc import Sequence
from itertools import chain, islice
from pathlib import Path
from typing import IO

from polyseme.readers.limits import bounded_lines
from polyseme.readers.records import Skip
from polyseme.readers.tables.header import NumberedCells

log = logging.getLogger(__name__)

_ROWS_TO_JUDGE_BY = 100
_SPACED_HEADER = re.compile(r'"[^"]*"( "[^"]*")+\s*')


def is_spaced_header(line: str) -> bool:
    """Say whether a line is quoted names with a space between them."""
    return _SPACED_HEADER.fullmatch(line) is not None


def has_escaped_quotes(file: IO[str], delimiter: str) -> bool:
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


def with_doubled_quotes(line: str) -> str:
    """Spell R's escaped quotation marks as CSV does. R leaves other backslashes alone."""
    return line.replace('\\"', '""')


def with_row_names(path: Path, rows: NumberedCells, *, is_quoted: bool) -> NumberedCells:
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
