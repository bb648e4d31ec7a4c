"""A table with a row for each file or document, and its join with the usages' documents."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from polyseme.errors import InputError
from polyseme.errors.wording import listing, option
from polyseme.files.spreadsheets import unguarded
from polyseme.readers.day_numbers import DAY_NUMBER, DateColumn
from polyseme.readers.extra_columns import MOST_COLUMNS, ExtraColumns
from polyseme.readers.fields import cell_text
from polyseme.readers.records import BadRowError, Dialect, Skip
from polyseme.readers.skips import SkipTally
from polyseme.readers.spelled_dates import read_date
from polyseme.readers.table_keys import NameIndex
from polyseme.readers.tables import read_rows
from polyseme.readers.tables.header import (
    ROW_NAMES,
    AnyHeader,
    DialectBesideTable,
    Row,
    column_name,
)
from polyseme.text.formatting import counted

log = logging.getLogger(__name__)

Document = tuple[str, str | None]  # a file's name within the input, and a document in it

_MAPPED_FIELDS = ("date", "grouping", "file", "document")
_MISSING = frozenset({"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null"})
_LIKE_A_DATE = re.compile(r"year|date|datum|jahr|ann[ée]e|año|published|created|timestamp")
_OF_A_LIFE = re.compile(r"birth|death|born|died")
_LIKE_A_KEY = re.compile(r"file|doc|path|(?<![a-z])id$")
_EXAMPLES = 3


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


class _Join(NamedTuple):
    """A column as the key: the cells that it has for each file, document or folder."""

    column: str
    kind: str
    cells: dict[str, list[str]]

    def merit(self) -> tuple[int, int]:
        return len({cells[0] for cells in self.cells.values()}), len(self.cells)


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
        return DialectBesideTable(**vars(dialect) | {"columns": columns, "optional": optional})

    def match(self, documents: Iterable[Document], skips: SkipTally) -> Matches:
        """Find each document's row, and warn of all that does not pair up.

        Raises:
            InputError: No column names any of the files or documents.
        """
        documents = list(documents)
        for row in self.broken_rows:
            skips.add(row.reason, self.path.name, row.line, row.detail)
        join = self._best_join(documents)
        rows_of_cell = defaultdict[str, list[Row]](list)
        for row in self.rows:
            rows_of_cell[_key_cell(row, join.column)].append(row)

        keys = dict.fromkeys(tuple(cells) for cells in join.cells.values())
        rows_of_key = {key: [row for cell in key for row in rows_of_cell[cell]] for key in keys}
        fields_of_key = self._fields_of_keys(rows_of_key, join.column)
        fields = {}
        without_row: dict[str, None] = {}
        for document in documents:
            name = _name_of(document, join.kind)
            if name in join.cells:
                fields[document] = fields_of_key[tuple(join.cells[name])]
            else:
                without_row[name or document[0]] = None

        used = {cell for key in keys for cell in key}
        unused = [row for row in self.rows if _key_cell(row, join.column) not in used]
        repeated = [key[0] for key, rows in rows_of_key.items() if len(rows) > 1]
        for cell, rows in rows_of_cell.items():
            if cell and cell not in used and len(rows) > 1:
                repeated.append(cell)
        self._warn_of_keys(join, unused, without_row, repeated)
        self._suggest_a_date_column(join.column)
        return Matches(
            fields=fields,
            key=join.column,
            rows=len(self.rows),
            unmatched_rows=len(unused),
            repeated_keys=len(repeated),
            unmatched_documents=len(without_row),
        )

    def _column_for(self, field: str) -> str | None:
        """Return the column that is mapped to a field, or else the one of its name."""
        mapped = dict(self.dialect.columns)
        if field in mapped:
            return mapped[field]
        return field if field in self.columns and field not in mapped.values() else None

    def _best_join(self, documents: Sequence[Document]) -> _Join:
        """Return the column that matches most. Folders count only if nothing else matches."""
        mapped = dict(self.dialect.columns)
        named = mapped.get("file") or mapped.get("document")
        columns = [named] if named else sorted(self.columns, key=_unlikeness_to_a_key)
        for kinds in (["file"] if "file" in mapped else ["file", "document"], ["folder"]):
            joins = [join for kind in kinds for join in self._joins(columns, kind, documents)]
            if joins:
                joins.sort(key=lambda join: _unlikeness_to_a_key(join.column))
                best = max(joins, key=_Join.merit)
                self._warn_of_a_rival(best, joins)
                return best

        examples = [f"{column}: {self._first_cell(column)}" for column in columns]
        names = dict.fromkeys(name for document in documents for name in document if name)
        raise InputError(
            f"Nothing in {f'the column {named} of ' if named else ''}{self.path} names a file or "
            f"a document. Its cells are such as {listing(examples)}. The files and documents are "
            f"such as {listing(names, _EXAMPLES)}. Give it a column with those names."
        )

    def _joins(
        self, columns: Iterable[str], kind: str, documents: Sequence[Document]
    ) -> Iterable[_Join]:
        names = dict.fromkeys(_name_of(document, kind) for document in documents)
        index = NameIndex(filter(None, names), are_paths=kind != "document")
        for column in columns:
            cells = dict.fromkeys(_key_cell(row, column) for row in self.rows)
            if matched := index.match(filter(None, cells)):
                yield _Join(column, kind, matched)

    def _first_cell(self, column: str) -> str:
        cells = (_key_cell(row, column) for row in self.rows)
        return next(filter(None, cells), "")[:60]

    def _fields_of_keys(
        self, rows_of_key: Mapping[tuple[str, ...], Sequence[Row]], key_column: str
    ) -> dict[tuple[str, ...], dict[str, str]]:
        """Return the fields of each key. Where its rows disagree, it has none."""
        date_column = self._column_for("date")
        grouping_column = self._column_for("grouping")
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
                if grouping_column in cells:
                    grouping = extra.metadata([("value", cells[grouping_column])]) or {}
                    values["grouping"].update(grouping.values())
            fields_of_key[key] = {name: min(one) for name, one in values.items() if len(one) == 1}
            conflicts += [f"{name} of {key[0]}" for name in values if len(values[name]) > 1]
        extra.warn(self.path)
        if conflicts:
            message = "Rows of one key in %s disagree on %s, which stay empty: %s."
            log.warning(message, self.path, counted(len(conflicts), "value"), listing(conflicts))
        return fields_of_key

    def _dates(self, column: str) -> dict[int, str]:
        """Return the rows' dates by line, and warn of those that can't be read."""
        cells = {row.line: _key_cell(row, column) for row in self.rows if column in row.fields}
        numbers = DateColumn(cells.values())
        dates = {}
        faults = defaultdict[str, list[str]](list)
        for line, cell in cells.items():
            try:
                if numbers.is_day_number(cell):
                    raise BadRowError(DAY_NUMBER)
                if date := read_date(cell, self.dialect.date_order):
                    dates[line] = date
            except BadRowError as error:
                faults[error.reason].append(f"{cell[:60]} (line {line})")
        for reason, examples in faults.items():
            count = counted(len(examples), "date")
            message = "Left out %s of %s because %s: %s."
            log.warning(message, count, self.path, reason, listing(examples, _EXAMPLES))
        return dates

    def _warn_of_a_rival(self, best: _Join, joins: Iterable[_Join]) -> None:
        """Warn if another column matches as many names, but gives them other rows."""
        for rival in joins:
            is_as_good = rival.kind == best.kind and rival.merit() == best.merit()
            if is_as_good and self._lines_of_names(rival) != self._lines_of_names(best):
                log.warning(
                    "The key of %s is taken to be %s, but %s matches as well. %s would use that.",
                    self.path,
                    best.column,
                    rival.column,
                    option("columns", {best.kind.replace("folder", "file"): rival.column}),
                )
                return

    def _lines_of_names(self, join: _Join) -> dict[str, int]:
        lines = {_key_cell(row, join.column): row.line for row in self.rows}
        return {name: lines[cells[0]] for name, cells in join.cells.items()}

    def _warn_of_keys(
        self,
        join: _Join,
        unused: Sequence[Row],
        without_row: Collection[str],
        repeated: Sequence[str],
    ) -> None:
        cells = [_key_cell(row, join.column)[:60] or f"line {row.line}" for row in unused]
        folders = defaultdict[str, set[str]](set)
        if join.kind == "file":
            for name, (cell, *_) in join.cells.items():
                folders[cell].add(name.rpartition("/")[0])
        shared = [cell for cell in folders if len(folders[cell]) > 1]
        for examples, message, noun in (
            (cells, f"%s has %s whose {{key}} names no {join.kind}: %s.", "row"),
            (without_row, "%s has no row for %s: %s.", join.kind),
            (repeated, "%s has more than one row for %s: %s.", "key"),
            (shared, "%s has %s for files of one name in several folders: %s.", "row"),
        ):
            if examples:
                count = counted(len(examples), noun)
                text = message % (self.path, count, listing(examples, _EXAMPLES))
                log.warning("%s", text.replace("{key}", listing([join.column]), 1))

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
    for row in read_rows(path, AnyHeader(likely=tuple(mapped.values())), dialect.encoding):
        if isinstance(row, Skip):
            broken_rows.append(row)
            continue
        columns |= dict.fromkeys(filter(None, row.fields))
        if len(columns) > MOST_COLUMNS:
            raise InputError(f"{path} has over {MOST_COLUMNS} columns. Keep those that you need.")
        cells = {name: cell for name, cell in row.fields.items() if not _is_missing(cell)}
        if cells:
            rows.append(Row(row.line, cells))
    if not rows:
        cause = f" Line {broken_rows[0].line}: {broken_rows[0].reason}." if broken_rows else ""
        raise InputError(f"{path} has no rows under a header.{cause}")
    if "file" in mapped and mapped["file"] not in columns:
        raise InputError(f"{path} has no column {mapped['file']}. It has: {listing(columns, 30)}.")
    own = tuple((ours, theirs) for ours, theirs in mapped.items() if theirs in columns)
    return MetadataTable(path, tuple(columns), rows, broken_rows, replace(dialect, columns=own))


def _is_missing(cell: object) -> bool:
    text = cell_text(cell)
    return text is None or text in _MISSING


def _key_cell(row: Row, column: str) -> str:
    return unguarded(cell_text(row.fields.get(column)) or "")


def _name_of(document: Document, kind: str) -> str:
    """Return the name of a document's file, of its folder or of itself, or else ""."""
    file, name = document
    if kind == "document":
        return name or ""
    return file if kind == "file" else file.rpartition("/")[0]


def _unlikeness_to_a_key(column: str) -> tuple[bool, bool]:
    return column == ROW_NAMES, not _LIKE_A_KEY.search(column)
