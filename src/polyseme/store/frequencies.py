"""How often words occur in the text that was read, whatever share of their usages is stored."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from polyseme.store.columns import (
    distinct_tuples,
    joined_keys,
    with_column,
    with_columns,
)
from polyseme.store.ids import sources_named_by
from polyseme.store.manifest import Reading
from polyseme.store.readings import targets_of
from polyseme.store.snapshot import Snapshot
from polyseme.store.tables import PASSAGES, read_table
from polyseme.text.words import loose_key
from polyseme.types import Mask, Rows

_ORIGIN = ["source", "corpus"]

Holds = Callable[[pa.Table], Mask]


class Frequencies(NamedTuple):
    """The counts of words in a part of a store's text.

    Attributes:
        counts: How often each word occurs. Of a file whose text was not counted, such as a table
            of usages, the stored usages count.
        tokens: The running words, or None if the part has usages from such a file.
        searches: What its files were searched for, once for each way.
    """

    counts: dict[str, int]
    tokens: int | None
    searches: tuple["Search", ...] = ()

    def per_million(self, word: str) -> float | None:
        """Return a word's frequency, or None unless all of the text was searched for it."""
        if not self.tokens or not all(search.finds(word) for search in self.searches):
            return None
        return 1e6 * self.counts.get(word, 0) / self.tokens


class Search(NamedTuple):
    """What all the readings of a file have looked for: some targets, and perhaps every word."""

    targets: frozenset[str]  # by their loose keys
    has_every_word: bool

    def finds(self, word: str) -> bool:
        """Say whether a word or a phrase was among them."""
        return (self.has_every_word and " " not in word) or loose_key(word) in self.targets


def count_words(
    snapshot: Snapshot,
    columns: Sequence[str],
    holds: Holds,
    words: Collection[str] | None = None,
) -> Frequencies:
    """Count `words`, or all, in the text for which `holds` is true, given its `columns`."""
    wanted = None if words is None else pa.array(list(words), pa.string())
    counts = Counter[str]()
    tokens = 0
    readings_of_file: dict[str, list[Reading]] = {}
    for reading in snapshot.manifest.readings:
        passages = read_table(snapshot.root, reading.passages)
        is_held = holds(with_columns(passages, columns or ["corpus"]))
        if is_held.any():
            tokens += int(passages["tokens"].to_numpy()[is_held].sum())
            counts.update(_counts_in(snapshot, reading, is_held, wanted))
            for file in pc.unique(joined_keys(passages, _ORIGIN).filter(is_held)).to_pylist():
                readings_of_file.setdefault(file, []).append(reading)

    is_all_counted = True
    for rows in _uncounted_rows(snapshot):
        held = rows[holds(snapshot.table(rows, columns or ["corpus"]))]
        is_all_counted &= not len(held)
        stored = pa.table({"word": snapshot.vocabulary.words_at(held), "count": np.ones_like(held)})
        counts.update(_sums(stored, wanted))
    ways = set(map(tuple, readings_of_file.values()))
    searches = tuple(_search(snapshot, readings) for readings in ways)
    return Frequencies(dict(counts), tokens if is_all_counted else None, searches)


def counted_sources(snapshot: Snapshot) -> set[tuple[str, str]]:
    """Return the key and the corpus of each file whose text has been counted."""
    found: set[tuple[str, str]] = set()
    for reading in snapshot.manifest.readings:
        found |= distinct_tuples(read_table(snapshot.root, reading.passages, _ORIGIN))
    return found


def _search(snapshot: Snapshot, readings: Sequence[Reading]) -> Search:
    lists = [targets_of(snapshot.root, reading) for reading in readings]
    keys = frozenset(loose_key(word) for targets in lists for word in targets or ())
    return Search(keys, has_every_word=None in lists)


def _counts_in(
    snapshot: Snapshot, reading: Reading, is_held: Mask, wanted: pa.Array | None
) -> dict[str, int]:
    counts = read_table(snapshot.root, reading.counts, coded=["word"]).unify_dictionaries()
    return _sums(counts.filter(is_held[counts["passage"].to_numpy()]), wanted)


def _sums(counts: pa.Table, wanted: pa.Array | None) -> dict[str, int]:
    if wanted is not None:
        counts = counts.filter(pc.is_in(counts["word"], wanted))
    sums = counts.group_by("word", use_threads=False).aggregate([("count", "sum")])
    words = sums["word"].cast(pa.string()).to_pylist()
    return dict(zip(words, sums["count_sum"].to_pylist(), strict=True))


def _uncounted_rows(snapshot: Snapshot) -> Iterator[Rows]:
    """Yield each segment's rows that come from a file whose text was not counted."""
    masks = snapshot.memoised("uncounted", lambda: _packed_uncounted(snapshot))
    for (_, rows), packed in zip(snapshot.segments(), masks, strict=True):
        if packed.any():
            yield rows[np.unpackbits(packed, count=len(rows)).view(np.bool_)]


def _packed_uncounted(snapshot: Snapshot) -> list[NDArray[np.uint8]]:
    counted = [{"source": key, "corpus": corpus} for key, corpus in counted_sources(snapshot)]
    known = joined_keys(pa.Table.from_pylist(counted, PASSAGES), _ORIGIN)
    masks = []
    for segment in snapshot.manifest.segments:
        usages = read_table(snapshot.root, segment.usages, ["id", *_ORIGIN])
        if segment.given_ids:  # the usages of an export are named after their own files
            sources = pc.coalesce(sources_named_by(usages["id"]), usages["source"])
            usages = with_column(usages, "source", sources)
        is_counted = pc.is_in(joined_keys(usages, _ORIGIN), known)
        masks.append(np.packbits(~np.asarray(is_counted, np.bool_)))
    return masks
