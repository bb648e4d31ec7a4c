"""Files that give senses by id."""

from pathlib import Path

from polyseme.errors import InputError
from polyseme.files.spreadsheets import unguarded
from polyseme.readers.corpora.raganato import KEY_SUFFIX, read_keys
from polyseme.readers.decoding import NOT_UNICODE
from polyseme.readers.fields import cell_text
from polyseme.readers.lines import has_undecoded
from polyseme.readers.tables import read_all_rows
from polyseme.readers.tables.header import Header
from polyseme.types import Labels


def read_labels(path: Path, consequence: str = "No label was set.") -> Labels:
    """Read a Raganato key file, or a table with `id`, `sense` and perhaps `corpus`.

    A row without a sense is left out. `consequence` ends the error for a bad one.
    """
    if path.name.endswith(KEY_SUFFIX):
        return {(None, usage_id): keys[0] for usage_id, keys in read_keys(path).items()}
    senses: Labels = {}
    for line, fields in read_all_rows(path, Header(["id", "sense"]), consequence):
        corpus = _label(fields.get("corpus"))
        usage_id = _label(fields.get("id"))
        sense = _label(fields.get("sense"))
        if sense is None:
            continue
        if has_undecoded(f"{corpus}{usage_id}{sense}"):
            raise InputError(f"{path}, line {line}: {NOT_UNICODE}. {consequence}".rstrip())
        if usage_id is None:
            raise InputError(f"{path}, line {line}: the row has no id. {consequence}".rstrip())
        if senses.setdefault((corpus, usage_id), sense) != sense:
            raise InputError(f"{path}, line {line}: {usage_id} has another sense above. Keep one.")
    if not senses:
        raise InputError(f"{path} has no row with both an id and a sense.")
    return senses


def _label(cell: object) -> str | None:
    """Return a cell's text, without the guard that our own CSV files put before a formula."""
    text = cell_text(cell)
    return None if text is None else unguarded(text)
