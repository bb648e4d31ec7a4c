"""Excel workbooks, as rows of text."""

import datetime
import io
import warnings
import zipfile
from itertools import islice
from pathlib import Path
from typing import Any

from polyseme.errors import InputError, PolysemeError
from polyseme.indexer.readers.limits import check_unpacked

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
            return {s.title: _rows(s) for s in book.worksheets if s.sheet_state == "visible"}
    except PolysemeError:
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl raise many kinds
        cause = str(error.__cause__ or error).partition("\n")[0][:200]
        raise InputError(f"Can't read {path} as xlsx ({cause}). Save it again.") from error


def _rows(sheet: Any) -> list[list[str]]:
    sheet.reset_dimensions()  # some programs state too few
    rows = [[*map(_text, row)] for row in islice(sheet.values, _MOST_ROWS + 1)]
    if len(rows) > _MOST_ROWS:
        raise ValueError(f"a sheet has over {_MOST_ROWS:,} rows")
    return rows


def _text(value: Any) -> str:
    from openpyxl.utils.escape import unescape

    if isinstance(value, datetime.datetime):
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(unescape(str(value)))
