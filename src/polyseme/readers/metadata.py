"""A table with a row for each file or document, and its join with the usages' documents."""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median_low
from typing import Literal, NamedTuple

from polyseme.errors import InputError, listing, option
from polyseme.files import unguarded
from polyseme.readers.dates import read_date
from polyseme.readers.records import BadRowError, Dialect, NotACorpusError, Skip, SkipTally
from polyseme.readers.tables import read_rows
from polyseme.readers.tables.columns import (
    MOST_COLUMNS,
    ROW_NAMES,
    DateColumn,
    ExtraColumns,
    Header,
    HeaderRow,
    Row,
    cell_text,
    column_name,
)
from polyseme.text.formatting import counted

log = logging.getLogger(__name__)

_Distance = tuple[int, ...]  # how far a name and a cell had to be changed to meet

_SUFFIX = re.compile(r"(?<=[^/])\.[A-Za-z][A-Za-z0-9]{0,7}$")
_FLOAT = re.compile(r"([0-9]+)\.0+")
_LEADING_ZEROS = re.compile(r"^0+(?=[0-9]+$)")
_MOST_SUFFIXES = 3
_MOST_FOLDERS = 32

Document = tuple[str, str | None]  # a file's name within the input, and a document in it
_KeyKind = Literal["file", "document", "folder"]

_LIKE_A_KEY = re.compile(r"file|doc|path|(?<![a-z])id$")
_EXAMPLES = 3
_LONGEST_EXAMPLE = 60

_MAPPED_FIELDS = ("date", "grouping", "file", "document")
_MISSING = frozenset(
    {None, "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null"}
)
_LIKE_A_DATE = re.compile(r"year|date|datum|jahr|ann[ée]e|año|published|created|timestamp")
_OF_A_LIFE = re.compile(r"birth|death|born|died")
_LIKELY_NAMES = {"file", "filename", "document", "id", "date", "year"}

_Cells = tuple[str, ...]  # those of the key column that name one document


@dataclass(frozen=True, kw_only=True)
class Matches:
    """What a metadata table says of the documents.

    Attributes:
        fields: For each document with a row: its `date` in stored form, its `grouping` and its
            other cells, as far as they are not empty. Documents of one row share one dict.
        key: The column that names the files or documents.
        rows: The number of rows in the table.
        unmatched_rows: How many of them name no file or document.
        repeated_keys: How many keys have more than one row.
        unmatched_documents: How many files, or documents if the key names those, have no row.
    """

    fields: dict[Document, dict[str, str]]
    key: str
    rows: int
    unmatched_rows: int
    repeated_keys: int
    unmatched_documents: int


class _KeyColumn(NamedTuple):
    """A column as the key, with the cells that it has for each file, document or folder."""

    column: str
    kind: _KeyKind
    cells: dict[str, list[str]]

    def merit(self) -> tuple[int, int]:
        """Count the rows that it tells apart, and then the names that it matches."""
        return len({cells[0] for cells in self.cells.values()}), len(self.cells)

    def lines(self, rows: Sequence[Row]) -> dict[str, int]:
        """Return the line of the row that each name gets."""
        lines = {_cell_of(row, self.column): row.line for row in rows}
        return {name: lines[cells[0]] for name, cells in self.cells.items()}

    def shared_cells(self) -> list[str]:
        """Return the cells that may be meant for one file, but fit several."""
        folders = defaultdict[str, set[str]](set)
        for name, cells in self.cells.items():
            folders[cells[0]].add(name.rpartition("/")[0])
        return [cell for cell in folders if len(folders[cell]) > 1 and self.kind == "file"]


