"""Checking every file of a store, and making a damaged one whole."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa

from polyseme.errors import StoreError
from polyseme.files import MANIFEST
from polyseme.results.store import Damage, Verification
from polyseme.runtime.progress import Progress
from polyseme.store.annotations import stage_origins
from polyseme.store.cache import cached_files, is_intact
from polyseme.store.manifest import (
    CACHE,
    FULL,
    Manifest,
    Segment,
    ViewSpec,
    Volume,
    read_manifest,
    read_manifest_bytes,
)
from polyseme.store.migration import OlderSegment, OlderStore
from polyseme.store.parts import Part, describe, is_out_of_reach
from polyseme.store.set_aside import labelled_rows, set_aside_parts
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.store.tables import (
    concatenated,
    overlaid,
    places_in,
    read_table,
    take_or_null,
    without_tags,
)
from polyseme.store.text import SENTENCE, are_among, text_of
from polyseme.store.vectors import Transform, read_vectors, write_blocks
from polyseme.store.volumes import GIVEN, PASSAGES, OpenVolume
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
    sound = replace(
        old,
        views=views,
        default_view=old.default_view if old.view() in views else None,
        volumes=tuple(volume for volume in old.volumes if _is_sound(volume.parts(), damaged)),
        readings=tuple(counts for counts in old.readings if _is_sound(counts.parts(), damaged)),
        annotations=_if_sound(old.annotations, damaged),
        senses=_if_sound(old.senses, damaged),
        sources=_if_sound(old.sources, damaged),
    )
    snapshot = Snapshot(writer.root, sound)
    segments = tuple(
        _with_views_computed_again(snapshot.of([segment]), damaged)
        for segment in old.segments
        if not is_lost(segment, damaged)
    )
    repaired = replace(sound, segments=segments)
    writer.manifest = repaired
    writer.migrate()
    if len(segments) < len(old.segments):
        _stage_as_unencoded(writer)
    if lost := [volume for volume in old.volumes if volume not in sound.volumes]:
        _stage_what_is_left(writer, lost, damaged)
    folder = _set_aside_the_rest(writer, old, repaired, damaged)
    writer.commit(grace=False)
    for path in damaged:
        if path.startswith(CACHE):
            (writer.root / path).unlink(missing_ok=True)
    return folder


def is_lost(segment: Segment, damaged: set[str]) -> bool:
    """Say whether a segment is past mending. Only `full` can give back another view's vectors."""
    vectors = [segment.vectors[FULL]] if FULL in segment.vectors else segment.vectors.values()
    needed = [segment.words, segment.usages, segment.texts, segment.metadata, *vectors]
    return any(part.path in damaged for part in needed if part)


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
    if manifest.senses:
        yield manifest.senses, f"{let_repair} the saved senses. Labels and tags keep the names.", 0
    for part in manifest.text_parts():
        yield part, f"{run_repair} the `index` commands again, which supply the text.", 0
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
                remedy = f"{let_repair} its {counted(lost)}, and `index` or `encode` them again."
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


def _is_sound(parts: Iterable[Part], damaged: set[str]) -> bool:
    return damaged.isdisjoint(part.path for part in parts)


def _stage_as_unencoded(writer: Writer) -> None:
    """Have the next job look for usages without a vector, and read the files that gave vectors."""
    stage_origins(writer, lambda origin: msgspec.structs.replace(origin, stamp=""))
    writer.stage(volumes=tuple(replace(own, is_encoded=False) for own in writer.manifest.volumes))


def _stage_what_is_left(writer: Writer, lost: list[Volume], damaged: set[str]) -> None:
    """Stage the text without the `lost` volumes, whose encoded usages keep their own sentences."""
    root = writer.root
    language = writer.manifest.language
    volumes = [_as_incomplete(OpenVolume(root, own), lost) for own in writer.manifest.volumes]
    snapshot = writer.snapshot()
    known = text_of(snapshot).of_sentences(SENTENCE)
    readable = [read_table(root, own.passages) for own in lost if own.passages.path not in damaged]
    salvage = _Salvage(snapshot, concatenated([PASSAGES.empty_table(), *readable]))
    for segment, rows in snapshot.segments():
        is_orphan = ~are_among(snapshot.table(rows, SENTENCE), known)
        if is_orphan.any():
            tables = OlderSegment(salvage, segment).tables()
            tables = replace(tables, usages=tables.usages.filter(is_orphan))
            tables = tables.with_used_sentences(np.zeros(len(tables.passages), np.bool_))
            tables = tables.with_passages(tables.passages["size"].to_numpy() > 0)
            volumes.append(tables.write(root, language))
    writer.stage(volumes=tuple(volumes))


class _Salvage(OlderStore):
    """Gives the documents of a segment what the passages of lost volumes still say of them."""

    def __init__(self, snapshot: Snapshot, passages: pa.Table) -> None:
        super().__init__(snapshot)
        given = [name for name in passages.column_names if name.startswith(GIVEN)]
        self._passages = passages.select(["number", "is_listed", "origin", *given])

    def completed(self, passages: pa.Table) -> pa.Table:
        rows = places_in(passages["number"].to_numpy(), self._passages["number"].to_numpy())
        return overlaid(super().completed(passages), take_or_null(self._passages, rows))


def _as_incomplete(opened: OpenVolume, lost: list[Volume]) -> Volume:
    """Return a volume with those documents noted as incomplete that may go on in a lost one."""
    passages = opened.passages()
    numbers = passages["number"].to_numpy()
    is_near = np.any([(numbers >= own.numbers[0]) & (numbers <= own.numbers[1]) for own in lost], 0)
    is_cut = is_near & ~passages["is_listed"].to_numpy()
    if not is_cut.any():
        return opened.volume
    return opened.with_other_passages(opened.tables().as_incomplete(is_cut).passages)


def _set_aside_the_rest(
    writer: Writer, old: Manifest, sound: Manifest, damaged: set[str]
) -> Path | None:
    """Keep all that would undo the repair. What it only rewrites is needed until the commit."""
    dropped = set(old.parts()).difference(
        part for part in sound.parts() if part.path not in damaged
    )
    if not dropped:
        return None
    rewritten = set(old.parts()).difference(dropped, writer.manifest.parts())
    labels = [
        label
        for segment in old.segments
        if segment.labelled and segment.usages in dropped and segment.usages.path not in damaged
        for label in labelled_rows(writer.root, segment)
    ]
    return set_aside_parts(writer.root, labels, moved=dropped, copied=rewritten)
