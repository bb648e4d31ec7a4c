"""Writing and merging segments, merging volumes, and taking a view out."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import InputError, listing
from polyseme.runtime.progress import Progress
from polyseme.runtime.supervision import release_freed_memory
from polyseme.store.manifest import FULL, Manifest, Segment, ViewSpec, Volume
from polyseme.store.parts import Part
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.store.tables import (
    METADATA_PREFIX,
    USAGES,
    concatenated,
    distinct_rows,
    metadata_fields,
    read_table,
    read_tags,
    renumbered,
    shifted,
    unpacked_bytes,
    with_column,
    with_tags,
    write_table,
)
from polyseme.store.vectors import Transform, to_float16, write_blocks, write_vectors
from polyseme.store.volumes import OpenVolume, VolumeTables, number_range, word_runs
from polyseme.store.writer import Writer
from polyseme.text.dates import last_year_of, year_of
from polyseme.types import Mask, Rows, Vectors

_BLOCK_BYTES = 1 << 27

# A merge holds its segments' tables in memory, so these bound a merged segment.
MOST_ROWS = 1 << 20
_MOST_TEXT_BYTES = 1 << 28
# An indexing job merges this many small segments, or none: small appends rewrite nothing.
_FEWEST_TO_MERGE = 8
MOST_SMALL_ROWS = MOST_ROWS // _FEWEST_TO_MERGE  # only `compact` merges a larger segment

Piece = TypeVar("Piece", Segment, Volume)


class SegmentTables(NamedTuple):
    """A segment's tables in memory.

    Attributes:
        usages: The stored columns. `text` is a row of `texts`, and `metadata` one of `metadata`.
        texts: The sentences, in the column `text`.
        metadata: Columns of metadata, if any. Its rows need be neither distinct nor all in use.
    """

    usages: pa.Table
    texts: pa.Table
    metadata: pa.Table


def write_segment(
    root: Path, tables: SegmentTables, full: Vectors, views: Sequence[ViewSpec]
) -> Segment:
    """Write new usages, which have their `word`, and their vectors in every view."""
    usages = tables.usages
    sentences = tables.texts["text"].cast(pa.binary()).to_pylist()
    digests = pa.array(list(map(zlib.crc32, sentences)), pa.uint32())
    texts = tables.texts.append_column("digest", digests)
    by_word = pc.sort_indices(usages["word"]).to_numpy()
    usages = usages.take(by_word)

    rounded = full[by_word] if full.dtype == np.float16 else to_float16(full[by_word])
    vectors = {}
    for view in views:
        if view.name == FULL:
            vectors[FULL] = write_vectors(root, rounded)
        elif not view.masks:
            transform = Transform.load(root, view.transform)
            vectors[view.name] = write_vectors(root, transform.encode(rounded.astype(np.float32)))
    words = usages["word"].combine_chunks()
    return _write_tables(root, tables._replace(usages=usages, texts=texts), words, vectors)


def rewrite(old: Snapshot, rows: Rows) -> Segment:
    """Write these rows of `old`, and only what they need of its tables, as one new segment."""
    by_word = pc.sort_indices(old.vocabulary.words_at(rows)).to_numpy()
    rows = rows[by_word]
    tables = _joined_tables(old)
    tables = tables._replace(usages=tables.usages.take(rows))

    vectors = {}
    for view in old.manifest.views:
        if not view.masks:
            blocks = in_blocks(rows, _BLOCK_BYTES // view.bytes_per_vector)
            stored = (old.stored(view.name, block) for block in blocks)
            vectors[view.name] = write_blocks(old.root, len(rows), stored)
    segment = _write_tables(old.root, tables, old.vocabulary.words_at(rows), vectors)
    if not old.tagged:
        return segment
    tags = concatenated([read_tags(old.root, each) for each in old.manifest.segments])
    return with_tags(old.root, segment, tags.take(rows))


def with_changed_usages(
    root: Path, segment: Segment, chosen: Mask, values: pa.Table, metadata: pa.Table, pointers: Rows
) -> Segment:
    """Return the segment with other values for its `chosen` usages, which point to `metadata`."""
    usages = read_table(root, segment.usages)
    order = np.where(chosen, len(usages) + np.cumsum(chosen) - 1, np.arange(len(usages)))
    for name in values.column_names:
        both = [*usages[name].chunks, *values[name].cast(usages[name].type).chunks]
        usages = with_column(usages, name, pa.chunked_array(both).take(order))
    old, old_pointers = _metadata_of(root, segment, usages)
    pointers = np.concatenate([old_pointers, len(old) + pointers])[order]
    return with_usages(root, segment, usages, concatenated([old, metadata]), pointers)


def with_usages(
    root: Path, segment: Segment, usages: pa.Table, metadata: pa.Table, pointers: Rows
) -> Segment:
    """Return the segment with other fields for its usages, and these rows of `metadata`."""
    return replace(segment, **_write_usages(root, usages, metadata, pointers))


def without_rows(snapshot: Snapshot, rows: Rows) -> tuple[Segment, ...]:
    """Return the segments less these ascending rows, writing those that lose some anew."""
    losses = {segment.words: within for segment, within in snapshot.split(rows)}
    segments = []
    for segment in snapshot.manifest.segments:
        if segment.words not in losses:
            segments.append(segment)
        elif len(kept := np.setdiff1d(np.arange(segment.rows), losses[segment.words])):
            segments.append(rewrite(snapshot.of([segment]), kept))
    return tuple(segments)


def compact(writer: Writer, progress: Progress) -> None:
    """Merge all the segments and volumes that fit together, and delete every replaced part."""
    groups = _groups(writer.manifest.segments, partial(_fullness, writer.root), small_only=False)
    _merge_groups(writer, [group for group in groups if len(group) > 1], progress)
    merge_volumes(writer, small_only=False)
    if writer.manifest.retired or writer.has_staged_changes:
        writer.commit(grace=False, retired={})


def merge_small_segments(writer: Writer, progress: Progress, *, more_to_come: bool) -> None:
    """Merge long runs of small segments. While more are to come, the last run may still grow."""
    groups = list(_groups(writer.manifest.segments, partial(_fullness, writer.root)))
    if more_to_come:
        groups.pop()
    _merge_groups(writer, [group for group in groups if len(group) >= _FEWEST_TO_MERGE], progress)


def merge_volumes(writer: Writer, *, small_only: bool = True) -> None:
    """Stage runs of volumes as one each. Those that lack some of their text stand alone."""

    def fullness(volume: Volume) -> float:
        return 1 if volume.counts else _fullness(writer.root, volume) or 1 / MOST_ROWS

    volumes = []
    for group in _groups(writer.manifest.volumes, fullness, small_only=small_only):
        if len(group) < (_FEWEST_TO_MERGE if small_only else 2):
            volumes += group
        else:
            tables = [OpenVolume(writer.root, volume).tables() for volume in group]
            volumes.append(VolumeTables.joined(tables).write(writer.root, writer.manifest.language))
    writer.stage(volumes=tuple(volumes))


def _joined_tables(snapshot: Snapshot) -> SegmentTables:
    """Read all tables, with the texts and the metadata numbered through the segments."""
    root = snapshot.root
    usage_tables = []
    text_tables = []
    metadata_tables = []
    texts_before = metadata_before = 0
    for segment in snapshot.manifest.segments:
        usages = read_table(root, segment.usages)
        metadata, pointers = _metadata_of(root, segment, usages)
        pointers = pointers + metadata_before
        metadata_tables.append(metadata)
        metadata_before += len(metadata)
        usages = usages.select(USAGES.names).append_column("metadata", [pointers])
        usage_tables.append(shifted(usages, "text", texts_before))
        text_tables.append(read_table(root, segment.texts))
        texts_before += len(text_tables[-1])
    return SegmentTables(*map(concatenated, (usage_tables, text_tables, metadata_tables)))


def _metadata_of(root: Path, segment: Segment, usages: pa.Table) -> tuple[pa.Table, Rows]:
    """Read a segment's metadata, or else one row of none, and each of its usages' row there."""
    if segment.metadata is None:
        return pa.table({"none": pa.nulls(1)}), np.zeros(len(usages), np.int64)
    return read_table(root, segment.metadata), np.asarray(usages["metadata"], np.int64)


def _write_tables(
    root: Path, tables: SegmentTables, words: pa.Array, vectors: dict[str, Part]
) -> Segment:
    in_use = np.flatnonzero(np.bincount(tables.usages["text"].to_numpy()))
    texts = tables.texts if len(in_use) == len(tables.texts) else tables.texts.take(in_use)
    usages = renumbered(tables.usages, "text", in_use)
    pointers = tables.usages["metadata"].to_numpy()
    return Segment(
        words=write_table(root, "words", word_runs(words.dictionary_encode())),
        texts=write_table(root, "texts", texts),
        vectors=vectors,
        **_write_usages(root, usages, tables.metadata, pointers),
    )


def _write_usages(
    root: Path, usages: pa.Table, metadata: pa.Table, pointers: Rows
) -> dict[str, Any]:
    """Write the usages and their metadata, and return the fields of `Segment` for them."""
    usages = usages.select(USAGES.names).cast(USAGES)
    in_use, pointers = np.unique(pointers, return_inverse=True)
    metadata = metadata.take(in_use) if metadata.columns else metadata
    fields: dict[str, Any] = {"metadata": None, "columns": ()}
    names = metadata_fields(metadata.column_names)
    if names := [name for name in names if metadata[name].null_count < len(metadata)]:
        distinct, numbers = distinct_rows(metadata.select(names))
        usages = usages.append_column("metadata", pa.array(numbers[pointers], pa.int32()))
        fields["metadata"] = write_table(root, "metadata", distinct)
        fields["columns"] = tuple(name.removeprefix(METADATA_PREFIX) for name in names)

    years = Counter[int]()
    dates = _value_counts(usages["date"])
    for date, count in dates.items():
        years[year_of(date)] += count
    return fields | {
        "rows": len(usages),
        "labelled": len(usages) - usages["sense"].null_count,
        "given_ids": len(usages) - usages["id"].null_count,
        "corpora": _value_counts(usages["corpus"]),
        "groupings": _value_counts(usages["grouping"]),
        "years": dict(years),
        "numbers": number_range(usages),
        "last_year": max(map(last_year_of, dates), default=None),
        "usages": write_table(root, "usages", usages),
    }


def _value_counts(column: pa.ChunkedArray) -> dict[str, int]:
    entries = pc.value_counts(column.drop_null()).to_pylist()
    return {entry["values"]: entry["counts"] for entry in entries}


def _fullness(root: Path, piece: Segment | Volume) -> float:
    """Return the share of a merged one that a segment or a volume takes."""
    return max(piece.rows / MOST_ROWS, unpacked_bytes(root, piece.texts) / _MOST_TEXT_BYTES)


def _groups(
    pieces: Sequence[Piece], fullness: Callable[[Piece], float], *, small_only: bool = True
) -> Iterator[list[Piece]]:
    """Yield runs of pieces that fit in one. With `small_only`, a large one stands alone."""
    group: list[Piece] = []
    filled = 0.0
    for piece in pieces:
        share = fullness(piece)
        if small_only and share > 1 / _FEWEST_TO_MERGE:
            share = 1
        if group and filled + share > 1:
            yield group
            group = []
            filled = 0
        group.append(piece)
        filled += share
    yield group


def _merge_groups(writer: Writer, groups: list[list[Segment]], progress: Progress) -> None:
    if not groups:
        return
    total = sum(segment.rows for group in groups for segment in group)
    with progress.bar("Compacting", total) as advance:
        for group in groups:
            release_freed_memory()
            old = writer.snapshot().of(group)
            merged = rewrite(old, np.arange(len(old)))
            segments = list(writer.manifest.segments)
            first = segments.index(group[0])
            segments[first : first + len(group)] = [merged]
            # Keeping the old parts would double the store. A reader that misses one starts again.
            writer.commit(segments=tuple(segments), grace=False)
            advance(merged.rows)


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