@dataclass(frozen=True)
class MetadataTable:
    """A table whose key is still to be found.

    Attributes:
        path: Its file.
        columns: Its own names for its columns, in lower case.
        rows: Its rows, without their empty cells.
        broken_rows: Those that could not be read.
        dialect: The user's options, with only the mappings that name a column of this table.
    """

    path: Path
    columns: tuple[str, ...]
    rows: Sequence[Row]
    broken_rows: Sequence[Skip]
    dialect: Dialect

    def dialect_for_inputs(self, dialect: Dialect) -> Dialect:
        """Return the options for the inputs, which may lack a column that this table has."""
        columns = tuple(pair for pair in dialect.columns if pair[0] != "file")
        optional = tuple(ours for ours, _ in self.dialect.columns)
        return replace(dialect, columns=columns, optional=optional)

    def match(self, documents: Iterable[Document], skips: SkipTally) -> Matches:
        """Find each document's row, and warn of all that does not pair up.

        Raises:
            InputError: No column names any of the files or documents.
        """
        documents = list(documents)
        for skip in self.broken_rows:
            skips.add(skip.reason, self.path.name, skip.line, skip.detail)
        key = self._best_key(documents)
        cells_of_document = {}
        without_row: dict[str, None] = {}  # a set that keeps its order
        for document in documents:
            name = _name_of(document, key.kind)
            if name in key.cells:
                cells_of_document[document] = tuple(key.cells[name])
            else:
                without_row[name or document[0]] = None
        rows_of_key, unmatched_rows, repeated_keys = self._pair(key, cells_of_document.values())

        column = listing([key.column])
        for examples, before, noun, after in (
            (unmatched_rows, "", "row", f" whose {column} names no {key.kind}"),
            (without_row, "no row for ", key.kind, ""),
            (repeated_keys, "more than one row for ", "key", ""),
            (key.shared_cells(), "", "row", " for files of one name in several folders"),
        ):
            if examples:
                count = counted(len(examples), noun)
                shown = listing((name[:_LONGEST_EXAMPLE] for name in examples), _EXAMPLES)
                log.warning("%s has %s%s%s: %s.", self.path, before, count, after, shown)
        fields = self._fields_of_keys(rows_of_key, key.column)
        self._suggest_a_date_column(key.column)
        return Matches(
            fields={document: fields[cells] for document, cells in cells_of_document.items()},
            key=key.column,
            rows=len(self.rows),
            unmatched_rows=len(unmatched_rows),
            repeated_keys=len(repeated_keys),
            unmatched_documents=len(without_row),
        )

    def _best_key(self, documents: Sequence[Document]) -> _KeyColumn:
        """Return the column that is mapped as the key, or else the one that matches most.

        Folders count only if nothing else matches.
        """
        mapped = dict(self.dialect.columns)
        named = mapped.get("file") or mapped.get("document")
        columns = [named] if named else sorted(self.columns, key=_unlikeness_to_a_key)
        cells = {
            column: dict.fromkeys(filter(None, (_cell_of(row, column) for row in self.rows)))
            for column in columns
        }
        keys = _keys(cells, documents, "file")
        if "file" not in mapped:
            keys += _keys(cells, documents, "document")
        keys = keys or _keys(cells, documents, "folder")
        if not keys:
            firsts = (f"{name}: {next(iter(cells[name]), '')[:_LONGEST_EXAMPLE]}" for name in cells)
            names = dict.fromkeys(name for document in documents for name in document if name)
            raise InputError(
                f"No key in {self.path} names a file or a document. Its cells are such as "
                f"{listing(firsts)}. The files and documents are such as "
                f"{listing(names, _EXAMPLES)}. Give it a column with those names."
            )
        keys.sort(key=lambda key: _unlikeness_to_a_key(key.column))
        best = max(keys, key=_KeyColumn.merit)
        self._warn_of_a_rival(best, keys)
        return best

    def _warn_of_a_rival(self, best: _KeyColumn, keys: Sequence[_KeyColumn]) -> None:
        """Warn if another column matches as many names, but gives them other rows."""
        as_good = (key for key in keys if key.kind == best.kind and key.merit() == best.merit())
        lines = best.lines(self.rows)
        if rival := next((key for key in as_good if key.lines(self.rows) != lines), None):
            field = "document" if best.kind == "document" else "file"
            log.warning(
                "The key of %s is taken to be %s, but %s matches as well. %s would use that.",
                self.path,
                listing([best.column]),
                listing([rival.column]),
                option("columns", {field: listing([rival.column])}),
            )

    def _pair(
        self, key: _KeyColumn, keys_in_use: Iterable[_Cells]
    ) -> tuple[dict[_Cells, list[Row]], list[str], list[str]]:
        """Return the rows of each key in use, the rows left over, and the keys of several rows."""
        rows_of_cell = defaultdict[str, list[Row]](list)
        for row in self.rows:
            rows_of_cell[_cell_of(row, key.column)].append(row)
        paired = {
            cells: [row for cell in cells for row in rows_of_cell[cell]]
            for cells in dict.fromkeys(keys_in_use)
        }
        repeated = [cells[0] for cells, rows in paired.items() if len(rows) > 1]
        unmatched = []
        matched = {cell for cells in paired for cell in cells}
        for cell, rows in rows_of_cell.items():
            if cell not in matched:
                unmatched += [cell or f"line {row.line}" for row in rows]
                if cell and len(rows) > 1:
                    repeated.append(cell)
        return paired, unmatched, repeated

    def _column_for(self, field: str) -> str | None:
        """Return the column that is mapped to a field, or else the one of its name."""
        mapped = dict(self.dialect.columns)
        if field in mapped:
            return mapped[field]
        return field if field in self.columns and field not in mapped.values() else None

    def _fields_of_keys(
        self, rows_of_key: Mapping[_Cells, Sequence[Row]], key_column: str
    ) -> dict[_Cells, dict[str, str]]:
        """Return the fields of each key. Where its rows disagree, it has none."""
        date_column = self._column_for("date")
        grouping_column = self._column_for("grouping") or ""
        not_extra = {key_column, date_column, grouping_column, ROW_NAMES}
        dates = self._dates(date_column) if date_column else {}
        extra = ExtraColumns()
        fields_of_key = {}
        conflicts = []
        for key, rows in rows_of_key.items():
            values = defaultdict[str, set[str]](set)
            for line, cells in rows:
                others = (cell for cell in cells.items() if cell[0] not in not_extra)
                for name, value in (extra.metadata(others) or {}).items():
                    values[name].add(value)
                if line in dates:
                    values["date"].add(dates[line])
                if grouping := extra.text(grouping_column, cells.get(grouping_column)):
                    values["grouping"].add(grouping)
            fields_of_key[key] = {name: min(one) for name, one in values.items() if len(one) == 1}
            conflicts += [f"{name} of {key[0]}" for name in values if len(values[name]) > 1]
        extra.warn(self.path)
        if conflicts:
            message = "Rows of one key in %s disagree on %s, which stay empty: %s."
            log.warning(message, self.path, counted(len(conflicts), "value"), listing(conflicts))
        return fields_of_key

    def _dates(self, column: str) -> dict[int, str]:
        """Return the rows' dates by line, and warn of those that can't be read."""
        cells = {row.line: _cell_of(row, column) for row in self.rows if column in row.fields}
        spelling = DateColumn(cells.values())
        spelling.finish(self.path)  # as it has seen them all
        dates = {}
        faults = defaultdict[str, list[str]](list)
        for line, cell in cells.items():
            try:
                if date := read_date(spelling.respell(cell) or cell, self.dialect.date_order):
                    dates[line] = date
            except BadRowError as error:
                faults[error.reason].append(f"{cell[:_LONGEST_EXAMPLE]} (line {line})")
        for reason, examples in faults.items():
            count = counted(len(examples), "date")
            message = "Left out %s of %s because %s: %s."
            log.warning(message, count, self.path, reason, listing(examples, _EXAMPLES))
        return dates

    def _suggest_a_date_column(self, key_column: str) -> None:
        if self._column_for("date"):
            return
        alike = [name for name in self.columns if _LIKE_A_DATE.search(name)]
        alike.sort(key=lambda name: (name == key_column, bool(_OF_A_LIFE.search(name))))
        if alike:
            flag = option("columns", {"date": listing(alike[:1])})
            log.warning("%s has no column called date. %s would use that one.", self.path, flag)


