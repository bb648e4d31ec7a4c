"""What a plan must know of the usages that a store has. Only those that matter are read."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.text.dates import year_of

_ROWS_COUNTED_AT_ONCE = 1 << 20


def usages_with_ids(
    snapshot: Snapshot, corpus: str, ids: Sequence[str]
) -> Iterator[tuple[Any, ...]]:
    """The corpus, id, text's digest, start, end, word and sense of each that the store has."""
    columns = ["corpus", "id", "text", "start", "end", "word", "sense"]
    for rows in snapshot.blocks_of(snapshot.rows_with_ids(ids, corpus)):
        table = snapshot.table(rows, columns)
        texts = table["text"].combine_chunks()
        digests = pa.array(map(text_digest, texts.dictionary.to_pylist()), pa.binary())
        table = table.set_column(columns.index("text"), "digest", digests.take(texts.indices))
        yield from zip(*table.to_pydict().values(), strict=True)


def count_by_stratum(snapshot: Snapshot, words: Iterable[str]) -> Counter[tuple[str, str, str]]:
    """How many usages of `words` the store has, by corpus, word and stratum."""
    vocabulary = snapshot.vocabulary
    rows = [vocabulary.rows(word) for word in words if word in vocabulary]
    columns = ["corpus", "word", "grouping", "date"]
    counts = Counter[tuple[str, str, str]]()
    for block in in_blocks(np.sort(np.concatenate(rows)), _ROWS_COUNTED_AT_ONCE) if rows else ():
        groups = snapshot.table(block, columns).group_by(columns).aggregate([([], "count_all")])
        for group in groups.to_pylist():
            key = group["corpus"], group["word"], stratum(group["grouping"], group["date"])
            counts[key] += group["count_all"]
    return counts


def text_digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()


def stratum(grouping: str | None, date: str | None) -> str:
    """The share of a corpus in which the cap on a word holds."""
    return f"grouping {grouping}" if grouping else f"year {date and year_of(date)}"
