"""The `uses.csv` files of a Diachronic Word Usage Graph data set.

The clusters are not read. They are the gold standard, and must not become labels that a view
could be fitted on.
"""

from pathlib import Path

from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.day_numbers import DateColumn
from polyseme.readers.fields import cell_text, read_row
from polyseme.readers.records import Dialect, Items, Skip
from polyseme.readers.tables import DELIMITED_SUFFIXES, read_rows
from polyseme.readers.tables.header import Header

_SPAN_COLUMN = "indexes_target_token"
_HEADER = Header(["context", _SPAN_COLUMN])


def read_dwug(path: Path, name: str, dialect: Dialect) -> Items:
    """Yield a word's usages. Without a lemma, they take the name of their folder."""
    dates = DateColumn(())  # judged only at the end, so a file with day numbers is refused
    for row in read_rows(path, _HEADER, dialect.encoding, bare_tabs=True):
        if isinstance(row, Skip):
            yield row
            continue
        line, fields = row
        if not fields[_SPAN_COLUMN].strip():
            yield Skip(f"the row has no {_SPAN_COLUMN}", line)
            continue
        dates.count(cell_text(fields.get("date")))
        usage = {
            "text": fields["context"],
            "spans": fields[_SPAN_COLUMN],
            "id": fields.get("identifier"),
            "word": fields.get("lemma") or path.parent.name,
            "pos": fields.get("pos"),
            "date": fields.get("date"),
            "grouping": fields.get("grouping"),
        }
        yield from read_row(usage, line, dialect)
    dates.finish(path)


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
