"""All of a word's usages, with the labels and tags that the store has for them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from polyseme.query.columns import Coded
from polyseme.query.footprint import claim_usages
from polyseme.runtime.supervision import checkpoint
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace, batches
from polyseme.types import Mask, Rows, Vectors

# A tag is confident if it reaches both.
_CONFIDENT_FIT = 0.5
_CONFIDENT_SHARE = 0.8

_ANNOTATION_FIELDS = ["sense", "tag", "headword", "definition"]
_VALUES_AT_ONCE = 1 << 22


class Annotation(NamedTuple):
    """What the store says of a usage's sense. The headword and the definition are the tag's."""

    label: str | None = None
    tag: str | None = None
    headword: str | None = None
    definition: str | None = None


@dataclass(frozen=True)
class WordUsages:
    """All the usages of one word. A place is an index into these arrays.

    Attributes:
        word: The word.
        rows: Its rows in the store, ascending.
        sentences: A hash of each usage's text and start, which is the same for its copies.
        annotations: The distinct annotations.
        codes: Each usage's annotation, as an index into those.
        has_confident_tag: Whether each usage has a tag of good fit and confidence.
        vectors_at: Returns the vectors at some places.
    """

    word: str
    rows: Rows
    sentences: Rows
    annotations: Sequence[Annotation]
    codes: Rows
    has_confident_tag: Mask
    vectors_at: Callable[[Rows], Vectors]


def has_labels_or_tags(snapshot: Snapshot, forms: Sequence[str]) -> bool:
    """Say whether any usage of a word's stored `forms` has a label or a tag."""
    rows, _ = snapshot.vocabulary.runs([forms]).rows()
    annotations, _, _ = _read_annotations(snapshot, rows)
    return annotations != [Annotation()]


def read_words(space: VectorSpace, forms: Mapping[str, Sequence[str]]) -> Iterator[WordUsages]:
    """Yield the usages of each word, given its stored `forms`. Many words are read at once."""
    vocabulary = space.snapshot.vocabulary
    rows_by_word = ((word, vocabulary.runs([each]).rows()[0]) for word, each in forms.items())
    for batch in batches(rows_by_word, _VALUES_AT_ONCE // space.width):
        yield from _read_batch(space, batch)


def _read_batch(space: VectorSpace, batch: Sequence[tuple[str, Rows]]) -> Iterator[WordUsages]:
    checkpoint()
    rows = np.concatenate([its_rows for _, its_rows in batch])
    claim_usages(space, len(rows), with_vectors=0)
    table = space.snapshot.table(rows, ["digest", "start"])
    sentences = table["digest"].to_numpy() ^ table["start"].to_numpy().astype(np.uint32)
    annotations, codes, has_confident_tag = _read_annotations(space.snapshot, rows)

    # The vectors of a very frequent word are not held, but read as they are needed.
    is_held = np.concatenate([np.full(len(each), _is_held(space, each)) for _, each in batch])
    claim_usages(space, len(rows), with_vectors=int(is_held.sum()))
    held = space.vectors(rows[is_held])

    start = 0
    for word, its_rows in batch:
        span = slice(start, start + len(its_rows))
        start = span.stop
        vectors_at = _reader(space, its_rows)
        if _is_held(space, its_rows):
            vectors_at = held[: len(its_rows)].__getitem__
            held = held[len(its_rows) :]
        used, its_codes = np.unique(codes[span], return_inverse=True)
        yield WordUsages(
            word=word,
            rows=its_rows,
            sentences=sentences[span].astype(np.int64),
            annotations=[annotations[code] for code in used],
            codes=its_codes,
            has_confident_tag=has_confident_tag[span],
            vectors_at=vectors_at,
        )


def _is_held(space: VectorSpace, rows: Rows) -> bool:
    return len(rows) * space.width <= _VALUES_AT_ONCE


def _reader(space: VectorSpace, rows: Rows) -> Callable[[Rows], Vectors]:
    def read(places: Rows) -> Vectors:
        checkpoint()
        claim_usages(space, len(rows), with_vectors=len(places))
        return space.vectors(rows[places])

    return read


def _read_annotations(snapshot: Snapshot, rows: Rows) -> tuple[list[Annotation], Rows, Mask]:
    """Return the distinct annotations, each row's place among them, and the confident tags."""
    codes = np.zeros(len(rows), np.int64)
    if not snapshot.labelled and not snapshot.tagged:
        return [Annotation()], codes, np.zeros(len(rows), np.bool_)

    table = snapshot.table(rows, [*_ANNOTATION_FIELDS, "fit", "confidence"], _ANNOTATION_FIELDS)
    columns = [Coded.of(table[field]) for field in _ANNOTATION_FIELDS]
    for column in columns:
        pairs = codes * len(column.values) + column.codes
        _, firsts, codes = np.unique(pairs, return_index=True, return_inverse=True)
    values = [column.values.take(column.codes[firsts]).to_pylist() for column in columns]
    annotations = [Annotation(*fields) for fields in zip(*values, strict=True)]
    fits_well = _reaches(table["fit"], _CONFIDENT_FIT)
    return annotations, codes, fits_well & _reaches(table["confidence"], _CONFIDENT_SHARE)


def _reaches(column: pa.ChunkedArray, least: float) -> Mask:
    return np.asarray(column.fill_null(0).to_numpy() >= least)
