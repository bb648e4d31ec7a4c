"""Finding the column of a table that names the files or documents, and pairing the rows by it."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from polyseme.errors import InputError
from polyseme.errors.wording import listing, option
from polyseme.readers.fields import cell_text
from polyseme.readers.name_index import NameIndex
from polyseme.readers.tables.header import ROW_NAMES, Row
from polyseme.text.formatting import counted

log = logging.getLogger(__name__)

Document = tuple[str, str | None]  # a file's name within the input, and a document in it
Kind = Literal["file", "document", "folder"]

_LIKE_A_KEY = re.compile(r"file|doc|path|(?<![a-z])id$")
_EXAMPLES = 3
_LONGEST_EXAMPLE = 60


class Key(NamedTuple):
    """A column as the key, with the cells that it has for each file, document or folder."""

    column: str
    kind: Kind
    cells: dict[str, list[str]]

    def merit(self) -> tuple[int, int]:
        """Count the rows that it tells apart, and then the names that it matches."""
        return len({cells[0] for cells in self.cells.values()}), len(self.cells)


@dataclass(frozen=True)
class KeyFinder:
    """The search for a table's key."""

    path: Path
    rows: Sequence[Row]
    documents: Sequence[Document]

    def best_key(self, columns: Sequence[str], mapped: Mapping[str, str]) -> Key:
        """Return the column that is mapped as the key, or else the one that matches most.

        Folders count only if nothing else matches.
        """
        named = mapped.get("file") or mapped.get("document")
        columns = [named] if named else sorted(columns, key=_unlikeness_to_a_key)
        keys = list(self._keys(columns, "file"))
        if "file" not in mapped:
            keys += self._keys(columns, "document")
        keys = keys or list(self._keys(columns, "folder"))
        if not keys:
            raise self._no_key(columns)
        keys.sort(key=lambda key: _unlikeness_to_a_key(key.column))
        best = max(keys, key=Key.merit)
        self._warn_of_a_rival(best, keys)
        return best

    def _keys(self, columns: Sequence[str], kind: Kind) -> Iterator[Key]:
        names = dict.fromkeys(_name_of(document, kind) for document in self.documents)
        index = NameIndex(filter(None, names), are_paths=kind != "document")
        for column in columns:
            if cells := index.match(dict.fromkeys(self._filled_cells(column))):
                yield Key(column, kind, cells)

    def _filled_cells(self, column: str) -> Iterator[str]:
        return filter(None, (cell_of(row, column) for row in self.rows))

    def _no_key(self, columns: Sequence[str]) -> InputError:
        cells = {column: next(self._filled_cells(column), "") for column in columns}
        examples = [f"{column}: {cell[:_LONGEST_EXAMPLE]}" for column, cell in cells.items()]
        names = dict.fromkeys(name for document in self.documents for name in document if name)
        return InputError(
            f"No key in {self.path} names a file or a document. Its cells are such as "
            f"{listing(examples)}. The files and documents are such as "
            f"{listing(names, _EXAMPLES)}. Give it a column with those names."
        )

    def _warn_of_a_rival(self, best: Key, keys: Sequence[Key]) -> None:
        """Warn if another column matches as many names, but gives them other rows."""
        merit = best.merit()
        lines = self._lines_by_name(best)
        for rival in keys:
            is_as_good = rival.kind == best.kind and rival.merit() == merit
            if is_as_good and self._lines_by_name(rival) != lines:
                field = "document" if best.kind == "document" else "file"
                log.warning(
                    "The key of %s is taken to be %s, but %s matches as well. %s would use that.",
                    self.path,
                    listing([best.column]),
                    listing([rival.column]),
                    option("columns", {field: listing([rival.column])}),
                )
                return

    def _lines_by_name(self, key: Key) -> dict[str, int]:
        lines = {cell_of(row, key.column): row.line for row in self.rows}
        return {name: lines[cells[0]] for name, cells in key.cells.items()}


class Pairing:
    """Which rows go with which documents under a key, and what is left over.

    Attributes:
        cells: The key's cells for each document that has a row.
        rows: The rows for each such tuple of cells.
        unmatched_rows: The key's cell, or else the line, of each row that names nothing.
        repeated_keys: The cells that have more than one row.
        without_row: The names that have none.
    """

    def __init__(self, key: Key, rows: Sequence[Row], documents: Sequence[Document]) -> None:
        self._key = key
        rows_of_cell = defaultdict[str, list[Row]](list)
        for row in rows:
            rows_of_cell[cell_of(row, key.column)].append(row)

        self.cells: dict[Document, tuple[str, ...]] = {}
        self.without_row: dict[str, None] = {}  # a set that keeps its order
        for document in documents:
            name = _name_of(document, key.kind)
            if name in key.cells:
                self.cells[document] = tuple(key.cells[name])
            else:
                self.without_row[name or document[0]] = None
        self.rows = {
            cells: [row for cell in cells for row in rows_of_cell[cell]]
            for cells in dict.fromkeys(self.cells.values())
        }

        self.repeated_keys = [cells[0] for cells, paired in self.rows.items() if len(paired) > 1]
        self.unmatched_rows: list[str] = []
        matched = {cell for cells in self.rows for cell in cells}
        for cell, unpaired in rows_of_cell.items():
            if cell not in matched:
                self.unmatched_rows += [cell or f"line {row.line}" for row in unpaired]
                if cell and len(unpaired) > 1:
                    self.repeated_keys.append(cell)

    def warn(self, path: Path) -> None:
        """Warn of each kind of thing that is left over, with its count and some examples."""
        kind = self._key.kind
        column = listing([self._key.column])
        for examples, before, noun, after in (
            (self.unmatched_rows, "", "row", f" whose {column} names no {kind}"),
            (self.without_row, "no row for ", kind, ""),
            (self.repeated_keys, "more than one row for ", "key", ""),
            (self._shared_cells(), "", "row", " for files of one name in several folders"),
        ):
            if examples:
                count = counted(len(examples), noun)
                shown = listing((name[:_LONGEST_EXAMPLE] for name in examples), _EXAMPLES)
                log.warning("%s has %s%s%s: %s.", path, before, count, after, shown)

    def _shared_cells(self) -> list[str]:
        """Return the cells that may be meant for one file, but fit several."""
        if self._key.kind != "file":
            return []
        folders = defaultdict[str, set[str]](set)
        for name, cells in self._key.cells.items():
            folders[cells[0]].add(name.rpartition("/")[0])
        return [cell for cell in folders if len(folders[cell]) > 1]


def cell_of(row: Row, column: str) -> str:
    """Return a row's cell as text, which is empty if it has none, or a list or an object."""
    cell = row.fields.get(column)
    return "" if isinstance(cell, (list, dict)) else cell_text(cell) or ""


def _name_of(document: Document, kind: Kind) -> str:
    """Return the name of a document's file, of its folder or of itself, which may be empty."""
    file, name = document
    if kind == "document":
        return name or ""
    return file if kind == "file" else file.rpartition("/")[0]


def _unlikeness_to_a_key(column: str) -> tuple[bool, bool]:
    return column == ROW_NAMES, not _LIKE_A_KEY.search(column)
