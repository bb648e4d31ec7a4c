"""Finding the input's documents that have no date, or that repeat another."""

import hashlib
import sqlite3
from collections.abc import Iterator
from itertools import groupby
from typing import cast

from polyseme.readers.discovery import Source
from polyseme.readers.records import Items, Record, Skip
from polyseme.readers.skips import SkipTally, place

SCHEMA = "CREATE TABLE documents (file TEXT, line INT, name TEXT, dated INT, digest BLOB);"

_EMPTY_FILE_BYTES = 8  # at most a byte order mark and a line end

# A document without a name is a row of raw text, which has a digest, or all of a file's usages.
_SELECT_UNDATED = """
SELECT file, min(line), name FROM documents WHERE NOT dated
GROUP BY file, coalesce(name, CASE WHEN digest NOT NULL THEN line END)
ORDER BY min(rowid)
"""

_SELECT_COPIES = """
SELECT copy.file, copy.line, first.file, first.line
FROM documents AS copy JOIN (
    SELECT digest, min(rowid) AS row, file, line FROM documents GROUP BY digest HAVING count(*) > 1
) AS first USING (digest)
WHERE copy.rowid > first.row
ORDER BY copy.rowid
"""


def register(items: Items, source: Source, database: sqlite3.Connection) -> Items:
    """Pass on the items of a file, and enter its documents in the plan's database on the way.

    Raw text is compared by its sentences, and other files by their bytes.
    """
    has_raw_text = False
    for document, group in groupby(items, _document_of):
        if document is None:
            yield from group
            continue
        name, is_raw, _ = document
        has_raw_text |= is_raw
        records = cast(Iterator[Record], group)
        yield from _register_document(records, source, database, name, is_raw=is_raw)
    if not has_raw_text and source.path.stat().st_size > _EMPTY_FILE_BYTES:
        _insert(database, source, line=0, name=None, dated=True, digest=source.content.encode())


def note_odd_documents(database: sqlite3.Connection, skips: SkipTally) -> None:
    """Note the registered documents that have no date, and then those that repeat another."""
    for file, line, name in database.execute(_SELECT_UNDATED):
        detail = name if name and name != file else ""
        skips.note("undated", "it has no date", file, line, detail)
    for file, line, first_file, first_line in database.execute(_SELECT_COPIES):
        skips.note("duplicate", "it repeats another", file, line, place(first_file, first_line))


def _document_of(item: Record | Skip) -> tuple[str | None, bool, int] | None:
    """Return what the records of one document share: its name, whether it is raw text, and a line.

    Without names, each row of raw text is a document, and all of a file's usages are one.
    """
    if isinstance(item, Skip):
        return None
    is_raw = not item.spans and item.lemmas is None
    line = item.line if is_raw and not item.document else 0
    return item.document, is_raw, line


def _register_document(
    records: Iterator[Record],
    source: Source,
    database: sqlite3.Connection,
    name: str | None,
    *,
    is_raw: bool,
) -> Iterator[Record]:
    """Pass on one document's records, and enter it if it could be a copy or has no date."""
    sentences = hashlib.blake2b(digest_size=16)
    first_line = None
    is_dated = True
    for record in records:
        if first_line is None:
            first_line = record.line
        if not record.date:
            is_dated = False
        if is_raw:
            sentences.update(record.text.encode(errors="replace") + b" ")
        yield record
    if is_raw or not is_dated:
        digest = sentences.digest() if is_raw else None
        _insert(database, source, line=first_line, name=name, dated=is_dated, digest=digest)


def _insert(
    database: sqlite3.Connection,
    source: Source,
    *,
    line: int | None,
    name: str | None,
    dated: bool,
    digest: bytes | None,
) -> None:
    database.execute(
        "INSERT INTO documents (file, line, name, dated, digest) VALUES (?, ?, ?, ?, ?)",
        (source.name, line, name, dated, digest),
    )
