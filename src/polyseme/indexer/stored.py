"""What a plan must know of the usages that a store has. Only those that matter are read."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from polyseme.indexer.plan_tables import stratum, text_digest
from polyseme.store.snapshot import Snapshot, in_blocks

_ROWS_COUNTED_AT_ONCE = 1 << 20


def usages_with_ids(
    snapshot: Snapshot, corpus: str, ids: Sequence[str]
) -> Iterator[tuple[Any, ...]]:
    """Yield the corpus, id, text's digest, start, end, word and sense of those that are stored."""
    columns = ["corpus", "id", "text", "start", "end", "word", "sense"]
    for rows in snapshot.blocks_of(snapshot.rows_with_ids(ids, corpus)):
        table = snapshot.table(rows, columns)
        texts = table["text"].combine_chunks()
        digests = pa.array(map(text_digest, texts.dictionary.to_pylist()), pa.binary())
        table = table.set_column(columns.index("text"), "digest", digests.take(texts.indices))
        yield from zip(*table.to_pydict().values(), strict=True)


def count_by_stratum(snapshot: Snapshot, words: Iterable[str]) -> Counter[tuple[str, str, str]]:
    """Count the store's usages of `words` by corpus, word and stratum."""
    counts = Counter[tuple[str, str, str]]()
    vocabulary = snapshot.vocabulary
    rows_by_word = [vocabulary.rows(word) for word in words if word in vocabulary]
    if not rows_by_word:
        return counts
    rows = np.sort(np.concatenate(rows_by_word))
    columns = ["corpus", "word", "grouping", "date"]
    for block in in_blocks(rows, _ROWS_COUNTED_AT_ONCE):
        groups = snapshot.table(block, columns).group_by(columns).aggregate([([], "count_all")])
        for group in groups.to_pylist():
            group_stratum = stratum(group["grouping"], group["date"])
            counts[group["corpus"], group["word"], group_stratum] += group["count_all"]
    return counts
