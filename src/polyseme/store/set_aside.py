"""Keeping what a repair drops, in case the damage was not what it seemed."""

import os
import shutil
import time
import uuid
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from polyseme.files.durable import patiently, sync
from polyseme.files.folders import MANIFEST
from polyseme.files.spreadsheets import write_csv
from polyseme.store.files import Part
from polyseme.store.ids import DERIVED_ID, usage_ids
from polyseme.store.manifest import SET_ASIDE, Segment, read_manifest
from polyseme.store.tables import read_table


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


def _labels(root: Path, segments: Sequence[Segment]) -> Iterator[tuple[str, str, str]]:
    for segment in segments:
        usages = read_table(root, segment.usages, ["corpus", "id", "sense", *DERIVED_ID])
        usages = usages.filter(usages["sense"].is_valid())
        columns = usages["corpus"], usage_ids(usages), usages["sense"]
        yield from zip(*(column.to_pylist() for column in columns), strict=True)
