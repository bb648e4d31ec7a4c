"""The columns that a table must have, and the rows that come under them."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low
from typing import Any, NamedTuple

from polyseme.errors import listing, option
from polyseme.readers.records import NotACorpusError, Skip
from polyseme.readers.tables.fields import COLUMNS

MOST_LINES_TO_HEADER = 20  # titles and blank lines may come first
ROW_NAMES = "(row names)"  # our name for a first column that has none, as R and pandas write it
_LIKELY_NAMES = {"file", "filename", "document", "id", "date", "year"}


class Row(NamedTuple):
    """A table's row: the line that it starts on, and its values by our names for the columns."""

    line: int
    fields: dict[str, Any]


Rows = Iterator[Row | Skip]
NumberedCells = Iterator[tuple[int, list[str]] | Skip]


class Place(NamedTuple):
    """Which of a table's first rows is its header, and how sure that is."""

    fit: tuple[int, ...]
    row: int


@dataclass(frozen=True)
class Header:
    """The columns that a table must have, and those that go by other names.

    Attributes:
        required: Our names of the columns that must be there.
        renamed: Pairs of our name and the file's. These must be there too.
        optional: Our names of the renamed columns that need not be there.
        reads_others: Whether the values of columns that are not ours are wanted too.
    """

    required: Sequence[str]
    renamed: Sequence[tuple[str, str]] = ()
    optional: Collection[str] = ()
    reads_others: bool = False

    def names(self, cells: Iterable[str]) -> list[str]:
        """Return our name for each column. One that lost its name to another gains `_column`."""
        names = list(map(column_name, cells))
        renamed = {column_name(theirs): ours for ours, theirs in self.renamed}
        for theirs, ours in list(renamed.items()):
            if ours in self.optional and theirs not in names:
                del renamed[theirs]
        our_names = {ours: f"{ours}_column" for ours in renamed.values()} | renamed
        return [our_names.get(name, name) for name in names]

    def find(self, rows: Sequence[Sequence[str]]) -> Place | None:
        """Return the first of the rows that fit best, or None if none can be the header."""
        fits = [self.fit(row) for row in rows]
        return Place((max(fits),), fits.index(max(fits))) if any(fits) else None

    def fit(self, cells: Iterable[str]) -> int:
        """Count the known columns among `cells`, or return 0 if they can't be the header.

        A title may fit too, but less well.
        """
        names = set(self.names(cells))
        needed = set(self._needed())
        if not needed <= names:
            return 0
        return len(names & {*needed, *COLUMNS})

    def lacking(self, path: Path, found: str) -> NotACorpusError:
        """Return the error for a file without these columns. `found` says what it has."""
        message = f"{path} needs the columns: {listing(self._needed().values())}. {found}."
        if "text" in self.required:
            message += f" Give other names as in {option('columns', {'text': 'sentence'})}."
        return NotACorpusError(message)

    def _needed(self) -> dict[str, str]:
        """Return the file's name for each column that must be there, by our name."""
        renamed = {ours: theirs for ours, theirs in self.renamed if ours not in self.optional}
        return {name: name for name in self.required} | renamed


@dataclass(frozen=True)
class AnyHeader(Header):
    """The header of a table that needs no column in particular, known by its shape.

    Attributes:
        likely: Names that mark a row as the header, besides the usual ones.
    """

    required: Sequence[str] = ()
    reads_others: bool = True
    likely: Collection[str] = ()

    def fit(self, cells: Iterable[str]) -> int:
        """Count the cells that are filled."""
        return sum(map(bool, self.names(cells)))

    def find(self, rows: Sequence[Sequence[str]]) -> Place | None:
        """Return the row with most of the likely names, or else the first that is no title."""
        wide = {index: row for index, row in enumerate(rows) if self.fit(row) > 1}
        if not wide:
            return None
        usual = median_low(map(self.fit, wide.values()))
        fits = {}
        for index, row in wide.items():
            likely = len({*_LIKELY_NAMES, *self.likely}.intersection(self.names(row)))
            is_prose = any(cell.startswith(" ") for cell in row) or row[0].endswith(":")
            may_lack_one = not row[0] or (index == 0 and not is_prose and all(row))
            fits[index] = (likely, self.fit(row) + may_lack_one >= usual)
        best = max(fits, key=fits.__getitem__)
        as_wide = sum(0 <= len(row) - len(wide[best]) <= 1 for row in wide.values())
        return Place((fits[best][0], as_wide, -best, len(wide[best])), best)

    def lacking(self, path: Path, found: str) -> NotACorpusError:
        """Return the error for a file that is no table."""
        return NotACorpusError(f"{path} is not a table of two columns or more. {found}.")


def column_name(cell: str) -> str:
    """Return a header's cell as names are compared: bare, and in lower case."""
    return cell.strip().strip("\ufeff").lower()