def read_metadata_table(path: Path, dialect: Dialect) -> MetadataTable:
    """Read a table in any of our formats. Mappings of columns that it lacks are left to the inputs.

    Raises:
        InputError: It is no table, has no rows, or lacks the column that is mapped to `file`.
    """
    mapped = {ours: column_name(theirs) for ours, theirs in dialect.columns}
    mapped = {ours: theirs for ours, theirs in mapped.items() if ours in _MAPPED_FIELDS}
    columns: dict[str, None] = {}
    rows = []
    broken_rows = []
    for row in read_rows(path, _AnyHeader(likely=tuple(mapped.values())), dialect.encoding):
        if isinstance(row, Skip):
            broken_rows.append(row)
            continue
        columns |= dict.fromkeys(filter(None, row.fields))
        if len(columns) > MOST_COLUMNS:
            raise InputError(f"{path} has over {MOST_COLUMNS} columns. Keep those that you need.")
        cells = {
            name: unguarded(cell) if isinstance(cell, str) else cell
            for name, cell in row.fields.items()
            if name and _is_filled(cell)
        }
        if cells:
            rows.append(Row(row.line, cells))
    if not rows:
        cause = f" Line {broken_rows[0].line}: {broken_rows[0].reason}." if broken_rows else ""
        raise InputError(f"{path} has no rows under a header.{cause}")
    if "file" in mapped and mapped["file"] not in columns:
        raise InputError(f"{path} has no column {mapped['file']}. It has: {listing(columns, 30)}.")
    own = tuple((ours, theirs) for ours, theirs in mapped.items() if theirs in columns)
    return MetadataTable(path, tuple(columns), rows, broken_rows, replace(dialect, columns=own))


