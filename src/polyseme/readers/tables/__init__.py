"""The one reader of tables, for usages, targets, labels and gold.

`read_rows` reads a table by its header: delimited text, JSON Lines, a workbook or Parquet.
`read_cells` reads delimited text or a workbook that may have no header.

It is our own because `pandas.read_csv` loses rows without a word. There a title becomes the header,
a file of one column is split at a letter, a stray quotation mark swallows the rows after it, and no
row keeps the line number that a message needs.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from operator import eq
from pathlib import Path
from typing import Any

from polyseme.errors import InputError, listing
from polyseme.readers.decoding import first_bytes, format_suffix, open_text, read_all_lines
from polyseme.readers.records import TOO_LONG, NotACorpusError, Skip, bounded_lines
from polyseme.readers.tables import delimited, parquet, workbooks
from polyseme.readers.tables.columns import ROW_NAMES, Header, NumberedCells, Row, Rows, column_name

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
JSON_OBJECT = re.compile(rb'[\s\0\xef\xbb\xbf\xfe\xff]*+\{[ \0]*"[^"]*"[ \0]*:')  # in any Unicode
DELIMITED_SUFFIXES = (".csv", ".tsv")
SPREADSHEET_SUFFIXES = (*DELIMITED_SUFFIXES, ".xlsx")
TABLE_SUFFIXES = (*SPREADSHEET_SUFFIXES, *_JSON_SUFFIXES, ".parquet")

# A row that ends before one of these would be read as another usage than was meant.
_TARGET_COLUMNS = {"start", "end", "spans", "word"}


def read_rows(path: Path, header: Header, encoding: str | None = None) -> Rows:
    """Yield the rows under the header, and a skip for each broken one.

    A file with no suffix of a table is taken for delimited text. A bad byte is left in its cell,
    since it does no harm in a column that is not read.
    """
    suffix = format_suffix(path)
    if suffix == ".parquet":
        return parquet.read_rows(path, header)
    if suffix in _JSON_SUFFIXES or JSON_OBJECT.match(first_bytes(path)):
        return _json_rows(path, header, encoding)
    if suffix == ".xlsx":
        cells = workbooks.cells_from_header(path, header)
        return _named(path, header, cells, omits_empty_cells=True)
    cells = delimited.cells_from_header(path, header, encoding)
    return _named(path, header, cells, omits_empty_cells=False)


def read_all_rows(path: Path, header: Header, consequence: str = "") -> Iterator[Row]:
    """Yield the rows of a table that may lose none. `consequence` ends the error for a bad one."""
    for row in read_rows(path, header):
        if isinstance(row, Skip):
            raise InputError(f"{path}, line {row.line}: {row.reason}. {consequence}".rstrip())
        yield row


def read_cells(
    path: Path, delimiters: str, *, bare_tabs: bool = False, encoding: str | None = None
) -> list[list[str]]:
    """Return the cells of each line of a small table, looking for no header.

    Each line is split at the first of `delimiters` that it holds. Of a workbook, the first sheet
    is read. A bad byte is an error.

    With `bare_tabs`, quotation marks between tabs are text unless they are around every cell.
    """
    split = partial(delimited.split_line, delimiters=delimiters, bare_tabs=bare_tabs)
    if format_suffix(path) != ".xlsx":
        return [split(line) for line in read_all_lines(path, encoding)]
    rows = workbooks.read_first_sheet(path)
    # A spreadsheet that expects another delimiter puts each line into one cell.
    return [split(row[0]) if len(row) == 1 else row for row in rows]


def names_in(cells: Iterable[str]) -> list[str]:
    """Return the names that a line from `read_cells` gives as a header, whatever its delimiter."""
    parts = re.split(f"[{delimited.DELIMITERS}]", "\t".join(cells))
    return [column_name(part.strip().strip('"')) for part in parts]


def _named(path: Path, header: Header, rows: NumberedCells, *, omits_empty_cells: bool) -> Rows:
    """Name the cells of each row by the first row, leaving out blank rows and repeated headers."""
    first = next(rows)
    if isinstance(first, Skip):
        raise InputError(f"{path}, line {first.line}: {first.reason}.")
    _, header_cells = first
    names = header.names(header_cells)
    if not column_name(header_cells[0]):
        names[0] = ROW_NAMES
    for name, count in Counter(names).items():
        if name and count > 1:
            raise InputError(f"{path} has two columns called {name!r}. Rename one.")

    titles = list(map(column_name, header_cells))
    for row in rows:
        if isinstance(row, Skip):
            yield row
            continue
        line, cells = row
        is_header = len(cells) == len(titles) and all(map(eq, map(column_name, cells), titles))
        if is_header or not any(map(str.strip, cells)):
            continue
        if any(map(str.strip, cells[len(names) :])):
            yield Skip("the row has more cells than the header", line)
        elif not omits_empty_cells and _TARGET_COLUMNS.intersection(names[len(cells) :]):
            yield Skip("the row has fewer cells than the header", line)
        else:
            yield Row(line, dict.fromkeys(names, "") | dict(zip(names, cells, strict=False)))


def _json_rows(path: Path, header: Header, encoding: str | None) -> Rows:
    """Yield the object on each line. Only the file's end shows whether none has a needed column."""
    keys: dict[str, None] = {}  # a set that keeps its order
    with open_text(path, encoding) as file:
        for number, line in enumerate(bounded_lines(file), 1):
            if line is None:
                yield Skip(TOO_LONG, number)
                continue
            line = line.strip().lstrip("\ufeff")
            if not line:
                continue
            if number == 1 and (line in ("{", "[") or line.startswith(("[{", "[ "))):
                raise NotACorpusError(f"{path} is not JSON Lines. Write one object on each line.")
            fields = _parse_object(line, number)
            if isinstance(fields, Skip):
                yield fields
                continue
            keys |= dict.fromkeys(fields)
            yield Row(number, dict(zip(header.names(fields), fields.values(), strict=True)))
    if keys and not header.fit(keys):
        # Rows have been yielded, so it is too late to pass the file over as no corpus.
        raise InputError(str(header.lacking(path, f"It has: {listing(keys)}")))


def _parse_object(line: str, number: int) -> dict[str, Any] | Skip:
    try:
        value = json.loads(line)
    except RecursionError:
        return Skip("the line is nested too deeply", number)
    except ValueError:
        value = None
    return value if isinstance(value, dict) else Skip("the line is not a JSON object", number)
