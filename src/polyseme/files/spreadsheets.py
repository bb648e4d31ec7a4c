"""CSV that a spreadsheet opens as text, and never as formulas."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path

_FORMULA = re.compile(r"(?!-\d+$)'*(\s*[=+\-@]|[\t\r])")


def guarded(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def write_csv(
    path: Path, header: Iterable[str], rows: Iterable[Iterable[object]], delimiter: str = ","
) -> None:
    # Excel needs the byte order mark to read UTF-8.
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(header)
        writer.writerows([guarded(c) if isinstance(c, str) else c for c in row] for row in rows)
