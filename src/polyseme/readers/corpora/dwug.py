"""The `uses.csv` files of a Diachronic Word Usage Graph data set.

The clusters are not read. They are the gold standard, and must not become labels that a view
could be fitted on.
"""

from pathlib import Path

from polyseme.readers.corpora.base import Format, Preview
from polyseme.readers.day_numbers import DateColumn
from polyseme.readers.fields import cell_text, read_row
from polyseme.readers.records import Dialect, Items, Skip
from polyseme.readers.tables.delimited import Header, read_delimited


def read_dwug(path: Path, name: str, dialect: Dialect) -> Items:
    dates = DateColumn(())  # judged only at the end, so a file with day numbers is refused
    for row in read_delimited(path, Header(["context", "indexes_target_token"]), bare_tabs=True):
        if isinstance(row, Skip):
            yield row
            continue
        line, fields = row
        if not fields.get("indexes_target_token", "").strip():
            yield Skip("the row has no indexes_target_token", line)
            continue
        dates.is_day_number(cell_text(fields.get("date")))
        usage = {
            "text": fields.get("context"),
            "spans": fields["indexes_target_token"],
            "id": fields.get("identifier"),
            "word": fields.get("lemma") or path.parent.name,
            **{column: fields.get(column) for column in ("pos", "date", "grouping")},
        }
        yield from read_row(usage, line, dialect)
    dates.finish(path)


def _is_dwug(file: Preview) -> bool:
    return file.suffix in (".csv", ".tsv") and b"indexes_target_token" in file.start


def _data_set_root(path: Path) -> Path | None:
    if path.stem != "uses":
        return None
    folder = path.absolute().parent
    return folder.parent.parent if folder.parent.name == "data" else folder


FORMAT = Format(name="DWUG", recognises=_is_dwug, read=read_dwug, data_set_root=_data_set_root)
