"""The manifest: the one file that says what a store holds."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from polyseme.errors import NotFoundError, StoreError
from polyseme.errors.wording import listing
from polyseme.files.durable import patiently, replacing
from polyseme.files.folders import MANIFEST
from polyseme.store.files import PART_FOLDERS, Part, PartPath
from polyseme.types import Dtype, EncoderSpec

FORMAT = 1
LOCK = "write.lock"
SCRATCH = "scratch"
CACHE = "cache"
SET_ASIDE = "set-aside"
_OWN_NAMES = (MANIFEST, LOCK, SCRATCH, CACHE, SET_ASIDE, *PART_FOLDERS)
FULL, SENSE = "full", "sense"


@dataclass(frozen=True, kw_only=True)
class Segment:
    """Usages sorted by word, with one array for each view and counts for planning queries."""

    rows: int
    labelled: int
    given_ids: int
    corpora: dict[str, int]
    groupings: dict[str, int]
    years: dict[int, int]
    words: Part
    usages: Part
    texts: Part
    vectors: dict[str, Part]

    def parts(self) -> tuple[Part, ...]:
        return self.words, self.usages, self.texts, *self.vectors.values()


@dataclass(frozen=True, kw_only=True)
class ViewSpec:
    name: str
    method: str
    axes: int
    axes_asked: int | None = None  # above `axes` if the data had too few
    dtype: Dtype = "float16"
    transform: Part | None = None
    masks: Part | None = None
    threshold: float | None = None
    masked_bytes: int | None = None  # set for a view of masks, which has no vectors of its own
    fitted_on: str | None = None
    variance_kept: float | None = None

    @property
    def bytes_per_vector(self) -> int:
        return self.masked_bytes or self.axes * np.dtype(self.dtype).itemsize


@dataclass(frozen=True, kw_only=True)
class Manifest:
    encoder: EncoderSpec
    language: str
    views: tuple[ViewSpec, ...]
    default_view: str | None = None  # None until the user chooses
    generation: int = 0
    segments: tuple[Segment, ...] = ()
    sources: Part | None = None
    retired: dict[PartPath, int] = field(default_factory=dict)  # replaced parts, by Unix time

    @property
    def has_full(self) -> bool:
        return any(view.name == FULL for view in self.views)

    def view(self, name: str | None = None) -> ViewSpec:
        """The view called `name`, or the default: the user's choice, else the first one made."""
        if name is None:
            name = self.default_view or next((v.name for v in self.views if v.name != FULL), FULL)
        for view in self.views:
            if view.name == name:
                return view
        names = listing(view.name for view in self.views)
        if name == FULL:
            raise NotFoundError(
                f"This needs the full vectors, and the store keeps only {names}. To get them, "
                "index into a new store without --small."
            )
        remedy = " `polyseme compress` makes more." * self.has_full
        raise NotFoundError(f"The store has no view {name!r}. It has: {names}.{remedy}")

    def parts(self) -> Iterator[Part]:
        yield from filter(
            None, [self.sources, *(view.transform or view.masks for view in self.views)]
        )
        for segment in self.segments:
            yield from segment.parts()


def read_manifest(root: Path) -> Manifest:
    return parse_manifest(root, read_manifest_bytes(root))


def read_manifest_bytes(root: Path) -> bytes:
    try:
        if links := [name for name in _OWN_NAMES if (root / name).is_symlink()]:
            raise StoreError(
                f"In {root}, {links[0]} is a link, and a store may not lead outside itself. "
                "Copy it with `cp -rL`."
            )
        return patiently((root / MANIFEST).read_bytes)
    except (FileNotFoundError, NotADirectoryError):
        problem = f"is not a Polyseme store: it has no {MANIFEST}"
        raise StoreError(
            f"{root} {problem if root.exists() else 'does not exist'}. "
            "Check the path, or let `polyseme index` make a store in a new or empty folder."
        ) from None
    except OSError as error:
        raise StoreError(f"Can't read the store {root}: {error.strerror}.") from error


def parse_manifest(root: Path, content: bytes) -> Manifest:
    try:
        fields = json.loads(content)
        version = fields["format"]
        if version > FORMAT:
            raise StoreError(
                f"{root} has store format {version}, and this Polyseme reads up to format "
                f"{FORMAT}. Upgrade Polyseme to open it."
            )
        if fields.pop("checksum") != _checksum(fields):
            raise ValueError("its checksum is wrong")
        return msgspec.convert(fields, Manifest, str_keys=True)
    except (ValueError, KeyError, TypeError, RecursionError, msgspec.ValidationError) as error:
        raise StoreError(
            f"{root} is not a Polyseme store, or its {MANIFEST} is damaged ({error}). "
            "Check the path, restore the file from a copy, or index into a new store."
        ) from error


def write_manifest(root: Path, manifest: Manifest) -> None:
    fields = {"format": FORMAT, **msgspec.to_builtins(manifest, str_keys=True)}
    with replacing(root / MANIFEST) as draft:
        draft.write_text(json.dumps({**fields, "checksum": _checksum(fields)}), encoding="ascii")


def _checksum(fields: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()
