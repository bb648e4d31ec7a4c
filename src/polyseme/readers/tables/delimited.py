"""Tables with commas, semicolons or tabs, and workbooks."""

import csv
import logging
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.readers.decoding import format_suffix, open_text, readable
from polyseme.readers.fields import COLUMNS
from polyseme.readers.limits import MOST_CHARACTERS, TOO_LONG, bounded_lines
from polyseme.readers.records import NotACorpusError, Skip
from polyseme.readers.tables.workbooks import read_sheets

log = logging.getLogger(__name__)

NumberedRows = Iterator[tuple[int, dict[str, Any]] | Skip]
_NumberedCells = Iterator[tuple[int, list[str]] | Skip]

_LINES_ABOVE_HEADER, _MOST_LINES_READ_AGAIN = 20, 1_000_000
_TARGET_COLUMNS = {"start", "end", "spans", "word"}


@dataclass(frozen=True)
class Header:
    """The columns that a table must have, and those that go by other names."""

    required: Sequence[str]
    renamed: Sequence[tuple[str, str]] = ()  # our name and the file's

    def names(self, cells: Iterable[str]) -> list[str]:
        ours = {own: "" for own, _ in self.renamed} | {_tidy(b): a for a, b in self.renamed}
        return [ours.get(name, name) for name in map(_tidy, cells)]

    def fit(self, cells: Iterable[str]) -> int:
        """0 unless `cells` can be the header. A title may fit too, but less well."""
        names, needed = set(self.names(cells)), {*self.required, *dict(self.renamed)}
        return len(names & {*needed, *COLUMNS}) if needed <= names else 0

    def lacking(self, path: Path, found: str) -> NotACorpusError:
        wanted = {name: name for name in self.required} | dict(self.renamed)
        hint = " Give other names as in --column text=sentence." * ("text" in self.required)
        return NotACorpusError(
            f"{path} needs the columns: {listing(wanted.values())}. {found}.{hint}"
        )


def read_delimited(path: Path, header: Header, *, bare_tabs: bool = False) -> NumberedRows:
    """The rows under the header, with their line numbers.

    With `bare_tabs`, quotation marks in a tab-separated file are text unless the header has them.
    """
    is_workbook = format_suffix(path) == ".xlsx"
    rows = _workbook_cells(path, header) if is_workbook else _text_cells(path, header, bare_tabs)
    if isinstance(first := next(rows), Skip):
        raise InputError(f"{path}, line {first.line}: {first.reason}.")
    names = header.names(first[1])
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(f"{path} has two columns called {twice[0]!r}. Rename one.")
    titles = [*map(_tidy, first[1])]
    for row in rows:
        if isinstance(row, Skip):
            yield row
            continue
        line, cells = row
        if not any(map(str.strip, cells)) or [*map(_tidy, cells)] == titles:
            continue
        if any(map(str.strip, cells[len(names) :])):
            yield Skip("the row has more cells than the header", line)
        elif not is_workbook and _TARGET_COLUMNS.intersection(names[len(cells) :]):
            yield Skip("the row has fewer cells than the header", line)
        else:
            yield line, dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))


def _tidy(cell: str) -> str:
    return cell.strip().strip("\ufeff").lower()


def _workbook_cells(path: Path, header: Header) -> _NumberedCells:
    with readable(path):
        sheets = read_sheets(path)
    fits = {name: [*map(header.fit, rows[:_LINES_ABOVE_HEADER])] for name, rows in sheets.items()}
    if not (names := [name for name, own in fits.items() if any(own)]):
        first = next((row for rows in sheets.values() for row in rows if any(row)), [])
        raise header.lacking(path, f"It starts: {listing(first)[:80]}")
    if names[1:]:
        log.warning(
            "Of the sheets of %s, only %s is read, not %s.", path, names[0], listing(names[1:])
        )
    above = fits[names[0]].index(max(fits[names[0]]))
    return islice(enumerate(sheets[names[0]], 1), above, None)


def _text_cells(path: Path, header: Header, bare_tabs: bool) -> _NumberedCells:
    csv.field_size_limit(max(MOST_CHARACTERS, csv.field_size_limit()))
    with open_text(path, newline="", lenient=True) as file:
        lines = [line or "" for line in islice(bounded_lines(file), _LINES_ABOVE_HEADER)]
        fits = {
            (above, mark): header.fit(
                next(csv.reader([line], delimiter=mark, skipinitialspace=True), [])
            )
            for above, line in enumerate(lines)
            for mark in ",\t;"
        }
        if not any(fits.values()):
            raise header.lacking(path, f"It starts {''.join(lines[:1]).strip()[:80]!r}")
        above, mark = max(fits, key=fits.__getitem__)
        titles = lines[above]
        bare = mark == "\t" and '"' not in titles
        bare = bare and (bare_tabs or not _tabs_are_quoted(_Lines(file, above)))
        lines_below = _Lines(file, above)
        rows = csv.reader(
            lines_below,
            strict=True,
            delimiter=mark,
            quoting=csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL,
            # Only where the header shows the habit: elsewhere the offsets count that space.
            skipinitialspace=0 < titles.count(f"{mark} ") == titles.count(mark)
            and titles[0] != " ",
        )
        yield from _past_broken_rows(path, rows, lines_below, above + 1)


class _Lines:
    """A file's lines, with those of the current row kept so that they can be read again."""

    def __init__(self, file: IO[str], above: int) -> None:
        file.seek(0)
        self._fresh, self._again = islice(bounded_lines(file), above, None), deque[str | None]()
        self.taken, self._size = list[str | None](), 0

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        self.taken.append(line := self._again.popleft() if self._again else next(self._fresh))
        self._size += len(line or "")
        if line is None or self._size > MOST_CHARACTERS:
            raise csv.Error(TOO_LONG)
        return line[:-1] + "\n" if line.endswith("\r") else line

    def end_row(self, length: int | None = None) -> int:
        """Keep only `length` of the lines taken, and return how many that is."""
        length = length or len(self.taken)
        self._again.extendleft(reversed(self.taken[length:]))
        self.taken, self._size = [], 0
        return length


def _past_broken_rows(
    path: Path, rows: Iterator[list[str]], lines: _Lines, line: int
) -> _NumberedCells:
    """A stray quotation mark costs its own line, and not those that it would swallow."""
    read_again = 0
    while True:
        try:
            yield line, next(rows)
            line += lines.end_row()
        except StopIteration:
            return
        except csv.Error as error:
            read_again += len(lines.taken) - 1
            if read_again > _MOST_LINES_READ_AGAIN:
                raise InputError(
                    f"{path}, line {line}: many quotation marks never close."
                ) from error
            is_long = lines.taken[0] is None
            yield Skip(TOO_LONG if is_long else "the row's quotation marks don't pair up", line)
            line += lines.end_row(1)


def _tabs_are_quoted(lines: _Lines) -> bool:
    """Spreadsheets quote tab-separated cells. Most corpora don't, yet start cells with a quote."""
    needs_quotes = False
    try:
        for row in csv.reader(lines, strict=True, delimiter="\t"):
            needs_quotes |= any("\n" in cell or "\t" in cell for cell in row)
            needs_quotes |= any('""' in (line or "") for line in lines.taken)
            lines.end_row()
    except csv.Error:
        return False
    return needs_quotes
