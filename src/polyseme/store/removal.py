"""Taking things out of a store."""

from collections.abc import Iterable, Set
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from polyseme.errors import InputError
from polyseme.errors.wording import listing
from polyseme.store.manifest import FULL, Manifest, Segment, ViewSpec
from polyseme.store.segment import rewrite
from polyseme.store.snapshot import Snapshot
from polyseme.store.sources import DEFAULT_CORPUS, SourceRecord, read_sources, write_sources
from polyseme.store.writer import Writer
from polyseme.types import Rows

SourceAndCorpus = tuple[str, str]  # a source's key, and a corpus


def views_without(manifest: Manifest, name: str) -> tuple[ViewSpec, ...]:
    """The views that would be left, provided that they can stand alone."""
    gone = manifest.view(name)
    views = tuple(view for view in manifest.views if view is not gone)
    if name == FULL and (masks := [view.name for view in views if view.masks]):
        raise InputError(f"Sense masks read the full vectors. Remove {listing(masks)} first.")
    if not views:
        remedy = "Make another with `polyseme compress`" if name == FULL else "Delete the store"
        raise InputError(f"{name} holds the store's only vectors. {remedy}.")
    return views


def remove_view(writer: Writer, name: str) -> None:
    manifest = writer.manifest
    writer.commit(
        views=views_without(manifest, name),
        default_view=None if manifest.default_view == name else manifest.default_view,
        segments=tuple(
            replace(segment, vectors={v: part for v, part in segment.vectors.items() if v != name})
            for segment in manifest.segments
        ),
        grace=False,  # a reader of this view has no newer one to move on to
    )


def remove_corpus(writer: Writer, corpus: str) -> int:
    """Return the number of usages removed. Its files can be indexed again."""
    snapshot, records = writer.snapshot(), read_sources(writer.root, writer.manifest.sources)
    snapshot.require_corpus(corpus)
    origins = sources_in(snapshot)
    gone = {(key, own) for key, own in origins if own == corpus}
    touched, left = (set(owning_records(own, records).values()) for own in (gone, origins - gone))
    kept = [
        replace(record, finished=()) if (record.key, record.corpus) in touched else record
        for record in records
        if (record.key, record.corpus) not in touched - left
        and not (record.barren and record.corpus == corpus)
    ]
    segments, sources = segments_without(snapshot, gone), write_sources(writer.root, kept)
    writer.commit(segments=segments, sources=sources, retired={}, grace=False)
    return len(snapshot) - len(writer.snapshot())


def sources_in(snapshot: Snapshot) -> set[SourceAndCorpus]:
    return {origin for _, rows in snapshot.segments() for origin in _origins(snapshot, rows)[0]}


def owning_records(
    origins: Iterable[SourceAndCorpus], records: Iterable[SourceRecord]
) -> dict[SourceAndCorpus, SourceAndCorpus]:
    """The key and corpus of the record that each origin's usages came in under."""
    named = {(record.key, record.corpus) for record in records if not record.barren}
    return {own: own if own in named else (own[0], DEFAULT_CORPUS) for own in origins}


def segments_without(snapshot: Snapshot, gone: Set[SourceAndCorpus]) -> tuple[Segment, ...]:
    segments = []
    for segment, rows in snapshot.segments():
        origins, numbers = _origins(snapshot, rows)
        kept = np.flatnonzero(np.array([origin not in gone for origin in origins])[numbers])
        if len(kept):
            segments.append(
                segment if len(kept) == len(rows) else rewrite(snapshot.of([segment]), kept)
            )
    return tuple(segments)


def _origins(snapshot: Snapshot, rows: Rows) -> tuple[list[SourceAndCorpus], Rows]:
    """The distinct ones, and each row's place among them."""
    joined = pc.binary_join_element_wise(*snapshot.table(rows, ["source", "corpus"]).columns, " ")
    coded = joined.combine_chunks().dictionary_encode()
    origins = [both.partition(" ")[::2] for both in coded.dictionary.to_pylist()]
    return origins, coded.indices.to_numpy()
