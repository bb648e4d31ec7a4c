"""Excel workbooks, as rows of text."""

import datetime
import io
import warnings
import zipfile
from bisect import bisect_left
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from polyseme.errors import InputError, PolysemeError
from polyseme.readers.limits import BYTES_PER_CELL, check_unpacked

_MOST_ROWS = 1 << 20  # Excel's own limit


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """The rows of each visible sheet. A formula gives the value that was saved with it."""
    import openpyxl  # which parses through defusedxml

    content = io.BytesIO(path.read_bytes())
    try:
        with zipfile.ZipFile(content) as archive:
            check_unpacked(path, sum(entry.file_size for entry in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            book = openpyxl.load_workbook(content, read_only=True, data_only=True)
            visible = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
            return {sheet.title: _rows(path, sheet) for sheet in visible}
    except PolysemeError:
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl raise many kinds
        cause = str(error.__cause__ or error).partition("\n")[0][:200]
        raise InputError(f"Can't read {path} as xlsx ({cause}). Save it again.") from error


def _rows(path: Path, sheet: Any) -> list[list[str]]:
    """Leave out the empty columns: one stray cell can make each row 16,384 cells wide."""
    sheet.reset_dimensions()  # some programs state too few
    filled_cells: list[dict[int, str]] = []
    widths = []
    size = 0
    for values in islice(sheet.values, _MOST_ROWS + 1):
        filled_cells.append(_filled(values))
        widths.append(len(values))
        size += sum(map(len, filled_cells[-1].values()))  # a shared string counts for each cell
        check_unpacked(path, size)
    if len(widths) > _MOST_ROWS:
        raise ValueError(f"a sheet has over {_MOST_ROWS:,} rows")
    columns = sorted({column for cells in filled_cells for column in cells})
    widths = [bisect_left(columns, width) for width in widths]
    check_unpacked(path, size + sum(widths) * BYTES_PER_CELL)
    return [
        [cells.get(column, "") for column in columns[:width]]
        for cells, width in zip(filled_cells, widths, strict=True)
    ]


def _filled(values: Sequence[Any]) -> dict[int, str]:
    """Map the columns that have a value to its text, and stop looking after the last."""
    columns = (column for column, value in enumerate(values) if value is not None)
    count = len(values) - values.count(None)
    return {column: _text(values[column]) for column in islice(columns, count)}


def _text(value: Any) -> str:
    from openpyxl.utils.escape import unescape

    if isinstance(value, datetime.datetime):
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(unescape(str(value)))
