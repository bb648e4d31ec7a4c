"""Files that give senses by id."""

from pathlib import Path

from polyseme.errors import InputError
from polyseme.indexer.readers.fields import cell_text
from polyseme.indexer.readers.usage_files import read_rows
from polyseme.indexer.records import Skip


def read_labels(path: Path) -> dict[str, str | None]:
    """The `id` and `sense` columns. A row whose sense is empty is passed over."""
    senses: dict[str, str | None] = {}
    for row in read_rows(path, ["id", "sense"]):
        if isinstance(row, Skip):
            raise InputError(f"{path}, line {row.line}: {row.reason}. No label was set.")
        line, fields = row
        name, sense = cell_text(fields.get("id")), cell_text(fields.get("sense"))
        if sense is None:
            continue
        if name is None:
            raise InputError(f"{path}, line {line}: the row has no id. No label was set.")
        if senses.setdefault(name, sense) != sense:
            raise InputError(f"{path}, line {line}: {name} has another sense above. Keep one.")
    if not senses:
        raise InputError(f"{path} has no row with both an id and a sense.")
    return senses
