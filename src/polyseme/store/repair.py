"""Checking every file of a store, and making a damaged one whole."""

import json
import os
import shutil
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from polyseme.errors import StoreError
from polyseme.files import MANIFEST, patiently, sync, write_csv
from polyseme.results.store import Damage, Verification
from polyseme.runtime.progress import Progress
from polyseme.store.cache import cached_files, is_intact
from polyseme.store.lookup import DERIVED_ID, usage_ids
from polyseme.store.manifest import (
    CACHE,
    FULL,
    SET_ASIDE,
    Manifest,
    Segment,
    ViewSpec,
    read_manifest,
    read_manifest_bytes,
)
from polyseme.store.parts import (
    Part,
    SourceRecord,
    describe,
    is_out_of_reach,
    read_sources,
    write_sources,
)
from polyseme.store.segments import sources_in
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.store.tables import read_table, without_tags
from polyseme.store.vectors import Transform, read_vectors, write_blocks
from polyseme.store.writer import Writer
from polyseme.text.formatting import counted
from polyseme.types import NO_MODEL

_UNREADABLE = "unreadable"
_ZEROS = "all zeros"
_RESTORE = "Restore it from a copy, or"
_REPAIR = "`polyseme verify --repair`"
_REACH_IT = "It may be whole. Check its permissions and its drive, and verify again."

_ROWS_TO_JUDGE_BY = 8


def verify(root: Path, progress: Progress) -> Verification:
    """Check every part, cached file and the manifest, and say how to mend each damaged one."""
    parts = list(read_manifest(root).parts())
    size = sum(part.bytes for part in parts)
    problems = {}
    with progress.bar("Verifying", size) as advance:
        for part in parts:
            if problem := _problem(root, part):
                problems[part.path] = problem
            advance(part.bytes)
    # By the newest manifest, since a writer may have replaced some of the parts meanwhile.
    newest = read_manifest(root)
    rows = list(_damage(newest, problems) if problems else _zero_vectors(root, newest))

    cached = cached_files(root)
    harmless = [f"{CACHE}/{path.name}" for path in cached if not is_intact(path) and path.exists()]
    content = read_manifest_bytes(root)
    if json.dumps(json.loads(content)).encode() != content:  # the checksum misses white space
        harmless.append(MANIFEST)
    for path in harmless:
        remedy = f"Nothing is lost: {_REPAIR} mends it."
        rows.append(Damage(path=path, problem="altered", remedy=remedy))
    checked = len([*parts, *cached, MANIFEST])
    return Verification(ok=not rows, checked=checked, bytes_checked=size, rows=tuple(rows))


def repair(writer: Writer, found: Verification) -> Path | None:
    """Apply the remedies. Return the folder that holds what was dropped, if anything was."""
    for damage in found:
        if damage.problem == _UNREADABLE:
            raise StoreError(
                f"{damage.path} can't be read, but may be whole. Verify again once it can."
            )
        if damage.problem == _ZEROS:
            raise StoreError(f"{damage.path} is {_ZEROS}, which no repair mends. {damage.remedy}")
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


def is_lost(segment: Segment, damaged: set[str]) -> bool:
    """Say whether a segment is past mending. Only `full` can give back another view's vectors."""
    vectors = [segment.vectors[FULL]] if FULL in segment.vectors else segment.vectors.values()
    needed = [segment.words, segment.usages, segment.texts, segment.metadata, *vectors]
    return any(part.path in damaged for part in needed if part)


