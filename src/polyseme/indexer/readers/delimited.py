"""Tables with commas, semicolons or tabs."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any

from polyseme.errors import InputError, listing
from polyseme.indexer.readers.decoding import open_text
from polyseme.indexer.records import NotACorpusError, Skip

NumberedRows = Iterator[tuple[int, dict[str, Any]] | Skip]

_LINES_ABOVE_HEADER = 20
_LONGEST_CELL = 1 << 30


def column_name(header: str) -> str:
    return header.strip().lower()


def read_delimited(path: Path, required: Sequence[str], *, bare_tabs: bool = False) -> NumberedRows:
    """Rows under the first line that names the `required` columns, with their line numbers.

    With `bare_tabs`, quotation marks in a tab-separated file are text unless the header has them.
    """
    csv.field_size_limit(_LONGEST_CELL)
    with open_text(path, newline="") as file:
        above, delimiter, header, names = _find_header(path, file, required)
        bare = delimiter == "\t" and '"' not in header
        bare = bare and (bare_tabs or not _tabs_are_quoted(file, above))
        rows = _reader(
            file,
            above,
            delimiter=delimiter,
            quoting=csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL,
            # Only where the header shows the habit: elsewhere the offsets count that space.
            skipinitialspace=header.count(f"{delimiter} ") == len(names) - 1 and header[0] != " ",
        )
        line = above + 1
        try:
            for number, cells in enumerate(rows):
                if number and any(cell.strip() for cell in cells[len(names) :]):
                    yield Skip("the row has more cells than the header", line)
                elif number and any(cell.strip() for cell in cells):
                    yield line, dict(zip(names, cells, strict=False))
                line = above + rows.line_num + 1
        except csv.Error as error:
            raise InputError(f"{path}, line {line}: {error}. Check its quotation marks.") from error


def _reader(file: IO[str], above: int, **dialect: Any) -> Any:
    file.seek(0)
    return csv.reader(islice(file, above, None), strict=True, **dialect)


def _find_header(
    path: Path, file: IO[str], required: Sequence[str]
) -> tuple[int, str, str, list[str]]:
    """The number of lines above the header, its delimiter, its text and its column names."""
    lines = list(islice(file, _LINES_ABOVE_HEADER))
    for above, line in enumerate(lines):
        for delimiter in ",\t;":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [column_name(cell) for cell in cells]
            if not set(required) <= set(names):
                continue
            if twice := [name for name, count in Counter(names).items() if name and count > 1]:
                raise InputError(f"{path} has two columns called {twice[0]!r}. Rename one.")
            return above, delimiter, line, names
    first = lines[0].strip()[:80] if lines else ""
    raise NotACorpusError(
        f"{path} needs a header with the columns: {listing(required)}. It starts {first!r}."
    )


def _tabs_are_quoted(file: IO[str], above: int) -> bool:
    """Spreadsheets quote tab-separated cells. Most corpora don't, yet start cells with a quote."""
    try:
        rows = _reader(file, above, delimiter="\t")
        has_breaks = sum(any("\n" in cell or "\t" in cell for cell in row) for row in rows)
    except csv.Error:
        return False
    file.seek(0)
    return bool(has_breaks) or any('""' in line for line in file)
