"""Taking a view or a corpus out of a store."""

from collections.abc import Iterable, Set
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from polyseme.errors import InputError, listing
from polyseme.store.manifest import FULL, Manifest, Segment, ViewSpec
from polyseme.store.parts import DEFAULT_CORPUS, SourceRecord, read_sources, write_sources
from polyseme.store.readings import counted_sources, without
from polyseme.store.segments import rewrite
from polyseme.store.snapshot import Snapshot
from polyseme.store.writer import Writer
from polyseme.types import Rows

SourceAndCorpus = tuple[str, str]  # the key of the file that a usage came from, and its corpus


def remove_view(writer: Writer, name: str) -> None:
    """Delete a view and its vectors at once: its readers have no newer one to move on to."""
    manifest = writer.manifest
    segments = []
    for segment in manifest.segments:
        vectors = {view: part for view, part in segment.vectors.items() if view != name}
        segments.append(replace(segment, vectors=vectors))
    writer.commit(
        views=views_without(manifest, name),
        default_view=None if manifest.default_view == name else manifest.default_view,
        segments=tuple(segments),
        grace=False,
    )


def views_without(manifest: Manifest, name: str) -> tuple[ViewSpec, ...]:
    """Return the views that would be left without this one, provided that they can stand alone."""
    gone = manifest.view(name)
    views = tuple(view for view in manifest.views if view is not gone)
    mask_views = [view.name for view in views if view.masks]
    if name == FULL and mask_views:
        raise InputError(f"Sense masks read the full vectors. Remove {listing(mask_views)} first.")
    if not views:
        remedy = "Make another with `polyseme compress`" if name == FULL else "Delete the store"
        raise InputError(f"{name} holds the store's only vectors. {remedy}.")
    return views


def remove_corpus(writer: Writer, corpus: str) -> int:
    """Delete a corpus, so that its files can be indexed again, and return its number of usages."""
    snapshot = writer.snapshot()
    snapshot.require_corpus(corpus)
    stored = sources_in(snapshot) | counted_sources(snapshot)
    gone = {(key, its_corpus) for key, its_corpus in stored if its_corpus == corpus}

    records = read_sources(writer.root, writer.manifest.sources)
    losing_usages = set(owning_records(gone, records).values())
    keeping_usages = set(owning_records(stored - gone, records).values())
    kept = []
    for record in records:
        if record.barren and record.corpus == corpus:
            continue
        if (record.key, record.corpus) not in losing_usages:
            kept.append(record)
        elif (record.key, record.corpus) in keeping_usages:  # its file names several corpora
            kept.append(replace(record, finished=()))

    readings = without(
        writer.root,
        writer.manifest.readings,
        lambda passages: pc.equal(passages["corpus"], corpus).to_numpy(),
    )
    writer.commit(
        segments=segments_without(snapshot, gone),
        sources=write_sources(writer.root, kept),
        readings=tuple(readings),
        retired={},
        grace=False,
    )
    return len(snapshot) - len(writer.snapshot())


def sources_in(snapshot: Snapshot) -> set[SourceAndCorpus]:
    """Return where the stored usages came from. This reads a column of the whole store."""
    found = set()
    for _, rows in snapshot.segments():
        sources, _ = _sources_of_rows(snapshot, rows)
        found.update(sources)
    return found


def owning_records(
    sources: Iterable[SourceAndCorpus], records: Iterable[SourceRecord]
) -> dict[SourceAndCorpus, SourceAndCorpus]:
    """Map each source to the key and corpus of the record that its usages came in under.

    The two differ where a file's own `corpus` column named the corpus.
    """
    recorded = {(record.key, record.corpus) for record in records if not record.barren}
    return {
        (key, corpus): (key, corpus if (key, corpus) in recorded else DEFAULT_CORPUS)
        for key, corpus in sources
    }


def segments_without(snapshot: Snapshot, gone: Set[SourceAndCorpus]) -> tuple[Segment, ...]:
    """Return the segments less the usages of these sources, writing those that lose some anew."""
    segments = []
    for segment, rows in snapshot.segments():
        sources, source_of_row = _sources_of_rows(snapshot, rows)
        source_stays = np.array([source not in gone for source in sources])
        kept = np.flatnonzero(source_stays[source_of_row])
        if len(kept) == len(rows):
            segments.append(segment)
        elif len(kept):
            segments.append(rewrite(snapshot.of([segment]), kept))
    return tuple(segments)


def _sources_of_rows(snapshot: Snapshot, rows: Rows) -> tuple[list[SourceAndCorpus], Rows]:
    """Return the distinct sources of `rows`, and each row's place among them."""
    table = snapshot.table(rows, ["source", "corpus"])
    joined = pc.binary_join_element_wise(table["source"], table["corpus"], " ")
    coded = joined.combine_chunks().dictionary_encode()
    sources = []
    for name in coded.dictionary.to_pylist():
        key, _, corpus = name.partition(" ")  # a key has no spaces
        sources.append((key, corpus))
    return sources, coded.indices.to_numpy()
