"""Writing one segment. It becomes part of the store only when a commit names it."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.dates import year_of
from polyseme.store.manifest import Segment, ViewSpec
from polyseme.store.tables import USAGES, write_table, write_texts, write_words
from polyseme.store.transform import Transform, as_stored
from polyseme.store.vectors import write_vectors
from polyseme.types import Vectors


def write_segment(
    root: Path, usages: pa.Table, full: Vectors, views: Sequence[ViewSpec]
) -> Segment:
    """Write `usages` (the stored columns, with `word`, and `text` dictionary-encoded)."""
    texts = usages["text"].combine_chunks()
    sentences = texts.dictionary.to_pylist()
    starts = zip(texts.indices.to_pylist(), usages["start"].to_pylist(), strict=True)
    capitals = [sentences[number][start].isupper() for number, start in starts]
    usages = usages.append_column("capital", pa.array(capitals))
    order = pc.sort_indices(usages["word"]).to_numpy()
    usages = usages.drop_columns("text").append_column("text", texts.indices).take(order)
    full = as_stored(full[np.asarray(order)])
    return Segment(
        rows=len(usages),
        labelled=len(usages) - usages["sense"].null_count,
        given_ids=len(usages) - usages["id"].null_count,
        corpora=dict(Counter(usages["corpus"].to_pylist())),
        groupings=dict(Counter(usages["grouping"].drop_null().to_pylist())),
        years=dict(Counter(map(year_of, usages["date"].drop_null().to_pylist()))),
        words=write_words(root, usages["word"].combine_chunks()),
        usages=write_table(root, "usages", usages.select(USAGES.names).cast(USAGES)),
        texts=write_texts(root, texts.dictionary),
        vectors={
            view.name: write_vectors(root, Transform.load(root, view.transform).encode(full))
            for view in views
            if not view.masks
        },
    )
