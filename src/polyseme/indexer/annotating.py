"""Joining a metadata table with the documents of a store, or of a job's input."""

import logging
from collections.abc import Collection, Set
from dataclasses import replace

import pyarrow.compute as pc

from polyseme.errors import InputError
from polyseme.indexer.plan import Plan
from polyseme.readers.metadata import Matches, MetadataTable
from polyseme.readers.records import SkipTally
from polyseme.results.store import AnnotateResult
from polyseme.store.annotations import (
    Annotations,
    NamedDocument,
    documents_in,
    stage_annotations,
    stored_documents,
)
from polyseme.store.parts import Part, read_sources, write_sources
from polyseme.store.tables import with_column, with_columns
from polyseme.store.writer import Writer

log = logging.getLogger(__name__)

_DATED_BY = "the metadata table"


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
        dated_by = pc.if_else(has_new_date, _DATED_BY, passages["dated_by"])
        chunk.write("passages", with_column(annotations.applied_to(passages), "dated_by", dated_by))


def _join(
    table: MetadataTable, documents: Collection[NamedDocument], skips: SkipTally
) -> tuple[Annotations, Matches]:
    in_order = sorted(documents, key=lambda document: [part or "" for part in reversed(document)])
    matches = table.match(dict.fromkeys((file, name) for *_, name, file in in_order), skips)
    fields = {
        (source, corpus, name): matches.fields[file, name]
        for source, corpus, name, file in in_order
        if (file, name) in matches.fields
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
