"""Finding the input's documents that have no date, or that repeat another."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa

from polyseme.indexer.chunks import Chunk
from polyseme.readers.records import Items, Record, Skip, SkipTally, place
from polyseme.readers.sources import Source
from polyseme.store.annotations import Annotations
from polyseme.store.parts import DEFAULT_CORPUS
from polyseme.store.tables import with_columns

_EMPTY_FILE_BYTES = 8  # at most a byte order mark and a line end
_DIGEST_BYTES = 16
_SCHEMA = pa.schema(
    [
        ("input", pa.int32()),
        ("source", pa.string()),
        ("corpus", pa.string()),
        ("file", pa.string()),
        ("line", pa.int64()),
        ("document", pa.string()),
        ("is_dated", pa.bool_()),
        ("digest", pa.binary()),
    ]
)


class Document(NamedTuple):
    """A document of the input. One without a name is a row of raw text, or all a file's usages.

    Attributes:
        digest: Of its sentences if it is raw text. Other files have an entry for their bytes.
    """

    input: int
    source: str
    corpus: str | None
    file: str
    line: int
    document: str | None
    is_dated: bool
    digest: bytes | None


def register(
    items: Items, number: int, source: Source, corpus: str | None, enter: Callable[[Document], None]
) -> Items:
    """Pass on the items of the job's file with this number, and `enter` its documents."""
    whole_file = Document(number, source.key, corpus, source.name, 0, None, True, None)
    has_raw_text = False
    for document, group in groupby(items, _document_of):
        if document is None:
            yield from group
            continue
        name, is_raw, _ = document
        has_raw_text |= is_raw
        records = cast(Iterator[Record], group)
        yield from _register_one(records, whole_file._replace(document=name), enter, is_raw=is_raw)
    if not has_raw_text and source.path.stat().st_size > _EMPTY_FILE_BYTES:
        enter(whole_file._replace(digest=source.content.encode()))


def documents_table(documents: Sequence[Document]) -> pa.Table:
    """Return the documents as a chunk keeps them."""
    return pa.Table.from_pylist([document._asdict() for document in documents], _SCHEMA)


def note_odd_documents(
    chunks: Sequence[Chunk], void: Collection[int], annotations: Annotations, skips: SkipTally
) -> None:
    """Note the documents that have no date, and then those that repeat another.

    `void` has the numbers of the files that turned out to be unreadable.
    """

    def tables() -> Iterator[pa.Table]:
        for chunk in chunks:
            table = chunk.read("documents")
            yield table.filter(~np.isin(table["input"].to_numpy(), list(void)))

    _note_undated(tables(), annotations, skips)
    _note_copies(tables(), _repeated_digests(tables()), skips)


def _note_undated(tables: Iterator[pa.Table], annotations: Annotations, skips: SkipTally) -> None:
    noted: set[tuple[int, str | None]] = set()
    for table in tables:
        dates = with_columns(annotations.applied_to(table), ["date"])["date"]
        is_undated = ~table["is_dated"].to_numpy() & dates.is_null().to_numpy()
        for document in _rows(table.filter(is_undated)):
            name = document.document
            if name or not document.digest:  # which may come in several pieces
                if (document.input, name) in noted:
                    continue
                noted.add((document.input, name))
            detail = name if name and name != document.file else ""
            skips.note("undated", "it has no date", document.file, document.line, detail)


def _repeated_digests(tables: Iterator[pa.Table]) -> set[bytes]:
    """Return the digests that occur more than once, without the zeros that they may end in."""
    kind = np.dtype(f"S{_DIGEST_BYTES}")
    pieces = [np.array(table["digest"].drop_null().to_pylist(), kind) for table in tables]
    digests, counts = np.unique(np.concatenate([np.empty(0, kind), *pieces]), return_counts=True)
    return set(digests[counts > 1].tolist())


def _note_copies(tables: Iterator[pa.Table], repeated: set[bytes], skips: SkipTally) -> None:
    if not repeated:
        return
    first_places: dict[bytes, str] = {}
    for table in tables:
        for document in _rows(table):
            digest = (document.digest or b"").rstrip(b"\0")
            if digest in first_places:
                first = first_places[digest]
                skips.note("duplicate", "it repeats another", document.file, document.line, first)
            elif digest in repeated:
                first_places[digest] = place(document.file, document.line)


def _rows(table: pa.Table) -> Iterator[Document]:
    return map(Document, *table.to_pydict().values())


def _document_of(item: Record | Skip) -> tuple[str | None, bool, int] | None:
    """Return what the records of one document share: its name, whether it is raw text, and a line.

    Without names, each row of raw text is a document, and all of a file's usages are one.
    """
    if isinstance(item, Skip):
        return None
    is_raw = not item.spans and item.lemmas is None
    line = item.line if is_raw and not item.document else 0
    return item.document, is_raw, line


def _register_one(
    records: Iterator[Record],
    document: Document,
    enter: Callable[[Document], None],
    *,
    is_raw: bool,
) -> Iterator[Record]:
    """Pass on one document's records, and enter it if it could be a copy or has no date."""
    sentences = hashlib.blake2b(digest_size=_DIGEST_BYTES)
    first_line = None
    is_dated = True
    for record in records:
        if first_line is None:
            first_line = record.line
            document = document._replace(corpus=document.corpus or record.corpus or DEFAULT_CORPUS)
        if not record.date:
            is_dated = False
        if is_raw:
            sentences.update(record.text.encode(errors="replace") + b" ")
        yield record
    if is_raw or not is_dated:
        digest = sentences.digest() if is_raw else None
        enter(document._replace(line=first_line or 0, is_dated=is_dated, digest=digest))
