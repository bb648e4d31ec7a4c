"""Merging segments, so that a word's rows lie in few slices. Vectors pass through in blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.progress import Progress
from polyseme.store.manifest import Segment
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.store.tables import USAGES, read_table, write_table, write_words
from polyseme.store.vectors import write_blocks
from polyseme.store.writer import Writer

# A merge holds its segments' tables in memory, so these bound it.
MOST_ROWS, _MOST_TEXT_BYTES = 1 << 20, 1 << 26
# An indexing job merges this many small segments, or none: small appends rewrite nothing.
_MANY = 8
_BLOCK_BYTES = 1 << 27


def compact(writer: Writer, progress: Progress) -> None:
    groups = [group for group in _groups(writer.manifest.segments, small_only=False) if group[1:]]
    _merge_groups(writer, groups, progress)
    if writer.manifest.retired:
        writer.commit(grace=False, retired={})


def merge_small_segments(writer: Writer, progress: Progress, *, more_to_come: bool) -> None:
    groups = list(_groups(writer.manifest.segments, small_only=True))
    ready = groups[:-1] if more_to_come else groups
    _merge_groups(writer, [group for group in ready if len(group) >= _MANY], progress)


def _groups(segments: Sequence[Segment], *, small_only: bool) -> Iterator[list[Segment]]:
    """Runs of segments that fit in one."""
    group, load = list[Segment](), 0.0
    for segment in segments:
        share = max(segment.rows / MOST_ROWS, segment.texts.bytes / _MOST_TEXT_BYTES)
        share = 1 if small_only and share > 1 / _MANY else share
        if group and load + share > 1:
            yield group
            group, load = [], 0
        group.append(segment)
        load += share
    yield group


def _merge_groups(writer: Writer, groups: list[list[Segment]], progress: Progress) -> None:
    if not groups:
        return
    with progress.bar("Compacting", sum(s.rows for group in groups for s in group)) as advance:
        for group in groups:
            merged = _merge(Snapshot(writer.root, replace(writer.manifest, segments=tuple(group))))
            segments = list(writer.manifest.segments)
            first = segments.index(group[0])
            segments[first : first + len(group)] = [merged]
            # Keeping the old parts would double the store. A reader that misses one starts again.
            writer.commit(segments=tuple(segments), grace=False)
            advance(merged.rows)


def _merge(old: Snapshot) -> Segment:
    root, segments = old.root, old.manifest.segments
    tables, texts, first_text = [], [], 0
    for segment in segments:
        usages = read_table(root, segment.usages)
        shifted = pc.add(usages["text"], pa.scalar(first_text, pa.int32()))
        tables.append(usages.set_column(0, "text", shifted))
        texts.append(read_table(root, segment.texts))
        first_text += len(texts[-1])
    words = old.vocabulary.words_at(np.arange(len(old)))
    order = pc.sort_indices(words).to_numpy().astype(np.int64)

    return Segment(
        rows=len(old),
        labelled=old.labelled,
        given_ids=sum(segment.given_ids for segment in segments),
        corpora=dict(old.counts("corpora")),
        groupings=dict(old.counts("groupings")),
        years=dict(old.counts("years")),
        words=write_words(root, words.take(order)),
        usages=write_table(root, "usages", pa.concat_tables(tables).take(order).cast(USAGES)),
        texts=write_table(root, "texts", pa.concat_tables(texts)),
        vectors={
            view.name: write_blocks(
                root,
                len(old),
                (
                    old.stored(view.name, rows)
                    for rows in in_blocks(order, _BLOCK_BYTES // view.bytes_per_vector)
                ),
            )
            for view in old.manifest.views
            if not view.masks
        },
    )
