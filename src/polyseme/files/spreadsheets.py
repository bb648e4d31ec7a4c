"""CSV that a spreadsheet opens as text, and never as formulas."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

# Apostrophes at the start count too, so that guarding can always be undone. -44 is only a year.
_FORMULA = re.compile(r"(?!-\d+$)'*(\s*[=+\-@]|[\t\r])")


def guarded(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    """Undo `guarded`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def write_csv(
    path: Path, header: Iterable[str], rows: Iterable[Iterable[object]], delimiter: str = ","
) -> None:
    """Write rows whose text is guarded."""
    # Excel needs the byte order mark to read UTF-8.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(header)
        for row in rows:
            writer.writerow(guarded(cell) if isinstance(cell, str) else cell for cell in row)
