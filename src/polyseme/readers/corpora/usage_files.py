"""Tables with a usage in each row: our own usage files, and DWUG's `uses.csv`.

The clusters are not read. They are the gold standard, and must not become labels that a view
could be fitted on.
"""

import logging
import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from polyseme.errors import listing, option
from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.dates.written import DAY_NUMBER, DateColumn, SplitYears
from polyseme.readers.decoding import format_suffix
from polyseme.readers.records import Dialect, Items, Record, Skip
from polyseme.readers.tables import DELIMITED_SUFFIXES, TABLE_SUFFIXES, read_rows
from polyseme.readers.tables.fields import (
    COLUMNS,
    LABELS,
    ExtraColumns,
    cell_text,
    read_row,
    with_brackets_decided,
)
from polyseme.readers.tables.header import ROW_NAMES, Header, Row, Rows, column_name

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


USAGE_FILE = Format(
    name="usage file",
    recognises=_is_usage_file,
    read=read_usage_file,
    may_have_vectors=True,
    lists_usages=True,
)


_SPAN_COLUMN = "indexes_target_token"
_HEADER = Header(["context", _SPAN_COLUMN])
_COLUMNS = {
    "text": "context",
    "spans": _SPAN_COLUMN,
    "id": "identifier",
    "word": "lemma",
    "pos": "pos",
    "date": "date",
    "grouping": "grouping",
}
_DWUG_NOT_METADATA = (
    "context_",
    "indexes_",
    ROW_NAMES,
)  # the copies of the context, and their offsets


def read_dwug(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield a word's usages. Without a lemma, they take the name of their folder."""
    rows = read_rows(path, _HEADER, dialect.encoding, bare_tabs=True)
    first_rows = list(islice(rows, _ROWS_TO_JUDGE_BY))
    sample = [row.fields for row in first_rows if isinstance(row, Row)]
    header = list(sample[0]) if sample else []
    dialect = replace(dialect, columns=_mappings_that_apply(name, header, dialect))
    columns = _COLUMNS | dict(dialect.columns)
    others = [column for column in header if column not in columns.values()]
    others = [column for column in others if not column.startswith(_DWUG_NOT_METADATA)]
    dates = DateColumn(())  # judged only at the end, so a file with day numbers is refused
    split_years = SplitYears(cell_text(fields.get(columns["date"])) for fields in sample)
    extra = ExtraColumns()

    for row in chain(first_rows, rows):
        if isinstance(row, Skip):
            yield row
            continue
        line, fields = row
        if not fields[_SPAN_COLUMN].strip():
            yield Skip(f"the row has no {_SPAN_COLUMN}", line)
            continue
        usage = {ours: fields.get(theirs) for ours, theirs in columns.items()}
        usage["word"] = usage["word"] or path.parent.name
        usage["date"] = split_years.respell(cell_text(usage["date"]))
        dates.count(usage["date"])
        metadata = extra.metadata((column, fields[column]) for column in others)
        yield from read_row(usage, line, dialect, metadata=metadata)
    dates.finish(path)
    split_years.finish(path)
    extra.warn(name)


def _mappings_that_apply(
    name: str, header: Collection[str], dialect: Dialect
) -> tuple[tuple[str, str], ...]:
    """Return the mappings of labels to columns that the file has. Others may be for other files."""
    mapped = {ours: column_name(theirs) for ours, theirs in dialect.columns if ours in LABELS}
    lacking = [
        theirs
        for ours, theirs in mapped.items()
        if theirs not in header and ours not in dialect.optional
    ]
    if lacking and header:
        log.warning("%s lacks %s, so DWUG's own columns were read.", name, listing(lacking))
    return tuple((ours, theirs) for ours, theirs in mapped.items() if theirs in header)


def _is_dwug(file: Preview) -> bool:
    return file.suffix in DELIMITED_SUFFIXES and _SPAN_COLUMN.encode() in file.start


def _data_set_root(path: Path) -> Path | None:
    """Return the folder above `data/<word>/uses.csv`, or else the one that holds `uses.csv`."""
    if path.stem != "uses":
        return None
    folder = path.absolute().parent
    return folder.parent.parent if folder.parent.name == "data" else folder


DWUG = Format(
    name="DWUG",
    recognises=_is_dwug,
    read=read_dwug,
    data_set_root=_data_set_root,
    lists_usages=True,
)
