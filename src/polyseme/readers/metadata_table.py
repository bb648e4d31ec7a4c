"""A table with a row for each file or document, and its join with the usages' documents."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from polyseme.errors import InputError
from polyseme.errors.wording import listing, option
from polyseme.files.spreadsheets import unguarded
from polyseme.readers.day_numbers import DAY_NUMBER, DateColumn
from polyseme.readers.extra_columns import MOST_COLUMNS, ExtraColumns
from polyseme.readers.fields import cell_text
from polyseme.readers.records import BadRowError, Dialect, Skip
from polyseme.readers.skips import SkipTally
from polyseme.readers.spelled_dates import read_date
from polyseme.readers.split_years import SplitYears
from polyseme.readers.table_keys import Document, KeyFinder, Pairing, cell_of
from polyseme.readers.tables import read_rows
from polyseme.readers.tables.header import (
    ROW_NAMES,
    AnyHeader,
    Row,
    column_name,
)
from polyseme.text.formatting import counted

log = logging.getLogger(__name__)

_MAPPED_FIELDS = ("date", "grouping", "file", "document")
_MISSING = frozenset({"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null"})
_LIKE_A_DATE = re.compile(r"year|date|datum|jahr|ann[ée]e|año|published|created|timestamp")
_OF_A_LIFE = re.compile(r"birth|death|born|died")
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
        mapped = dict(self.dialect.columns)
        key = KeyFinder(self.path, self.rows, documents).best_key(self.columns, mapped)
        pairing = Pairing(key, self.rows, documents)
        pairing.warn(self.path)
        fields_of_key = self._fields_of_keys(pairing.rows, key.column)
        self._suggest_a_date_column(key.column)
        return Matches(
            fields={document: fields_of_key[cells] for document, cells in pairing.cells.items()},
            key=key.column,
            rows=len(self.rows),
            unmatched_rows=len(pairing.unmatched_rows),
            repeated_keys=len(pairing.repeated_keys),
            unmatched_documents=len(pairing.without_row),
        )

    def _column_for(self, field: str) -> str | None:
        """Return the column that is mapped to a field, or else the one of its name."""
        mapped = dict(self.dialect.columns)
        if field in mapped:
            return mapped[field]
        return field if field in self.columns and field not in mapped.values() else None

    def _fields_of_keys(
        self, rows_of_key: Mapping[tuple[str, ...], Sequence[Row]], key_column: str
    ) -> dict[tuple[str, ...], dict[str, str]]:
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
        cells = {row.line: cell_of(row, column) for row in self.rows if column in row.fields}
        numbers = DateColumn(cells.values())
        split_years = SplitYears(cells.values())
        split_years.finish(self.path)
        dates = {}
        faults = defaultdict[str, list[str]](list)
        for line, cell in cells.items():
            try:
                if numbers.is_day_number(cell):
                    raise BadRowError(DAY_NUMBER)
                if date := read_date(split_years.respell(cell) or cell, self.dialect.date_order):
                    dates[line] = date
            except BadRowError as error:
                faults[error.reason].append(f"{cell[:60]} (line {line})")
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
    for row in read_rows(path, AnyHeader(likely=tuple(mapped.values())), dialect.encoding):
        if isinstance(row, Skip):
            broken_rows.append(row)
            continue
        columns |= dict.fromkeys(filter(None, row.fields))
        if len(columns) > MOST_COLUMNS:
            raise InputError(f"{path} has over {MOST_COLUMNS} columns. Keep those that you need.")
        cells = {
            name: _unguarded(cell) for name, cell in row.fields.items() if name and _is_filled(cell)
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


def _is_filled(cell: object) -> bool:
    if isinstance(cell, (list, dict)):
        return bool(cell)
    text = cell_text(cell)
    return text is not None and text not in _MISSING


def _unguarded(cell: object) -> object:
    return unguarded(cell) if isinstance(cell, str) else cell
