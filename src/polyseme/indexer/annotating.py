"""Joining a metadata table with the documents of a store, or of a job's input."""

import logging
from collections.abc import Collection, Iterable

import pyarrow.compute as pc

from polyseme.errors import InputError
from polyseme.indexer.plan import Plan
from polyseme.readers.metadata_table import Matches, MetadataTable
from polyseme.readers.skips import SkipTally
from polyseme.results.store import AnnotateResult
from polyseme.store.annotations import (
    Annotations,
    NamedDocument,
    documents_in,
    stage_annotations,
    stored_documents,
)
from polyseme.store.columns import with_column, with_columns
from polyseme.store.snapshot import Snapshot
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
        writer.commit()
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
    table: MetadataTable, plan: Plan, snapshot: Snapshot, stored_keys: set[str], skips: SkipTally
) -> Annotations:
    """Join the table with the plan's documents, and those of the inputs that are `stored`."""
    documents: set[NamedDocument] = set()
    for passages in plan.passages():
        documents |= documents_in(passages)
    if stored_keys:
        documents |= {found for found in stored_documents(snapshot) if found[0] in stored_keys}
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
    in_order = _sorted(documents)
    matches = table.match(dict.fromkeys((file, name) for _, file, name in in_order), skips)
    fields = {
        (source, name): matches.fields[file, name]
        for source, file, name in in_order
        if (file, name) in matches.fields
    }
    return Annotations.of(fields), matches


def _sorted(documents: Iterable[NamedDocument]) -> list[NamedDocument]:
    return sorted(documents, key=lambda found: (found[1], found[2] or "", found[0]))
