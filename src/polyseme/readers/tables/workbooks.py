"""Excel workbooks, as rows of text."""

import datetime
import io
import logging
import warnings
import zipfile
from bisect import bisect_left
from itertools import chain, islice
from pathlib import Path
from typing import Any

from polyseme.errors import InputError, PolysemeError, listing
from polyseme.readers.decoding import readable
from polyseme.readers.records import BYTES_PER_CELL, check_unpacked
from polyseme.readers.tables.columns import MOST_LINES_TO_HEADER, Header, NumberedCells

log = logging.getLogger(__name__)

_Sheet = list[list[str]]

_MOST_ROWS = 1 << 20  # Excel's own limit


def cells_from_header(path: Path, header: Header) -> NumberedCells:
    """Yield the cells of the header and of each row below it, in the first sheet that has it."""
    sheets = _read_sheets(path)
    places = {name: header.find(rows[:MOST_LINES_TO_HEADER]) for name, rows in sheets.items()}
    header_indices = {name: place.row for name, place in places.items() if place}
    if not header_indices:
        filled_rows = filter(any, chain.from_iterable(sheets.values()))
        first_row: list[str] = next(filled_rows, [])
        raise header.lacking(path, f"It starts: {listing(first_row)[:80]}")

    name, *others = header_indices
    if others:
        log.warning("Of the sheets of %s, only %s is read, not %s.", path, name, listing(others))
    yield from islice(enumerate(sheets[name], 1), header_indices[name], None)


def read_first_sheet(path: Path) -> _Sheet:
    """Return the rows of the first visible sheet, without the empty cells at their ends."""
    rows = next(iter(_read_sheets(path).values()), [])
    for row in rows:
        while row and not row[-1]:
            row.pop()
    return rows


def _read_sheets(path: Path) -> dict[str, _Sheet]:
    """Return the rows of each visible sheet. A formula gives the value that was saved with it."""
    import openpyxl  # which parses through defusedxml

    with readable(path):
        content = io.BytesIO(path.read_bytes())
    try:
        with zipfile.ZipFile(content) as archive:
            check_unpacked(path, sum(entry.file_size for entry in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            book = openpyxl.load_workbook(content, read_only=True, data_only=True)
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            return {sheet.title: _rows(path, sheet) for sheet in visible}
    except PolysemeError:
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl raise many kinds
        cause = str(error.__cause__ or error).partition("\n")[0][:200]
        raise InputError(f"Can't read {path} as xlsx ({cause}). Save it again.") from error


def _rows(path: Path, sheet: Any) -> _Sheet:
    """Return a sheet without its empty columns: one stray cell can make rows 16,384 cells wide."""
    sheet.reset_dimensions()  # some programs state too few
    filled_rows: list[dict[int, str]] = []
    widths = []
    size = 0
    for values in islice(sheet.values, _MOST_ROWS + 1):
        columns = (column for column, value in enumerate(values) if value is not None)
        count = len(values) - values.count(None)  # to stop looking after the last value
        cells = {column: _text(values[column]) for column in islice(columns, count)}
        filled_rows.append(cells)
        widths.append(len(values))
        size += sum(map(len, cells.values()))  # a shared string counts for each cell
        check_unpacked(path, size)
    if len(filled_rows) > _MOST_ROWS:
        raise ValueError(f"a sheet has over {_MOST_ROWS:,} rows")

    filled_columns = sorted(set(chain.from_iterable(filled_rows)))
    widths = [bisect_left(filled_columns, width) for width in widths]
    check_unpacked(path, size + sum(widths) * BYTES_PER_CELL)
    return [
        [cells.get(column, "") for column in filled_columns[:width]]
        for cells, width in zip(filled_rows, widths, strict=True)
    ]


def _text(value: Any) -> str:
    from openpyxl.utils.escape import unescape

    if isinstance(value, datetime.datetime):
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    return str(unescape(str(value)))