@dataclass(frozen=True)
class _AnyHeader(Header):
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

    def find(self, rows: Sequence[Sequence[str]]) -> HeaderRow | None:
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
        return HeaderRow((fits[best][0], as_wide, -best, len(wide[best])), best)

    def lacking(self, path: Path, found: str) -> NotACorpusError:
        """Return the error for a file that is no table."""
        return NotACorpusError(f"{path} is not a table of two columns or more. {found}.")


def _is_filled(cell: object) -> bool:
    return bool(cell) if isinstance(cell, (list, dict)) else cell_text(cell) not in _MISSING


def _keys(
    cells: Mapping[str, Iterable[str]], documents: Sequence[Document], kind: _KeyKind
) -> list[_KeyColumn]:
    """Return each column whose cells name some of the files, the documents or the folders."""
    names = dict.fromkeys(_name_of(document, kind) for document in documents)
    index = _NameIndex(filter(None, names), are_paths=kind != "document")
    return [
        _KeyColumn(column, kind, found) for column in cells if (found := index.match(cells[column]))
    ]


def _cell_of(row: Row, column: str) -> str:
    """Return a row's cell as text, which is empty if it has none, or a list or an object."""
    cell = row.fields.get(column)
    return "" if isinstance(cell, (list, dict)) else cell_text(cell) or ""


def _name_of(document: Document, kind: _KeyKind) -> str:
    """Return the name of a document's file, of its folder or of itself, which may be empty."""
    file, name = document
    if kind == "document":
        return name or ""
    return file if kind == "file" else file.rpartition("/")[0]


def _unlikeness_to_a_key(column: str) -> tuple[bool, bool]:
    return column == ROW_NAMES, not _LIKE_A_KEY.search(column)


class _NameIndex:
    """Names, under each of the ways in which a table may write them."""

    def __init__(self, names: Iterable[str], *, are_paths: bool) -> None:
        self._are_paths = are_paths
        # Under a spelling: the folders and suffixes that it lacks, and the names that lack fewest.
        self._names: dict[str, tuple[tuple[int, int], list[str]]] = {}
        for name in names:
            for spelling, folders, suffixes in self._spellings(name):
                known = self._names.get(spelling)
                if known is None or (folders, suffixes) < known[0]:
                    self._names[spelling] = ((folders, suffixes), [name])
                elif (folders, suffixes) == known[0]:
                    known[1].append(name)
        self._loose_spellings = defaultdict[str, list[str]](list)
        for spelling in self._names:
            self._loose_spellings[_loose(spelling)].append(spelling)

    def match(self, cells: Iterable[str]) -> dict[str, list[str]]:
        """Return the cells that fit each name best. A name that no cell fits is left out."""
        best: dict[str, tuple[_Distance, list[str]]] = {}
        for cell in cells:
            distance, names = self._find(cell)
            for name in names:
                if name not in best or distance < best[name][0]:
                    best[name] = (distance, [cell])
                elif distance == best[name][0]:
                    best[name][1].append(cell)
        return {name: fitting for name, (_, fitting) in best.items()}

    def _find(self, cell: str) -> tuple[_Distance, list[str]]:
        """Return the names that a cell stands for, and how far it is from them."""
        spellings = list(self._spellings(cell))
        for is_loose in (False, True):
            for spelling, cell_folders, cell_suffixes in spellings:
                known = self._loose_spellings.get(_loose(spelling), []) if is_loose else [spelling]
                if len(known) != 1 or known[0] not in self._names:
                    continue
                (folders, suffixes), names = self._names[known[0]]
                if folders and cell_folders:  # a/x.txt is not b/x.txt
                    continue
                if suffixes + cell_suffixes > 2 and suffixes and cell_suffixes:
                    continue  # x.xml may be x.txt, but x.en.txt is not x.de.txt
                return (is_loose, cell_suffixes, folders, cell_folders, suffixes), names
        return (), []

    def _spellings(self, name: str) -> Iterator[tuple[str, int, int]]:
        """Yield a name, and then its shorter forms, with the folders and suffixes each lacks."""
        name = unicodedata.normalize("NFC", name.strip())
        if number := _FLOAT.fullmatch(name):
            name = number[1]
        if not self._are_paths:
            yield name, 0, 0
            return
        name = name.replace("\\", "/").removeprefix("./").rstrip("/")
        for suffixes in range(_MOST_SUFFIXES + 1):
            parts = name.rsplit("/", _MOST_FOLDERS)
            for folders in range(len(parts)):
                yield "/".join(parts[folders:]), folders, suffixes
            name, had_suffix = _SUFFIX.subn("", name)
            if not had_suffix:
                return


def _loose(spelling: str) -> str:
    """Drop the case, and the zeros that a spreadsheet drops from 007."""
    return _LEADING_ZEROS.sub("", spelling.casefold())
