"""Counting the input's documents that have no date, or that repeat another."""

import hashlib
import sqlite3
from collections.abc import Iterator
from itertools import groupby

from polyseme.readers.discovery import Source
from polyseme.readers.records import Items, Record, Skip
from polyseme.readers.skips import SkipTally, place

SCHEMA = "CREATE TABLE documents (file TEXT, line INT, name TEXT, dated INT, digest BLOB);"


def registered(items: Items, source: Source, database: sqlite3.Connection) -> Items:
    """Pass `items` on. Raw text is compared by its sentences, and other files by their bytes."""
    has_raw_text = False
    for key, group in groupby(items, _document_of):
        if key is None:
            yield from group
            continue
        (name, is_raw, _), digest, line, dated = key, hashlib.blake2b(digest_size=16), None, True
        for record in _records(group):
            line, dated = record.line if line is None else line, dated and bool(record.date)
            if is_raw:
                digest.update(record.text.encode(errors="replace") + b" ")
            yield record
        if is_raw or not dated:
            _insert(database, source.name, line, name, dated, digest.digest() if is_raw else None)
        has_raw_text |= is_raw
    if not has_raw_text and source.path.stat().st_size > 8:  # more than an empty file's marks
        _insert(database, source.name, 0, None, True, source.content.encode())


def note_odd_documents(database: sqlite3.Connection, skips: SkipTally) -> None:
    undated = """SELECT file, min(line), name FROM documents WHERE NOT dated
        GROUP BY file, coalesce(name, CASE WHEN digest NOT NULL THEN line END)
        ORDER BY min(rowid)"""
    for file, line, name in database.execute(undated):
        skips.note("undated", "it has no date", file, line, "" if name == file else name or "")
    copies = """SELECT d.file, d.line, first.file, first.line FROM documents d JOIN (
        SELECT digest, min(rowid) AS row, file, line FROM documents GROUP BY 1 HAVING count(*) > 1
    ) first USING (digest) WHERE d.rowid > row ORDER BY d.rowid"""
    for file, line, *first in database.execute(copies):
        skips.note("duplicate", "it repeats another", file, line, place(*first))


def _document_of(item: Record | Skip) -> tuple[str | None, bool, int] | None:
    """Without names, each row of raw text is a document, and all of a file's usages are one."""
    if isinstance(item, Skip):
        return None
    is_raw = not item.spans and item.lemmas is None
    return item.document, is_raw, item.line if is_raw and not item.document else 0


def _records(items: Iterator[Record | Skip]) -> Iterator[Record]:
    return (item for item in items if isinstance(item, Record))


def _insert(database: sqlite3.Connection, *values: object) -> None:
    database.execute("INSERT INTO documents VALUES (?, ?, ?, ?, ?)", values)
