"""Giving a job's documents their metadata: a table's, and the dates that the store has.

A file that has been renamed, or is read by another pattern or by newer rules, would otherwise have
usages and counts of two dates. Replacing or annotating it changes its date.
"""

import logging
from collections.abc import Collection, Set
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError
from polyseme.indexer.plan import Plan
from polyseme.readers.dates.names import BY_FILE, BY_FOLDER
from polyseme.readers.metadata import Matches, MetadataTable
from polyseme.readers.records import SkipTally
from polyseme.results.store import AnnotateResult
from polyseme.store.annotations import (
    DOCUMENT_KEY,
    Annotations,
    NamedDocument,
    document_parts,
    documents_in,
    stage_annotations,
    stored_documents,
)
from polyseme.store.parts import Part, read_sources, write_sources
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import (
    concatenated,
    distinct_rows,
    joined_keys,
    read_table,
    with_column,
    with_columns,
)
from polyseme.store.writer import Writer

log = logging.getLogger(__name__)

_BY_THE_TABLE = "the metadata table"

_BY_THE_STORE = "the store"


def annotate_store(writer: Writer, table: MetadataTable) -> AnnotateResult:
    """Give the store's documents what the table says of them, in one commit."""
    documents = stored_documents(writer.snapshot())
    if not documents:
        raise InputError("The store has no documents to annotate. Run `polyseme index` first.")
    skips = SkipTally()
    annotations, matches = _join(table, documents, skips)
    if skips.total():
        log.warning("Skipped %s.", skips)
    changed = stage_annotations(writer, annotations)
    if writer.has_staged_changes:
        writer.commit(sources=_with_files_unfinished(writer, annotations))
    return AnnotateResult(
        key=matches.key,
        columns=tuple(dict.fromkeys(name for row in matches.fields.values() for name in row)),
        documents=len(annotations),
        changed=changed,
        unmatched_rows=matches.unmatched_rows,
        repeated_keys=matches.repeated_keys,
        unmatched_documents=matches.unmatched_documents,
    )


def annotations_for_inputs(
    table: MetadataTable, plan: Plan, stored: Set[NamedDocument], skips: SkipTally
) -> Annotations:
    """Join the table with the plan's documents, and those of the inputs that are `stored`."""
    documents = set(stored)
    for passages in plan.passages():
        documents |= documents_in(passages)
    if not documents:
        return Annotations.of({})
    annotations, _ = _join(table, documents, skips)
    return annotations


def annotate_plan(plan: Plan, annotations: Annotations) -> None:
    """Give the passages of the plan their documents' annotations."""
    if not len(annotations):
        return
    for chunk in plan.chunks:
        passages = chunk.read("passages")
        given = annotations.values_for(annotations.rows_for(passages))
        has_new_date = with_columns(given, ["date"])["date"].is_valid()
        dated_by = pc.if_else(has_new_date, _BY_THE_TABLE, passages["dated_by"])
        chunk.write("passages", with_column(annotations.applied_to(passages), "dated_by", dated_by))


def _join(
    table: MetadataTable, documents: Collection[NamedDocument], skips: SkipTally
) -> tuple[Annotations, Matches]:
    in_order = sorted(documents, key=lambda document: [part or "" for part in reversed(document)])
    matches = table.match(
        dict.fromkeys((corpus, file, name) for _, corpus, name, file in in_order), skips
    )
    fields = {
        (source, corpus, name): matches.fields[corpus, file, name]
        for source, corpus, name, file in in_order
        if (corpus, file, name) in matches.fields
    }
    return Annotations.of(fields), matches


def _with_files_unfinished(writer: Writer, annotations: Annotations) -> Part:
    """Write the list of files so that a sample looks at these again: their strata may be new."""
    keys = set(annotations.table["source"].to_pylist())
    records = [
        replace(record, finished=()) if record.key in keys else record
        for record in read_sources(writer.root, writer.manifest.sources)
    ]
    return write_sources(writer.root, records)


def keep_stored_dates(plan: Plan, snapshot: Snapshot, known_keys: Set[str]) -> None:
    """Give the documents of known files their stored dates, unless they have some of their own."""
    keys = {source.key for source in plan.sources if not source.format.lists_usages} & known_keys
    if not keys or not len(snapshot):
        return
    stored = _only_dates(snapshot, pa.array(keys))
    stored_keys = joined_keys(stored, DOCUMENT_KEY)
    for chunk in plan.chunks:
        passages = chunk.read("passages")
        twin = pc.index_in(joined_keys(passages, DOCUMENT_KEY), stored_keys)
        dates = stored["date"].take(twin)
        is_by_name = pc.is_in(
            passages["dated_by"].fill_null(BY_FILE), pa.array([BY_FILE, BY_FOLDER])
        )
        differs = pc.not_equal(dates.fill_null(""), passages["date"].fill_null(""))
        changes = pc.and_(pc.and_(twin.is_valid(), is_by_name), differs)
        if pc.any(changes).as_py():
            for name, value in (("date", dates), ("dated_by", _BY_THE_STORE)):
                passages = with_column(passages, name, pc.if_else(changes, value, passages[name]))
            chunk.write("passages", passages)


def _only_dates(snapshot: Snapshot, keys: pa.Array) -> pa.Table:
    """Return the date, which may be null, of each document of these files that has just one."""
    found = []
    for part in document_parts(snapshot):
        table = read_table(snapshot.root, part, [*DOCUMENT_KEY, "date"])
        found.append(distinct_rows(table.filter(pc.is_in(table["source"], keys)))[0])
    dated, _ = distinct_rows(concatenated(found))
    _, documents = distinct_rows(dated.select(DOCUMENT_KEY))
    return dated.filter(np.bincount(documents)[documents] == 1)
