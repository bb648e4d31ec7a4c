"""The `uses.csv` files of a Diachronic Word Usage Graph data set.

The clusters are not read. They are the gold standard, and must not become labels that a view
could be fitted on.
"""

import logging
from collections.abc import Collection
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from polyseme.errors.wording import listing
from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.day_numbers import DateColumn
from polyseme.readers.extra_columns import ExtraColumns
from polyseme.readers.fields import LABELS, cell_text, read_row
from polyseme.readers.records import Dialect, Items, Skip
from polyseme.readers.split_years import SplitYears
from polyseme.readers.tables import DELIMITED_SUFFIXES, read_rows
from polyseme.readers.tables.header import ROW_NAMES, Header, Row, column_name

log = logging.getLogger(__name__)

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
_NOT_METADATA = ("context_", "indexes_", ROW_NAMES)  # the copies of the context, and their offsets
_ROWS_TO_JUDGE_BY = 100


def read_dwug(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield a word's usages. Without a lemma, they take the name of their folder."""
    rows = read_rows(path, _HEADER, dialect.encoding, bare_tabs=True)
    first_rows = list(islice(rows, _ROWS_TO_JUDGE_BY))
    sample = [row.fields for row in first_rows if isinstance(row, Row)]
    header = list(sample[0]) if sample else []
    dialect = replace(dialect, columns=_mappings_that_apply(name, header, dialect))
    columns = _COLUMNS | dict(dialect.columns)
    others = [column for column in header if column not in columns.values()]
    others = [column for column in others if not column.startswith(_NOT_METADATA)]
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


FORMAT = Format(
    name="DWUG",
    recognises=_is_dwug,
    read=read_dwug,
    data_set_root=_data_set_root,
    lists_usages=True,
)
