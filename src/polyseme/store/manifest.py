"""The manifest: the one file that says what a store holds."""

import hashlib
import io
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from polyseme.errors import NotFoundError, StoreError, listing, option
from polyseme.files import MANIFEST, patiently, replacing
from polyseme.results.store import Step
from polyseme.store.parts import PART_FOLDERS, Part, PartPath
from polyseme.text.lemmas import standard_code
from polyseme.types import Dtype, EncoderSpec

FORMAT = 4
LOCK = "write.lock"
SCRATCH = "scratch"
CACHE = "cache"
SET_ASIDE = "set-aside"
_OWN_NAMES = (MANIFEST, LOCK, SCRATCH, CACHE, SET_ASIDE, *PART_FOLDERS)
FULL = "full"  # the view that holds the encoder's own vectors
SENSE = "sense"  # the method of sense axes


@dataclass(frozen=True, kw_only=True)
class Segment:
    """Usages sorted by word, with one array for each view and counts for planning queries."""

    rows: int
    labelled: int
    given_ids: int  # the usages that have an id of their own
    corpora: dict[str, int]
    groupings: dict[str, int]
    years: dict[int, int]
    words: Part
    usages: Part
    texts: Part
    vectors: dict[str, Part]
    metadata: Part | None = None
    columns: tuple[str, ...] = ()  # those of the metadata
    numbers: tuple[int, int] = (0, -1)  # the lowest and the highest among its documents
    context: Part | None = None  # in formats 2 and 3
    last_year: int | None = None  # that a date reaches to, since `years` counts the first
    tags: Part | None = None
    tagged: int = 0

    def parts(self) -> tuple[Part, ...]:
        """Return the segment's tables and arrays."""
        tables = (self.words, self.usages, self.texts, self.metadata, self.context, self.tags)
        return *(table for table in tables if table), *self.vectors.values()


@dataclass(frozen=True, kw_only=True)
class Volume:
    """Some documents with their sentences, and an index of their words. `volumes` describes it."""

    passages: Part
    sentences: Part
    texts: Part
    words: Part
    usages: Part
    counts: Part | None = None  # if it lacks some of its text
    targets: Part | None = None  # the words that were counted then, if not all
    numbers: tuple[int, int]  # the lowest and the highest among its documents
    rows: int
    given_ids: int
    is_encoded: bool = False  # whether each usage in its index is known to have a vector

    def parts(self) -> tuple[Part, ...]:
        """Return the volume's tables."""
        tables = self.passages, self.sentences, self.texts, self.words, self.usages
        return *tables, *filter(None, [self.counts, self.targets])


@dataclass(frozen=True, kw_only=True)
class Draw:
    """A sample of at most so many usages of each word in each stratum.

    If it is `by_sentence`, the words of a sentence share its priority. Their samples then overlap,
    and far fewer sentences have to be encoded.
    """

    most: int
    strata: str | None = None
    seed: int = 0
    by_sentence: bool = True


@dataclass(frozen=True, kw_only=True)
class Reading:
    """In formats 2 and 3: the counts of words in some of the text that was read."""

    passages: Part
    counts: Part
    targets: Part | None = None  # the words that were looked for, if not all

    def parts(self) -> tuple[Part, ...]:
        """Return the reading's tables."""
        return self.passages, self.counts, *filter(None, [self.targets])


