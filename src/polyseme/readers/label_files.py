"""Files that give senses by id."""

from pathlib import Path

from polyseme.errors import InputError
from polyseme.files.spreadsheets import unguarded
from polyseme.readers.corpora.raganato import KEY_SUFFIX, read_keys
from polyseme.readers.corpora.usage_files import read_rows
from polyseme.readers.decoding import NOT_UNICODE, UNDECODED
from polyseme.readers.fields import cell_text
from polyseme.readers.records import Skip
from polyseme.readers.tables.delimited import Header
from polyseme.types import Labels


def read_labels(path: Path) -> Labels:
    """A Raganato key file, or the columns `id`, `sense` (if not empty) and `corpus`."""
    if path.name.endswith(KEY_SUFFIX):
        return {(None, name): keys[0] for name, keys in read_keys(path).items()}
    senses: Labels = {}
    for row in read_rows(path, Header(["id", "sense"])):
        if isinstance(row, Skip):
            raise InputError(f"{path}, line {row.line}: {row.reason}. No label was set.")
        line, fields = row
        cells = (cell_text(fields.get(column)) for column in ("corpus", "id", "sense"))
        corpus, name, sense = (cell and unguarded(cell) for cell in cells)
        if sense is None:
            continue
        if UNDECODED.search(f"{corpus}{name}{sense}"):
            raise InputError(f"{path}, line {line}: {NOT_UNICODE}. No label was set.")
        if name is None:
            raise InputError(f"{path}, line {line}: the row has no id. No label was set.")
        if senses.setdefault((corpus, name), sense) != sense:
            raise InputError(f"{path}, line {line}: {name} has another sense above. Keep one.")
    if not senses:
        raise InputError(f"{path} has no row with both an id and a sense.")
    return senses
