"""Usage files: tables with a text in each row, and perhaps its target, labels and vector."""

import logging
import re
from collections.abc import Iterable
from itertools import chain, islice
from pathlib import Path

from polyseme.errors.wording import listing, option
from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.day_numbers import DAY_NUMBER, DateColumn
from polyseme.readers.decoding import format_suffix
from polyseme.readers.extra_columns import ExtraColumns
from polyseme.readers.fields import COLUMNS, cell_text, read_row, with_brackets_decided
from polyseme.readers.records import Dialect, Items, Record, Skip
from polyseme.readers.split_years import SplitYears
from polyseme.readers.tables import DELIMITED_SUFFIXES, TABLE_SUFFIXES, read_rows
from polyseme.readers.tables.header import ROW_NAMES, Header, Row, Rows

log = logging.getLogger(__name__)

_NOT_METADATA = {*COLUMNS, ROW_NAMES}
_LIKE_AN_OFFSET = re.compile(
    r"start|begin|stop|(?<![a-z])(end|from|to)(?![a-z])|offset|span|position|ind(ex|ice)"
)
_ROWS_TO_JUDGE_BY = 100
_ROWS_TO_FIND_A_VECTOR_IN = 10


def read_usage_file(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield a table's usages. Its first rows show what its brackets and its dates mean."""
    rows = _rows(path, dialect)
    first_rows = list(islice(rows, _ROWS_TO_JUDGE_BY))
    sample = [row.fields for row in first_rows if isinstance(row, Row)]
    dialect = with_brackets_decided(dialect, sample)
    first_dates = [cell_text(fields.get("date")) for fields in sample]
    dates = DateColumn(first_dates)
    split_years = SplitYears(first_dates)
    extra = ExtraColumns()
    is_csv = format_suffix(path) in DELIMITED_SUFFIXES

    has_spans = False
    for row in chain(first_rows, rows):
        if isinstance(row, Skip):
            yield row
            continue
        line, fields = row
        date = cell_text(fields.get("date"))
        dates.count(date)
        if dates.is_day_number(date):
            yield Skip(DAY_NUMBER, line, str(date))
            continue
        if (respelled := split_years.respell(date)) != date:
            fields["date"] = respelled
        metadata = extra.metadata(cell for cell in fields.items() if cell[0] not in _NOT_METADATA)
        for item in read_row(fields, line, dialect, is_csv=is_csv, metadata=metadata):
            if isinstance(item, Record) and item.spans:
                has_spans = True
            yield item
    dates.finish(path)
    split_years.finish(path)
    extra.warn(name)
    if not has_spans:
        _suggest_offsets(name, sample)


def has_vector_column(path: Path, dialect: Dialect) -> bool:
    """Say whether any of the first rows of a usage file comes with a vector."""
    rows = islice(_rows(path, dialect, reads_others=False), _ROWS_TO_FIND_A_VECTOR_IN)
    return any(cell_text(row.fields.get("vector")) for row in rows if isinstance(row, Row))


def _rows(path: Path, dialect: Dialect, *, reads_others: bool = True) -> Rows:
    header = Header(["text"], dialect.columns, dialect.optional, reads_others)
    return read_rows(path, header, dialect.encoding)


def _suggest_offsets(name: str, rows: Iterable[dict[str, object]]) -> None:
    """Warn if a table that was read as raw text seems to have its offsets under other names."""
    columns = {
        column: None
        for fields in rows
        for column, value in fields.items()
        if column not in _NOT_METADATA
        and _LIKE_AN_OFFSET.search(column)
        and re.fullmatch(r"[\d\s\[\](),.:-]+", cell_text(value) or "")
    }
    if columns:
        log.warning(
            "%s has no start and end, so its text was read as raw text. "
            "If they are among %s, name them with %s.",
            name,
            listing(columns),
            option("columns"),
        )


def _is_usage_file(file: Preview) -> bool:
    return file.suffix in TABLE_SUFFIXES


FORMAT = Format(
    name="usage file",
    recognises=_is_usage_file,
    read=read_usage_file,
    may_have_vectors=True,
    lists_usages=True,
)