@dataclass(frozen=True, kw_only=True)
class ViewSpec:
    """One representation of all usages, and how it was made."""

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
    def part(self) -> Part | None:
        """The view's transform or masks. `full` has neither."""
        return self.transform or self.masks

    @property
    def bytes_per_vector(self) -> int:
        """The size of one stored vector."""
        return self.masked_bytes or self.axes * np.dtype(self.dtype).itemsize


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """One commit of a store. `encoder` stays the first field: a store is recognised by it."""

    encoder: EncoderSpec
    language: str
    views: tuple[ViewSpec, ...]
    default_view: str | None = None  # None until the user chooses
    generation: int = 0  # the number of commits
    segments: tuple[Segment, ...] = ()
    volumes: tuple[Volume, ...] = ()
    documents_numbered: int = 0
    forms: dict[str, str] = field(default_factory=dict)  # the word that targets gave each to
    is_selective: bool = False  # whether the user has chosen which words get vectors
    draw: Draw | None = None  # the latest sample that the user has taken of those
    history: tuple[Step, ...] = ()
    senses: Part | None = None  # the words' saved senses
    # Only formats 1 to 3 have the next three, which `migration` reads.
    sources: Part | None = None
    readings: tuple[Reading, ...] = ()
    annotations: Part | None = None
    format: int = FORMAT  # as it was read. Every commit writes the newest.
    retired: dict[PartPath, int] = field(default_factory=dict)  # replaced parts, by Unix time

    @property
    def has_full(self) -> bool:
        """Whether the store keeps the encoder's own vectors."""
        return any(view.name == FULL for view in self.views)

    @property
    def is_encoded(self) -> bool:
        """Whether every word of the text is known to have a vector."""
        return all(volume.is_encoded for volume in self.volumes)

    def view(self, name: str | None = None) -> ViewSpec:
        """Return the view called `name`, or the default: the user's choice, else the first made."""
        if name is None:
            compressed = (view.name for view in self.views if view.name != FULL)
            name = self.default_view or next(compressed, FULL)
        for view in self.views:
            if view.name == name:
                return view
        names = listing(view.name for view in self.views)
        if name == FULL:
            raise NotFoundError(
                f"This needs the full vectors, and the store keeps only {names}. To get them, "
                f"index into a new store without {option('small')}."
            )
        remedy = " `polyseme compress` makes more." if self.has_full else ""
        raise NotFoundError(f"The store has no view {name!r}. It has: {names}.{remedy}")

    def without_senses(self) -> "Manifest":
        """Return, for comparison, all that labels, tags and saved senses leave as it is."""
        segments = tuple(
            replace(own, usages=own.words, labelled=0, tags=None, tagged=0) for own in self.segments
        )
        return replace(self, generation=0, segments=segments, history=(), senses=None, retired={})

    def text_parts(self) -> Iterator[Part]:
        """Yield the parts that hold the text, or an older store's counts of it."""
        for reading in self.readings:
            yield from reading.parts()
        for volume in self.volumes:
            yield from volume.parts()

    def parts(self) -> Iterator[Part]:
        """Yield every part that the store consists of."""
        if self.sources:
            yield self.sources
        if self.annotations:
            yield self.annotations
        if self.senses:
            yield self.senses
        yield from self.text_parts()
        yield from (view.part for view in self.views if view.part)
        for segment in self.segments:
            yield from segment.parts()


def read_manifest(root: Path) -> Manifest:
    """Read and check a store's newest manifest."""
    return parse_manifest(root, read_manifest_bytes(root))


def has_manifest(root: Path, content: bytes) -> bool:
    """Say quickly whether the manifest's file still has this content."""
    with suppress(OSError), io.FileIO(f"{root}/{MANIFEST}") as file:
        return file.read(len(content) + 1) == content
    return False


def read_manifest_bytes(root: Path) -> bytes:
    """Read the manifest's file, provided that the folder is a store with no links out of it."""
    try:
        if links := [name for name in _OWN_NAMES if (root / name).is_symlink()]:
            raise StoreError(
                f"In {root}, {links[0]} is a link, and a store may not lead outside itself. "
                "Copy it with `cp -rL`."
            )
        return patiently((root / MANIFEST).read_bytes)
    except (FileNotFoundError, NotADirectoryError):
        problem = "does not exist"
        if root.exists():
            problem = f"is not a Polyseme store: it has no {MANIFEST}"
        raise StoreError(
            f"{root} {problem}. "
            "Check the path, or let `polyseme index` make a store in a new or empty folder."
        ) from None
    except OSError as error:
        raise StoreError(f"Can't read the store {root}: {error.strerror}.") from error


def parse_manifest(root: Path, content: bytes) -> Manifest:
    """Check a manifest's format and checksum, and return it."""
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
        fields["language"] = standard_code(fields["language"])  # an older store may have `deu`
        return msgspec.convert(fields, Manifest, str_keys=True)
    except (ValueError, KeyError, TypeError, RecursionError, msgspec.ValidationError) as error:
        raise StoreError(
            f"{root} is not a Polyseme store, or its {MANIFEST} is damaged ({error}). "
            "Check the path, restore the file from a copy, or index into a new store."
        ) from error


def write_manifest(root: Path, manifest: Manifest) -> None:
    """Replace the manifest atomically. This is what commits."""
    fields = {"format": manifest.format, **msgspec.to_builtins(manifest, str_keys=True)}
    with replacing(root / MANIFEST) as draft:
        draft.write_text(json.dumps({**fields, "checksum": _checksum(fields)}), encoding="ascii")


def _checksum(fields: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()
