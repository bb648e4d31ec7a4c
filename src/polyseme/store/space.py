"""The vectors of one view in one snapshot: by row, by labelled word, or as one exported file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from polyseme.errors import InputError, listing, option
from polyseme.files import output_file
from polyseme.store.manifest import FULL, ViewSpec
from polyseme.store.snapshot import USAGE_FIELDS, Snapshot, in_blocks
from polyseme.store.tables import SPANS, TAGS, metadata_field, with_column
from polyseme.store.vectors import Masks, Transform, as_stored
from polyseme.text.words import word_class
from polyseme.types import ORIGIN_KEY, TAG_PREFIX, EncoderSpec, Rows, SenseKey, Vectors

Key = TypeVar("Key")

_BATCH_VALUES = 1 << 25
_BATCH_ROWS = 1 << 18
_TEXT_BYTES_PER_GROUP = 1 << 25


class VectorSpace:
    """The vectors of one view in one snapshot, read as float32."""

    def __init__(self, snapshot: Snapshot, view: str | None = None) -> None:
        self.snapshot = snapshot
        self.spec = snapshot.manifest.view(view)
        self._stored = snapshot.manifest.view(FULL) if self.spec.masks else self.spec
        self._transform, self.masks = snapshot.memoised(self.spec, self._load, lasting=True)

    def _load(self) -> tuple[Transform, Masks | None]:
        root = self.snapshot.root
        masks = Masks.load(root, self.spec.masks, self._stored.axes) if self.spec.masks else None
        return Transform.load(root, self.spec.transform), masks

    @property
    def width(self) -> int:
        """The length of a vector, masked axes included."""
        return self.masks.kept.shape[1] if self.masks else self.spec.axes

    @property
    def stored_width(self) -> int:
        """The length of a vector as it is read, before any projection."""
        return self._stored.axes

    def unmasked(self, purpose: str) -> "VectorSpace":
        """Return this view, and refuse one of masks, which serve only to disambiguate."""
        if self.masks is None:
            return self
        others = listing(view.name for view in self.snapshot.manifest.views if not view.masks)
        raise InputError(
            f"The view {self.spec.name} holds sense masks, which can't serve {purpose}. "
            f"Name one of these with `polyseme set-default` or {option('view')}: {others}."
        )

    def project(self, full: Vectors) -> Vectors:
        """Bring an encoder's output into this view."""
        return self._transform.apply(as_stored(full))

    def vectors(self, rows: Rows) -> Vectors:
        """Read the vectors of `rows`, in the order given."""
        if not len(rows):
            return np.empty((0, self._stored.axes), np.float32)
        return self._transform.decode(self.snapshot.stored(self._stored.name, rows))

    def blocks(self, rows: Rows | range | None = None) -> Iterator[Vectors]:
        """Yield every vector, or those of `rows`, in pieces."""
        return map(self.vectors, self.snapshot.blocks() if rows is None else in_blocks(rows))

    def grouped(self, groups: Iterable[tuple[Key, Rows]]) -> Iterator[tuple[Key, Vectors]]:
        """Yield each group's vectors. Neighbouring words share chunks, so many are read at once."""
        for batch in batches(groups, _BATCH_VALUES // self._stored.axes):
            keys, rows = zip(*batch, strict=True)
            vectors = self.vectors(np.concatenate(rows))
            yield from zip(keys, np.split(vectors, group_ends(rows)[:-1]), strict=True)


class UnsavedVectorSpace(VectorSpace):
    """A view that is not stored. It gives the very vectors that saving it would."""

    def __init__(
        self,
        base: VectorSpace,
        spec: ViewSpec,
        convert: Callable[[Vectors], Vectors] = np.asarray,
        masks: Masks | None = None,
    ) -> None:
        super().__init__(base.snapshot, FULL)
        self.spec = spec
        self.masks = masks
        self._base = base
        self._convert = convert

    def project(self, full: Vectors) -> Vectors:
        return self._convert(self._base.project(full))

    def vectors(self, rows: Rows) -> Vectors:
        return self._convert(self._base.vectors(rows))


@dataclass(frozen=True)
class Labelled:
    """The rows of one word that have a sense, each with that sense and its word class."""

    word: str
    rows: Rows
    senses: list[str]
    classes: list[str | None]

    def by_sense(self) -> dict[SenseKey, Rows]:
        """Return the rows of each sense."""
        places_by_sense: dict[SenseKey, list[int]] = {}
        for place, sense in enumerate(self.senses):
            places_by_sense.setdefault((self.word, sense), []).append(place)
        return {sense: self.rows[places] for sense, places in places_by_sense.items()}


@dataclass(frozen=True)
class ExportOrigin:
    """The encoder and view whose vectors an export holds."""

    encoder: EncoderSpec
    view: str


def labelled_usages(
    snapshot: Snapshot, words: Iterable[str], excluded: Rows | None = None
) -> Iterator[Labelled]:
    """Yield each word's labelled usages, less the `excluded` rows. Many words are read at once."""
    rows_by_word = ((word, snapshot.vocabulary.rows(word)) for word in words)
    for batch in batches(rows_by_word, _BATCH_ROWS):
        all_rows = np.concatenate([rows for _, rows in batch])
        table = snapshot.table(all_rows, ["sense", "pos"])
        is_usable = pc.is_valid(table["sense"]).to_numpy()
        if excluded is not None:
            is_usable = is_usable & ~np.isin(all_rows, excluded)
        senses = table["sense"].to_pylist()
        tags = table["pos"].to_pylist()
        start = 0
        for word, rows in batch:
            places = start + np.flatnonzero(is_usable[start : start + len(rows)])
            yield Labelled(
                word=word,
                rows=all_rows[places],
                senses=[senses[place] for place in places],
                classes=[word_class(tags[place]) for place in places],
            )
            start += len(rows)


def export_view(space: VectorSpace, rows: Rows, path: Path) -> int:
    """Write these usages and their vectors, and return their number."""
    if path.suffix.lower() != ".parquet":
        raise InputError(
            f"The export is a Parquet file: end its name in .parquet, not {path.name}."
        )
    schema = _schema(space)
    # A dictionary page that can hold a whole row group's texts keeps each of them once.
    options = {"compression": "zstd", "dictionary_pagesize_limit": 4 * _TEXT_BYTES_PER_GROUP}
    with output_file(path) as draft, pq.ParquetWriter(draft, schema, **options) as file:
        for table in _exported(space, rows):
            file.write_table(table)
    return len(rows)


def as_arrow(space: VectorSpace, rows: Rows) -> pa.Table:
    """Return the table that `export_view` would write."""
    return pa.concat_tables([_schema(space).empty_table(), *_exported(space, rows)])


def batches(groups: Iterable[tuple[Key, Rows]], size: int) -> Iterator[list[tuple[Key, Rows]]]:
    """Gather whole groups until they hold `size` rows."""
    batch = []
    count = 0
    for key, rows in groups:
        batch.append((key, rows))
        count += len(rows)
        if count >= size:
            yield batch
            batch = []
            count = 0
    if batch:
        yield batch


def group_ends(groups: Sequence[Rows]) -> Rows:
    """Return where each group ends once they are all joined."""
    return np.cumsum([len(rows) for rows in groups], dtype=np.int64)


def _exported(space: VectorSpace, rows: Rows) -> Iterator[pa.Table]:
    schema = _schema(space)
    fields = [name.removeprefix(TAG_PREFIX) for name in schema.names[:-1]]
    for block in in_blocks(rows):
        vectors = pa.FixedSizeListArray.from_arrays(space.vectors(block).ravel(), space.width)
        for group in _row_groups(space.snapshot.table(block, fields).append_column("v", vectors)):
            yield group.rename_columns(schema.names).cast(schema)


def _schema(space: VectorSpace) -> pa.Schema:
    snapshot = space.snapshot
    not_text = {"start": pa.int32(), "end": pa.int32(), "spans": SPANS}
    fields = [*USAGE_FIELDS, *map(metadata_field, snapshot.metadata_columns)]
    columns = [(name, not_text.get(name, pa.string())) for name in fields]
    columns += [(TAG_PREFIX + tag.name, tag.type) for tag in TAGS if snapshot.tagged]
    columns.append(("vector", pa.list_(pa.float32(), space.width)))
    origin = ExportOrigin(snapshot.manifest.encoder, space.spec.name)
    return pa.schema(columns, metadata={ORIGIN_KEY: msgspec.json.encode(origin)})


def _row_groups(usages: pa.Table) -> Iterator[pa.Table]:
    """Yield slices that are still small once each row has its own copy of its text."""
    texts = usages["text"].combine_chunks()
    lengths = pc.binary_length(texts.dictionary).take(texts.indices).to_numpy()
    groups = np.cumsum(lengths) // _TEXT_BYTES_PER_GROUP
    _, starts = np.unique(groups, return_index=True)
    for start, end in pairwise([*starts, len(usages)]):
        group = usages.slice(start, end - start)
        copies = texts.dictionary.take(texts.indices[start:end])
        yield with_column(group, "text", copies)
