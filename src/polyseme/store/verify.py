"""Checking every file of a store against what was written."""

import json
from collections.abc import Iterator
from pathlib import Path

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

_RESTORE = "Restore it from a copy, or"
_REPAIR = "`polyseme verify --repair`"
_REACH_IT = "It may be whole. Check its permissions and its drive, and verify again."


def verify(root: Path, progress: Progress) -> Verification:
    manifest, problems = read_manifest(root), {}
    size = sum(part.bytes for part in manifest.parts())
    with progress.bar("Verifying", size) as advance:
        for part in manifest.parts():
            if problem := _problem(root, part):
                problems[part.path] = problem
            advance(part.bytes)
    # A writer may have replaced some meanwhile.
    rows = list(_explained(read_manifest(root), problems))
    caches = cached_files(root)
    others = [f"{CACHE}/{path.name}" for path in caches if not is_intact(path) and path.exists()]
    if json.dumps(json.loads(content := read_manifest_bytes(root))).encode() != content:
        others.append(MANIFEST)
    remedy = f"Nothing is lost: {_REPAIR} mends it."
    rows += (Damage(path=path, problem="altered", remedy=remedy) for path in others)
    checked = len([*manifest.parts(), *caches, MANIFEST])
    return Verification(ok=not rows, checked=checked, bytes_checked=size, rows=tuple(rows))


def is_lost(segment: Segment, damaged: set[str]) -> bool:
    """Only the full vectors can give back those of another view."""
    needed = [segment.vectors[FULL]] if FULL in segment.vectors else segment.vectors.values()
    return any(p.path in damaged for p in (segment.words, segment.usages, segment.texts, *needed))


def _problem(root: Path, part: Part) -> str | None:
    try:
        found = describe(root / part.path, part.bytes)
    except FileNotFoundError:
        return "missing"
    except (OSError, ValueError) as error:
        return "unreadable" if is_out_of_reach(error) else "altered"
    return None if found == part else "truncated" if found.bytes < part.bytes else "altered"


def _explained(manifest: Manifest, problems: dict[str, str]) -> Iterator[Damage]:
    remedies: list[tuple[Part | None, str, int]] = [
        (manifest.sources, f"{_RESTORE} run {_REPAIR} and the `index` commands again.", 0)
    ]
    for view in manifest.views:
        remedy = f"{_RESTORE} let {_REPAIR} drop the view {view.name}, and `compress` again."
        remedy = remedy if manifest.has_full else f"{_RESTORE} index into a new store."
        remedies.append((view.transform or view.masks, remedy, 0))
    for segment in manifest.segments:
        lost = segment.rows * is_lost(segment, set(problems))
        remedy = f"Nothing is lost: {_REPAIR} computes it again."
        if lost:
            remedy = f"{_RESTORE} let {_REPAIR} drop its {lost:,} usages, and `index` them again."
        remedies += ((part, remedy, lost) for part in segment.parts())
    for part, remedy, lost in remedies:
        if part and problems.get(part.path) == "unreadable":
            yield Damage(path=part.path, problem="unreadable", remedy=_REACH_IT)
        elif part and part.path in problems:
            yield Damage(path=part.path, problem=problems[part.path], remedy=remedy, usages=lost)
