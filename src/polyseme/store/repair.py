"""Making a damaged store whole: by computing again what can be, and setting aside what can't."""

from dataclasses import replace
from pathlib import Path

from polyseme.errors import StoreError
from polyseme.results.store import Verification
from polyseme.store.files import Part
from polyseme.store.manifest import CACHE, FULL, Manifest, Segment, ViewSpec
from polyseme.store.removal import sources_in
from polyseme.store.set_aside import set_aside
from polyseme.store.snapshot import Snapshot
from polyseme.store.sources import SourceRecord, read_sources, write_sources
from polyseme.store.space import VectorSpace
from polyseme.store.tag_table import without_tags
from polyseme.store.transform import Transform
from polyseme.store.vectors import write_blocks
from polyseme.store.verify import UNREADABLE, is_lost
from polyseme.store.writer import Writer


def repair(writer: Writer, found: Verification) -> Path | None:
    """Apply the remedies. Return the folder that holds what was dropped, if anything was."""
    for damage in found:
        if damage.problem == UNREADABLE:
            raise StoreError(
                f"{damage.path} can't be read, but may be whole. Verify again once it can."
            )
    old = writer.manifest
    damaged = {damage.path for damage in found}
    views = _sound_views(old, damaged)
    readings = tuple(
        reading
        for reading in old.readings
        if damaged.isdisjoint(part.path for part in reading.parts())
    )
    annotations = _if_sound(old.annotations, damaged)
    sound = replace(old, views=views, readings=readings, annotations=annotations)
    snapshot = Snapshot(writer.root, sound)
    segments = tuple(
        _with_views_computed_again(snapshot.of([segment]), damaged)
        for segment in old.segments
        if not is_lost(segment, damaged)
    )
    repaired = snapshot.of(segments)
    records = _source_records(repaired, damaged)
    if len(segments) < len(old.segments) or readings != old.readings:
        # So that `index` looks for what was dropped.
        records = [replace(record, finished=()) for record in records]

    folder = _set_aside_the_rest(writer, repaired.manifest, damaged)
    writer.commit(
        views=views,
        default_view=old.default_view if old.view() in views else None,
        segments=segments,
        readings=readings,
        annotations=annotations,
        sources=write_sources(writer.root, records),
        grace=False,
    )
    for path in damaged:
        if path.startswith(CACHE):
            (writer.root / path).unlink(missing_ok=True)
    return folder


def _sound_views(manifest: Manifest, damaged: set[str]) -> tuple[ViewSpec, ...]:
    views = tuple(view for view in manifest.views if not (view.part and view.part.path in damaged))
    if len(views) < len(manifest.views) and not manifest.has_full:
        raise StoreError(
            "The axes of the store's vectors are damaged, and it has no full ones. Restore it "
            "from a copy, or index into a new store."
        )
    return views


def _with_views_computed_again(one_segment: Snapshot, damaged: set[str]) -> Segment:
    (segment,) = one_segment.manifest.segments
    vectors = {}
    for view in one_segment.manifest.views:
        if view.masks:
            continue
        part = segment.vectors[view.name]
        if part.path in damaged:
            transform = Transform.load(one_segment.root, view.transform)
            blocks = map(transform.encode, VectorSpace(one_segment, FULL).blocks())
            part = write_blocks(one_segment.root, segment.rows, blocks)
        vectors[view.name] = part
    if not _if_sound(segment.tags, damaged):
        segment = without_tags(segment)
    return replace(segment, vectors=vectors, context=_if_sound(segment.context, damaged))


def _if_sound(part: Part | None, damaged: set[str]) -> Part | None:
    return None if part is None or part.path in damaged else part


def _source_records(snapshot: Snapshot, damaged: set[str]) -> list[SourceRecord]:
    """Read the list of input files or, if it is damaged, make enough of it to add nothing twice."""
    part = snapshot.manifest.sources
    if part is None or part.path not in damaged:
        return read_sources(snapshot.root, part)
    keys = sorted({key for key, _ in sources_in(snapshot)})
    return [SourceRecord(name="", place=key, content="", key=key, corpus="") for key in keys]


def _set_aside_the_rest(writer: Writer, repaired: Manifest, damaged: set[str]) -> Path | None:
    kept = {part.path for part in repaired.parts()} - damaged
    dropped = [part for part in writer.manifest.parts() if part.path not in kept]
    if not dropped:
        return None
    labelled = [
        segment
        for segment in writer.manifest.segments
        if segment.labelled and segment.usages in dropped and segment.usages.path not in damaged
    ]
    return set_aside(writer.root, dropped, labelled)
