"""Merging segments, so that a word's rows lie in few slices. Vectors pass through in blocks."""

from collections.abc import Iterator

import numpy as np

from polyseme.runtime.freed_memory import release_freed_memory
from polyseme.runtime.progress import Progress
from polyseme.store.manifest import Segment
from polyseme.store.segment import rewrite
from polyseme.store.tables import unpacked_bytes
from polyseme.store.writer import Writer

# A merge holds its segments' tables in memory, so these bound a merged segment.
MOST_ROWS = 1 << 20
_MOST_TEXT_BYTES = 1 << 28
# An indexing job merges this many small segments, or none: small appends rewrite nothing.
_FEWEST_TO_MERGE = 8


def compact(writer: Writer, progress: Progress) -> None:
    """Merge all the segments that fit together, and delete every replaced part."""
    groups = [group for group in _groups(writer, small_only=False) if len(group) > 1]
    _merge_groups(writer, groups, progress)
    if writer.manifest.retired:
        writer.commit(grace=False, retired={})


def merge_small_segments(writer: Writer, progress: Progress, *, more_to_come: bool) -> None:
    """Merge long runs of small segments. While more are to come, the last run may still grow."""
    groups = list(_groups(writer, small_only=True))
    if more_to_come:
        groups.pop()
    _merge_groups(writer, [group for group in groups if len(group) >= _FEWEST_TO_MERGE], progress)


def _groups(writer: Writer, *, small_only: bool) -> Iterator[list[Segment]]:
    """Yield runs of segments that fit in one. With `small_only`, a large one stands alone."""
    group: list[Segment] = []
    fullness = 0.0
    for segment in writer.manifest.segments:
        text_bytes = unpacked_bytes(writer.root, segment.texts)
        share = max(segment.rows / MOST_ROWS, text_bytes / _MOST_TEXT_BYTES)
        if small_only and share > 1 / _FEWEST_TO_MERGE:
            share = 1
        if group and fullness + share > 1:
            yield group
            group = []
            fullness = 0
        group.append(segment)
        fullness += share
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
