"""The folder `set-aside`: labels whose lines have gone, and the parts that a repair has dropped."""

import csv
import os
import shutil
import time
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from polyseme.files import MANIFEST, patiently, replacing, sync, unguarded, write_csv
from polyseme.store.lookup import usage_ids
from polyseme.store.manifest import SET_ASIDE, Segment
from polyseme.store.parts import Part
from polyseme.store.tables import read_table, with_column

# `polyseme label` reads the first three. The rest help a person to find the line again.
LABEL_FIELDS = ("corpus", "id", "sense", "word", "text", "start", "end", "document", "file")

LabelRow = Mapping[str, Any]

_LABELS = "labels.csv"


def set_aside_labels(root: Path, labels: Sequence[LabelRow]) -> Path:
    """Write labels to a new folder, and return their file."""
    folder = _new_folder(root)
    _write_labels(folder, labels)
    return folder / _LABELS


def set_aside_parts(
    root: Path, labels: Sequence[LabelRow], *, moved: Iterable[Part], copied: Iterable[Part]
) -> Path:
    """Put parts in a new folder, with the manifest that names them, and return it."""
    folder = _new_folder(root)
    with replacing(folder / MANIFEST) as draft:
        shutil.copyfile(root / MANIFEST, draft)
    if labels:
        _write_labels(folder, labels)
    for part in copied:
        (folder / part.path).parent.mkdir(exist_ok=True)
        sync(Path(shutil.copyfile(root / part.path, folder / part.path)))
    for part in moved:
        if os.path.lexists(root / part.path):
            (folder / part.path).parent.mkdir(exist_ok=True)
            patiently(partial((root / part.path).rename, folder / part.path))
    for path in [*filter(Path.is_dir, folder.iterdir()), folder]:
        sync(path)
    return folder


def labelled_rows(root: Path, segment: Segment) -> list[LabelRow]:
    """Return the labels of a segment of which only the table of usages may be left."""
    usages = read_table(root, segment.usages).drop_columns("text")
    usages = usages.filter(usages["sense"].is_valid())
    return list(with_column(usages, "id", usage_ids(usages)).to_pylist())


def erase(root: Path, cleaned: Callable[[LabelRow], LabelRow | None]) -> None:
    """Keep only what is `cleaned` of each label, and no damaged part: that may hold any text."""
    for folder in filter(Path.is_dir, (root / SET_ASIDE).glob("*")):
        if folder.is_symlink():
            continue
        labels = list(filter(None, map(cleaned, _read_labels(folder))))
        if not labels:
            shutil.rmtree(folder)
            continue
        _write_labels(folder, labels)
        for path in folder.iterdir():
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            elif path.name != _LABELS:
                path.unlink()


def _new_folder(root: Path) -> Path:
    folder = root / SET_ASIDE / f"{time.strftime('%Y-%m-%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
    folder.mkdir(parents=True)
    sync(folder.parent)
    sync(root)
    return folder


def _write_labels(folder: Path, labels: Sequence[LabelRow]) -> None:
    names = (*LABEL_FIELDS, "number")
    with replacing(folder / _LABELS) as draft:
        write_csv(draft, names, (map(row.get, names) for row in labels))


def _read_labels(folder: Path) -> list[LabelRow]:
    if not (folder / _LABELS).is_file():
        return []
    csv.field_size_limit(2**31 - 1)  # a line's text may be a whole book
    with (folder / _LABELS).open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = csv.DictReader(file, restval="")
        return [{name: unguarded(cell) for name, cell in row.items() if name} for row in rows]
