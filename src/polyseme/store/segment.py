"""Writing one segment. It becomes part of the store only when a commit names it."""

import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.store.files import Part
from polyseme.store.manifest import Segment, ViewSpec
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.store.tables import USAGES, read_table, write_table, write_words
from polyseme.store.transform import Transform, as_stored
from polyseme.store.vectors import write_blocks, write_vectors
from polyseme.text.dates import year_of
from polyseme.types import Rows, Vectors

_BLOCK_BYTES = 1 << 27


def write_segment(
    root: Path, usages: pa.Table, full: Vectors, views: Sequence[ViewSpec]
) -> Segment:
    """Write `usages` (the stored columns, with `word`, and `text` dictionary-encoded)."""
    coded = usages["text"].combine_chunks()
    sentences = coded.dictionary.to_pylist()
    starts = zip(coded.indices.to_pylist(), usages["start"].to_pylist(), strict=True)
    capitals = pa.array([sentences[number][start].isupper() for number, start in starts])
    usages = usages.drop_columns("text").append_column("text", coded.indices)
    order = pc.sort_indices(usages["word"]).to_numpy()
    usages, full = usages.append_column("capital", capitals).take(order), as_stored(full[order])
    digests = pa.array([zlib.crc32(text.encode()) for text in sentences], pa.uint32())
    vectors = {
        view.name: write_vectors(root, Transform.load(root, view.transform).encode(full))
        for view in views
        if not view.masks
    }
    texts = pa.table({"text": coded.dictionary, "digest": digests})
    return _with_tables(root, usages, usages["word"].combine_chunks(), texts, vectors)


def rewrite(old: Snapshot, rows: Rows) -> Segment:
    """One segment of these rows and their texts. Vectors pass through in blocks."""
    root, tables, texts, first_text = old.root, [], [], 0
    for segment in old.manifest.segments:
        usages = read_table(root, segment.usages)
        shifted = pc.add(usages["text"], pa.scalar(first_text, pa.int32()))
        tables.append(usages.set_column(0, "text", shifted))
        texts.append(read_table(root, segment.texts))
        first_text += len(texts[-1])
    rows = rows[pc.sort_indices(old.vocabulary.words_at(rows)).to_numpy()]
    usages = pa.concat_tables(tables).take(rows)
    used, renumbered = np.unique(usages["text"].to_numpy(), return_inverse=True)
    vectors = {}
    for view in (view for view in old.manifest.views if not view.masks):
        blocks = in_blocks(rows, _BLOCK_BYTES // view.bytes_per_vector)
        vectors[view.name] = write_blocks(
            root, len(rows), (old.stored(view.name, b) for b in blocks)
        )
    usages, words = (
        usages.set_column(0, "text", pa.array(renumbered)),
        old.vocabulary.words_at(rows),
    )
    return _with_tables(root, usages, words, pa.concat_tables(texts).take(used), vectors)


def _with_tables(
    root: Path, usages: pa.Table, words: pa.Array, texts: pa.Table, vectors: dict[str, Part]
) -> Segment:
    usages, years = usages.select(USAGES.names).cast(USAGES), Counter[int]()
    for date, count in _counts(usages["date"]).items():
        years[year_of(date)] += count
    return Segment(
        rows=len(usages),
        labelled=len(usages) - usages["sense"].null_count,
        given_ids=len(usages) - usages["id"].null_count,
        corpora=_counts(usages["corpus"]),
        groupings=_counts(usages["grouping"]),
        years=dict(years),
        words=write_words(root, words),
        usages=write_table(root, "usages", usages),
        texts=write_table(root, "texts", texts),
        vectors=vectors,
    )


def _counts(column: pa.ChunkedArray) -> dict[str, int]:
    return {own["values"]: own["counts"] for own in pc.value_counts(column.drop_null()).to_pylist()}
