"""Writing one segment. It becomes part of the store only when a commit names it."""

import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.store.files import Part
from polyseme.store.manifest import FULL, Segment, ViewSpec
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.store.tables import USAGES, read_table, with_column, write_table, write_words
from polyseme.store.transform import Transform, to_float16
from polyseme.store.vectors import write_blocks, write_vectors
from polyseme.text.dates import year_of
from polyseme.types import Rows, Vectors

_BLOCK_BYTES = 1 << 27


def write_segment(
    root: Path, usages: pa.Table, full: Vectors, views: Sequence[ViewSpec]
) -> Segment:
    """Write new usages and their vectors in every view, sorted by word.

    `usages` has the stored columns and `word`, and its `text` is dictionary-encoded.
    """
    coded = usages["text"].combine_chunks()
    sentences = coded.dictionary.to_pylist()
    digests = pa.array([zlib.crc32(text.encode()) for text in sentences], pa.uint32())
    texts = pa.table({"text": coded.dictionary, "digest": digests})

    starts = zip(coded.indices.to_pylist(), usages["start"].to_pylist(), strict=True)
    capitals = pa.array([sentences[number][start].isupper() for number, start in starts])
    usages = with_column(usages, "text", coded.indices).append_column("capital", capitals)

    by_word = pc.sort_indices(usages["word"]).to_numpy()
    usages = usages.take(by_word)
    rounded = to_float16(full[by_word])
    vectors = {}
    for view in views:
        if view.name == FULL:
            vectors[FULL] = write_vectors(root, rounded)
        elif not view.masks:
            transform = Transform.load(root, view.transform)
            vectors[view.name] = write_vectors(root, transform.encode(rounded.astype(np.float32)))
    return _write_tables(root, usages, usages["word"].combine_chunks(), texts, vectors)


def rewrite(old: Snapshot, rows: Rows) -> Segment:
    """Write these rows of `old`, and only their texts, as one new segment."""
    by_word = pc.sort_indices(old.vocabulary.words_at(rows)).to_numpy()
    rows = rows[by_word]
    usages, texts = _joined_tables(old)
    usages = usages.take(rows)
    texts_in_use, new_numbers = np.unique(usages["text"].to_numpy(), return_inverse=True)
    usages = with_column(usages, "text", pa.array(new_numbers))

    vectors = {}
    for view in old.manifest.views:
        if not view.masks:
            blocks = in_blocks(rows, _BLOCK_BYTES // view.bytes_per_vector)
            stored = (old.stored(view.name, block) for block in blocks)
            vectors[view.name] = write_blocks(old.root, len(rows), stored)
    words = old.vocabulary.words_at(rows)
    return _write_tables(old.root, usages, words, texts.take(texts_in_use), vectors)


def _joined_tables(snapshot: Snapshot) -> tuple[pa.Table, pa.Table]:
    """Read all usages and all texts, with the texts numbered through the segments."""
    usage_tables = []
    text_tables = []
    texts_before = 0
    for segment in snapshot.manifest.segments:
        usages = read_table(snapshot.root, segment.usages)
        numbers = pc.add(usages["text"], pa.scalar(texts_before, pa.int32()))
        usage_tables.append(with_column(usages, "text", numbers))
        texts = read_table(snapshot.root, segment.texts)
        text_tables.append(texts)
        texts_before += len(texts)
    return pa.concat_tables(usage_tables), pa.concat_tables(text_tables)


def _write_tables(
    root: Path, usages: pa.Table, words: pa.Array, texts: pa.Table, vectors: dict[str, Part]
) -> Segment:
    usages = usages.select(USAGES.names).cast(USAGES)
    years = Counter[int]()
    for date, count in _value_counts(usages["date"]).items():
        years[year_of(date)] += count
    return Segment(
        rows=len(usages),
        labelled=len(usages) - usages["sense"].null_count,
        given_ids=len(usages) - usages["id"].null_count,
        corpora=_value_counts(usages["corpus"]),
        groupings=_value_counts(usages["grouping"]),
        years=dict(years),
        words=write_words(root, words),
        usages=write_table(root, "usages", usages),
        texts=write_table(root, "texts", texts),
        vectors=vectors,
    )


def _value_counts(column: pa.ChunkedArray) -> dict[str, int]:
    entries = pc.value_counts(column.drop_null()).to_pylist()
    return {entry["values"]: entry["counts"] for entry in entries}
