"""Making a damaged store whole: by computing again what can be, and dropping what can't."""

from dataclasses import replace
from pathlib import Path

from polyseme.errors import StoreError
from polyseme.results.store import Verification
from polyseme.store.manifest import CACHE, FULL, Manifest, Segment
from polyseme.store.removal import sources_in
from polyseme.store.set_aside import set_aside
from polyseme.store.snapshot import Snapshot
from polyseme.store.sources import SourceRecord, read_sources, write_sources
from polyseme.store.space import VectorSpace
from polyseme.store.transform import Transform
from polyseme.store.vectors import write_blocks
from polyseme.store.verify import is_lost
from polyseme.store.writer import Writer


def repair(writer: Writer, found: Verification) -> Path | None:
    """Apply the remedies. Return the folder that holds what was dropped, if anything was."""
    old, damaged = writer.manifest, {row.path for row in found}
    if closed := [row.path for row in found if row.problem == "unreadable"]:
        raise StoreError(f"{closed[0]} can't be read, but may be whole. Verify again once it can.")
    views = tuple(v for v in old.views if not ((p := v.transform or v.masks) and p.path in damaged))
    if len(views) < len(old.views) and not old.has_full:
        raise StoreError(
            "The axes of the store's vectors are damaged, and it has no full ones. Restore it "
            "from a copy, or index into a new store."
        )
    kept = [segment for segment in old.segments if not is_lost(segment, damaged)]
    snapshot = Snapshot(writer.root, replace(old, views=views))
    segments = tuple(_mended(snapshot.of([segment]), damaged) for segment in kept)
    if old.sources and old.sources.path in damaged:  # the keys are enough to add nothing twice
        keys = sorted({key for key, _ in sources_in(snapshot.of(segments))})
        records = [SourceRecord(name="", place=key, content="", key=key, corpus="") for key in keys]
    else:
        records = read_sources(writer.root, old.sources)
    if len(kept) < len(old.segments):
        records = [replace(record, finished=()) for record in records]
    folder = _set_aside_the_rest(writer, replace(old, views=views, segments=segments), damaged)
    writer.commit(
        views=views,
        default_view=old.default_view if old.view() in views else None,
        segments=segments,
        sources=write_sources(writer.root, records),
        grace=False,
    )
    for path in damaged:
        if path.startswith(CACHE):
            (writer.root / path).unlink(missing_ok=True)
    return folder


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


def _mended(alone: Snapshot, damaged: set[str]) -> Segment:
    (segment,), vectors = alone.manifest.segments, {}
    for view in (view for view in alone.manifest.views if not view.masks):
        vectors[view.name] = segment.vectors[view.name]
        if vectors[view.name].path in damaged:
            encode = Transform.load(alone.root, view.transform).encode
            blocks = map(encode, VectorSpace(alone, FULL).blocks())
            vectors[view.name] = write_blocks(alone.root, segment.rows, blocks)
    return replace(segment, vectors=vectors)