def set_aside(root: Path, parts: Sequence[Part], labelled: Sequence[Segment]) -> Path:
    """Move `parts` to a new folder in the store, with the manifest that names them, and return it.

    The senses of the `labelled` segments go there too, as a file that `polyseme label` reads.
    """
    folder = root / SET_ASIDE / f"{time.strftime('%Y-%m-%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
    folder.mkdir(parents=True)
    shutil.copyfile(root / MANIFEST, folder / MANIFEST)
    if labelled:
        write_csv(folder / "labels.csv", ["corpus", "id", "sense"], _labels(root, labelled))
    sources = read_manifest(root).sources  # which the repair writes anew
    if sources and sources not in parts:
        (folder / sources.path).parent.mkdir()
        shutil.copyfile(root / sources.path, folder / sources.path)
    for path in folder.rglob("*"):
        sync(path)
    for part in parts:
        if os.path.lexists(root / part.path):
            (folder / part.path).parent.mkdir(exist_ok=True)
            patiently(partial((root / part.path).rename, folder / part.path))
    for path in [*filter(Path.is_dir, folder.iterdir()), folder, folder.parent]:
        sync(path)
    return folder


def _problem(root: Path, part: Part) -> str | None:
    try:
        found = describe(root / part.path, part.bytes)
    except FileNotFoundError:
        return "missing"
    except (OSError, ValueError) as error:
        return _UNREADABLE if is_out_of_reach(error) else "altered"
    if found == part:
        return None
    return "truncated" if found.bytes < part.bytes else "altered"


def _damage(manifest: Manifest, problems: dict[str, str]) -> Iterator[Damage]:
    for part, remedy, usages_lost in _remedies(manifest, damaged=set(problems)):
        problem = problems.get(part.path)
        if problem == _UNREADABLE:
            yield Damage(path=part.path, problem=problem, remedy=_REACH_IT)
        elif problem:
            yield Damage(path=part.path, problem=problem, remedy=remedy, usages=usages_lost)


def _remedies(manifest: Manifest, damaged: set[str]) -> Iterator[tuple[Part, str, int]]:
    """Yield each part with what to do if it is damaged, and the usages that this would drop."""
    run_repair = f"{_RESTORE} run {_REPAIR} and"
    let_repair = f"{_RESTORE} let {_REPAIR} drop"
    if manifest.sources:
        yield manifest.sources, f"{run_repair} the `index` commands again.", 0
    if manifest.annotations:
        yield manifest.annotations, f"{run_repair} `annotate` again.", 0
    for reading in manifest.readings:
        for part in reading.parts():
            yield part, f"{run_repair} the `index` commands again, which count the words.", 0
    for view in manifest.views:
        if view.part and manifest.has_full:
            yield view.part, f"{let_repair} the view {view.name}, and `compress` again.", 0
        elif view.part:
            yield view.part, f"{_RESTORE} index into a new store.", 0
    for segment in manifest.segments:
        lost = segment.rows if is_lost(segment, damaged) else 0
        for part in segment.parts():
            remedy = f"Nothing is lost: {_REPAIR} computes it again."
            if lost:
                remedy = f"{let_repair} its {counted(lost)}, and `index` them again."
            elif part == segment.context:
                remedy = f"{let_repair} the sentences around its usages."
            elif part == segment.tags:
                remedy = f"{let_repair} the tags of {counted(segment.tagged)}, and `tag` again."
            yield part, remedy, lost


def _zero_vectors(root: Path, manifest: Manifest) -> Iterator[Damage]:
    """Yield a finding if the store's model gave it only zeros, which no checksum shows."""
    if manifest.encoder.model == NO_MODEL or not manifest.has_full or not manifest.segments:
        return
    segment = manifest.segments[0]
    part = segment.vectors[FULL]
    with suppress(StoreError):  # a writer has just replaced the part
        if not read_vectors(root, part, np.arange(min(segment.rows, _ROWS_TO_JUDGE_BY))).any():
            remedy = "An earlier version wrote zeros with XLNet. Index again, into a new store."
            yield Damage(path=part.path, problem=_ZEROS, remedy=remedy)


def _labels(root: Path, segments: Sequence[Segment]) -> Iterator[tuple[str, str, str]]:
    for segment in segments:
        usages = read_table(root, segment.usages, ["corpus", "id", "sense", *DERIVED_ID])
        usages = usages.filter(usages["sense"].is_valid())
        columns = usages["corpus"], usage_ids(usages), usages["sense"]
        yield from zip(*(column.to_pylist() for column in columns), strict=True)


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
