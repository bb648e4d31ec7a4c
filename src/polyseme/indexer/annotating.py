"""Giving documents what a metadata table says of them."""

import logging
from collections import defaultdict
from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError
from polyseme.readers.metadata import Matches, MetadataTable
from polyseme.readers.records import SkipTally
from polyseme.results.store import AnnotateResult
from polyseme.store.annotations import stage_annotations
from polyseme.store.counts import Catalogue
from polyseme.store.tables import distinct_rows, distinct_tuples, metadata_field
from polyseme.store.text import text_of
from polyseme.store.volumes import OWN_FIELDS
from polyseme.store.writer import Writer

log = logging.getLogger(__name__)

NAMES = ("corpus", "file", "document", "source")  # what `fields_from` needs of passages


def annotate_store(writer: Writer, table: MetadataTable, corpus: str | None) -> AnnotateResult:
    """Give the documents of a corpus, or all, what the table says of them, in one commit."""
    snapshot = writer.snapshot()
    passages = text_of(snapshot).passages([*NAMES, "number"])
    if not len(passages):
        raise InputError("The store has no documents to annotate. Run `polyseme index` first.")
    corpora = Catalogue.beside(snapshot).counts("corpora")
    if corpus is not None:
        Catalogue.beside(snapshot).require_corpus(corpus)
        passages = passages.filter(pc.equal(passages["corpus"], corpus))
    skips = SkipTally()
    fields, matches = fields_from(table, passages, corpora, skips)
    if skips.total():
        log.warning("Skipped %s.", skips)
    changed = annotate_passages(writer, passages, fields)
    if writer.has_staged_changes:
        writer.record("annotate", table=table.path.name, corpus=corpus)
        writer.commit()
    return AnnotateResult(
        key=matches.key,
        columns=tuple(dict.fromkeys(name for row in matches.fields.values() for name in row)),
        documents=len(matches.fields),
        changed=changed,
        unmatched_rows=matches.unmatched_rows,
        repeated_keys=matches.repeated_keys,
        unmatched_documents=matches.unmatched_documents,
    )


def fields_from(
    table: MetadataTable, passages: pa.Table, corpora: Collection[str], skips: SkipTally
) -> tuple[pa.Table, Matches]:
    """Return the fields that a table has for each passage, and how its rows were matched."""
    distinct, owners = distinct_rows(passages.select(NAMES[:3]))
    documents = list(zip(*distinct.to_pydict().values(), strict=True))
    sources = defaultdict[str, set[str]](set)
    for file, source in distinct_tuples(passages.select(["file", "source"])):
        sources[file].add(source)
    matches = table.match(
        sorted(documents, key=lambda document: [part or "" for part in document[::-1]]),
        skips,
        spanning={file for file, keys in sources.items() if len(keys) == 1},
        other_corpora=set(corpora) - {corpus for corpus, _, _ in documents},
    )
    rows = [matches.fields.get(document, {}) for document in documents]
    columns = {
        name if name in OWN_FIELDS else metadata_field(name): [row.get(name) for row in rows]
        for name in dict.fromkeys(["date", *(name for row in rows for name in row)])
    }
    return pa.table(columns, pa.schema(dict.fromkeys(columns, pa.string()))).take(owners), matches


def annotate_passages(writer: Writer, passages: pa.Table, fields: pa.Table) -> int:
    """Stage these `fields` for stored `passages`, and return how many usages that changes."""
    numbers, firsts = np.unique(passages["number"].to_numpy(), return_index=True)
    return stage_annotations(writer, fields.take(firsts).append_column("number", [numbers]))
