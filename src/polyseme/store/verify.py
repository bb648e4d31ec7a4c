"""Checking every file of a store against what was written."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from polyseme.files.folders import MANIFEST
from polyseme.results.store import Damage, Verification
from polyseme.runtime.progress import Progress
from polyseme.store.cache import cached_files, is_intact
from polyseme.store.files import Part, describe, is_out_of_reach
from polyseme.store.manifest import (
    CACHE,
    FULL,
    Manifest,
    Segment,
    read_manifest,
    read_manifest_bytes,
)
from polyseme.text.formatting import counted

UNREADABLE = "unreadable"
_RESTORE = "Restore it from a copy, or"
_REPAIR = "`polyseme verify --repair`"
_REACH_IT = "It may be whole. Check its permissions and its drive, and verify again."


class _Remedy(NamedTuple):
    advice: str
    usages_lost: int = 0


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
    rows = list(_with_remedies(read_manifest(root), problems))

    cached = cached_files(root)
    harmless = [f"{CACHE}/{path.name}" for path in cached if not is_intact(path) and path.exists()]
    if _is_manifest_laid_out_anew(root):
        harmless.append(MANIFEST)
    for path in harmless:
        remedy = f"Nothing is lost: {_REPAIR} mends it."
        rows.append(Damage(path=path, problem="altered", remedy=remedy))
    checked = len([*parts, *cached, MANIFEST])
    return Verification(ok=not rows, checked=checked, bytes_checked=size, rows=tuple(rows))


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
        return UNREADABLE if is_out_of_reach(error) else "altered"
    if found == part:
        return None
    return "truncated" if found.bytes < part.bytes else "altered"


def _is_manifest_laid_out_anew(root: Path) -> bool:
    """The checksum covers the manifest's values, and so misses a change in its white space."""
    content = read_manifest_bytes(root)
    return json.dumps(json.loads(content)).encode() != content


def _with_remedies(manifest: Manifest, problems: dict[str, str]) -> Iterator[Damage]:
    for part, remedy in _remedies(manifest, damaged=set(problems)):
        problem = problems.get(part.path)
        if problem == UNREADABLE:
            yield Damage(path=part.path, problem=problem, remedy=_REACH_IT)
        elif problem:
            yield Damage(
                path=part.path, problem=problem, remedy=remedy.advice, usages=remedy.usages_lost
            )


def _remedies(manifest: Manifest, damaged: set[str]) -> Iterator[tuple[Part, _Remedy]]:
    """Yield each part with what to do if it is damaged."""
    if manifest.sources:
        yield manifest.sources, _Remedy(f"{_RESTORE} run {_REPAIR} and the `index` commands again.")
    if manifest.annotations:
        yield manifest.annotations, _Remedy(f"{_RESTORE} run {_REPAIR} and `annotate` again.")
    for reading in manifest.readings:
        advice = f"{_RESTORE} run {_REPAIR} and the `index` commands again, which count the words."
        yield from ((part, _Remedy(advice)) for part in reading.parts())
    for view in manifest.views:
        if view.part and manifest.has_full:
            advice = f"{_RESTORE} let {_REPAIR} drop the view {view.name}, and `compress` again."
            yield view.part, _Remedy(advice)
        elif view.part:
            yield view.part, _Remedy(f"{_RESTORE} index into a new store.")
    for segment in manifest.segments:
        yield from ((part, _segment_remedy(segment, part, damaged)) for part in segment.parts())


def _segment_remedy(segment: Segment, part: Part, damaged: set[str]) -> _Remedy:
    let_repair = f"{_RESTORE} let {_REPAIR}"
    if is_lost(segment, damaged):
        advice = f"{let_repair} drop its {counted(segment.rows)}, and `index` them again."
        return _Remedy(advice, segment.rows)
    if part == segment.context:
        return _Remedy(f"{let_repair} drop the sentences around its usages.")
    if part == segment.tags:
        return _Remedy(f"{let_repair} drop the tags of {counted(segment.tagged)}, and `tag` again.")
    return _Remedy(f"Nothing is lost: {_REPAIR} computes it again.")
