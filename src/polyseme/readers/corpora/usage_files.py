"""Usage files: tables with a text in each row, and perhaps its target, labels and vector."""

import logging
from collections.abc import Collection
from itertools import chain, islice
from pathlib import Path

from polyseme.errors.wording import listing, option
from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.day_numbers import DAY_NUMBER, DateColumn
from polyseme.readers.decoding import format_suffix
from polyseme.readers.fields import COLUMNS, cell_text, read_row, with_brackets_decided
from polyseme.readers.records import Dialect, Items, Record, Skip
from polyseme.readers.tables import DELIMITED_SUFFIXES, TABLE_SUFFIXES, read_rows
from polyseme.readers.tables.header import ROW_NAMES, DialectBesideTable, Header, Row, Rows

log = logging.getLogger(__name__)

_EXPECTED_COLUMNS = {*COLUMNS, "", ROW_NAMES, "file"}  # an export has the last
_ROWS_TO_JUDGE_BY = 100
_ROWS_TO_FIND_A_VECTOR_IN = 10


def read_usage_file(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield a table's usages. Its first rows show what its brackets and its dates mean."""
    rows = _rows(path, dialect)
    first_rows = list(islice(rows, _ROWS_TO_JUDGE_BY))
    sample = [row.fields for row in first_rows if isinstance(row, Row)]
    dialect = with_brackets_decided(dialect, sample)
    dates = DateColumn(cell_text(fields.get("date")) for fields in sample)
    is_csv = format_suffix(path) in DELIMITED_SUFFIXES

    ignored_columns: set[str] = set()
    has_spans = False
    for row in chain(first_rows, rows):
        if isinstance(row, Skip):
            yield row
            continue
        ignored_columns |= row.fields.keys() - _EXPECTED_COLUMNS
        date = cell_text(row.fields.get("date"))
        dates.count(date)
        if dates.is_day_number(date):
            yield Skip(DAY_NUMBER, row.line, str(date))
            continue
        for item in read_row(row.fields, row.line, dialect, is_csv=is_csv):
            if isinstance(item, Record) and item.spans:
                has_spans = True
            yield item
    dates.finish(path)
    if ignored_columns:
        _warn_of_ignored_columns(name, ignored_columns, has_spans)


def has_vector_column(path: Path, dialect: Dialect) -> bool:
    """Say whether any of the first rows of a usage file comes with a vector."""
    rows = islice(_rows(path, dialect), _ROWS_TO_FIND_A_VECTOR_IN)
    return any(cell_text(row.fields.get("vector")) for row in rows if isinstance(row, Row))


def _rows(path: Path, dialect: Dialect) -> Rows:
    optional = dialect.optional if isinstance(dialect, DialectBesideTable) else ()
    return read_rows(path, Header(["text"], dialect.columns, optional), dialect.encoding)


def _warn_of_ignored_columns(name: str, columns: Collection[str], has_spans: bool) -> None:
    message = f"{name} has columns that were ignored: {listing(sorted(columns))}."
    if not has_spans:
        message += " It has no start and end, so its text was read as raw text."
        message += f" {option('columns')} names them."
    log.warning("%s", message)


def _is_usage_file(file: Preview) -> bool:
    return file.suffix in TABLE_SUFFIXES


FORMAT = Format(
    name="usage file",
    recognises=_is_usage_file,
    read=read_usage_file,
    may_have_vectors=True,
    lists_usages=True,
)
