"""The columns that a table must have, and the rows that come under them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from polyseme.errors.wording import listing, option
from polyseme.readers.fields import COLUMNS
from polyseme.readers.records import NotACorpusError, Skip

MOST_LINES_TO_HEADER = 20  # titles and blank lines may come first


class Row(NamedTuple):
    """A table's row: the line that it starts on, and its values by our names for the columns."""

    line: int
    fields: dict[str, Any]


Rows = Iterator[Row | Skip]
NumberedCells = Iterator[tuple[int, list[str]] | Skip]


@dataclass(frozen=True)
class Header:
    """The columns that a table must have, and those that go by other names.

    Attributes:
        required: Our names of the columns that must be there.
        renamed: Pairs of our name and the file's. These must be there too.
    """

    required: Sequence[str]
    renamed: Sequence[tuple[str, str]] = ()

    def names(self, cells: Iterable[str]) -> list[str]:
        """Return our name for each column. One whose name went to another column gets none."""
        our_names = {ours: "" for ours, _ in self.renamed}
        our_names |= {column_name(theirs): ours for ours, theirs in self.renamed}
        return [our_names.get(name, name) for name in map(column_name, cells)]

    def fit(self, cells: Iterable[str]) -> int:
        """Count the known columns among `cells`, or return 0 if they can't be the header.

        A title may fit too, but less well.
        """
        names = set(self.names(cells))
        needed = {*self.required, *dict(self.renamed)}
        if not needed <= names:
            return 0
        return len(names & {*needed, *COLUMNS})

    def lacking(self, path: Path, found: str) -> NotACorpusError:
        """Return the error for a file without these columns. `found` says what it has."""
        wanted = {name: name for name in self.required} | dict(self.renamed)
        message = f"{path} needs the columns: {listing(wanted.values())}. {found}."
        if "text" in self.required:
            message += f" Give other names as in {option('columns', {'text': 'sentence'})}."
        return NotACorpusError(message)


def column_name(cell: str) -> str:
    """Return a header's cell as names are compared: bare, and in lower case."""
    return cell.strip().strip("\ufeff").lower()
