"""How often words occur in the text, whatever share of their usages has a vector."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.runtime.supervision import checkpoint
from polyseme.store.snapshot import USAGE_FIELDS, Snapshot
from polyseme.store.tables import coded_column, metadata_field, ranges
from polyseme.store.text import Text, text_of
from polyseme.store.volumes import OpenVolume, as_schema
from polyseme.text.dates import last_year_of, year_of
from polyseme.text.words import loose_key
from polyseme.types import Mask, Rows

_COUNTED_FIELDS = {"corpora": "corpus", "groupings": "grouping", "years": "date"}
_SUMS = pa.schema({"word": pa.string(), "kind": pa.int64(), "count_sum": pa.int64()})


class Search(NamedTuple):
    """What was counted in a document that lacks its text: some targets, and perhaps every word."""

    targets: frozenset[str]  # by their loose keys
    has_every_word: bool
    text: Text

    def finds(self, word: str) -> bool:
        """Say whether a word or a phrase was among them."""
        is_word = " " not in word and not len(self.text.unindexed(word))
        return (self.has_every_word and is_word) or loose_key(word) in self.targets


class Frequencies(NamedTuple):
    """The counts of words in a part of a store's text.

    Attributes:
        counts: How often each word occurs. In a table of usages, its rows count.
        tokens: The running words, or None if the part has such rows.
        searches: What was counted in those documents that lack their text, once for each way.
    """

    counts: dict[str, int]
    tokens: int | None
    searches: tuple[Search, ...] = ()

    def total(self, forms: Iterable[str]) -> int:
        """Return the count of some forms together."""
        return sum(self.counts.get(form, 0) for form in forms)

    def per_million(self, forms: Collection[str]) -> float | None:
        """Return their frequency, or None unless all of the text was searched for them."""
        if not self.tokens or not all(all(map(search.finds, forms)) for search in self.searches):
            return None
        return 1e6 * self.total(forms) / self.tokens


class Catalogue(Snapshot):
    """A snapshot with a row for each passage, in place of each encoded usage.

    It serves to name subsets and periods, which need no vector.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        super().__init__(snapshot.root, snapshot.manifest)
        self._text = text_of(snapshot)
        self.metadata_columns = self._text.metadata_columns

    @classmethod
    def beside(cls, snapshot: Snapshot) -> "Catalogue":
        """Return the catalogue of a snapshot's commit."""
        if isinstance(snapshot, Catalogue):
            return snapshot
        return snapshot.memoised("catalogue", lambda: cls(snapshot))

    def __len__(self) -> int:
        return int(self._text.first_passages[-1])

    def weights(self, rows: Rows) -> Rows:
        """Return the usages of each passage. One that has none counts once, so as to be known."""
        return np.asarray(self._text.passages(["usages"])["usages"].to_numpy()[rows].clip(1))

    def dated_in(self, first_year: float, last_year: float) -> "Catalogue":
        """Return all the passages."""
        return self

    def counts(self, of: Literal["corpora", "groupings", "years"]) -> Counter[Any]:
        """Count the usages by corpus, grouping or year."""
        total: Counter[Any] = Counter()
        for value, count in self._by_value(_COUNTED_FIELDS[of]).items():
            total[year_of(value) if of == "years" else value] += count
        return total

    def metadata_counts(self, column: str) -> Counter[str]:
        """Count the usages that have each value of a column of metadata."""
        return self._by_value(metadata_field(column))

    @cached_property
    def year_span(self) -> tuple[int, int] | None:
        """The first and the last year that any date reaches to."""
        dates = self._by_value("date")
        return (min(map(year_of, dates)), max(map(last_year_of, dates))) if dates else None

    def table(
        self, rows: Rows, columns: Sequence[str] = USAGE_FIELDS, coded: Sequence[str] = ()
    ) -> pa.Table:
        """Read some of the fields that passages have. None is coded."""
        return self._text.passages(columns).take(rows)

    def _by_value(self, field: str) -> Counter[str]:
        def count() -> Counter[str]:
            table = self._text.passages([field, "usages"]).drop_null()
            sums = table.group_by(field, use_threads=False).aggregate([("usages", "sum")])
            pairs = zip(sums[field].to_pylist(), sums["usages_sum"].to_pylist(), strict=True)
            return Counter(dict(pairs))

        return self.memoised(("by value", field), count)


def count_words(
    snapshot: Snapshot, parts: Sequence[Mask], words: Collection[str] | None = None
) -> list[Frequencies]:
    """Count `words`, or all, in each of some `parts` of the text, which mark its passages."""
    if not parts:
        return []
    text = text_of(snapshot)
    # A passage's kind is the set of parts that hold it. There are few, so each is counted once.
    packed = np.packbits(parts, axis=0).T.copy()
    _, firsts, kinds = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True)
    members = np.array(parts)[:, firsts]
    names, counts = _counts_by_kind(counts_by_passage(snapshot, words, kinds), kinds, len(firsts))
    tokens = text.passages(["tokens"])["tokens"]
    found = []
    for is_held, has_kind in zip(parts, members, strict=True):
        own = counts[has_kind].sum(axis=0)
        by_word = dict(zip(names.filter(own > 0).to_pylist(), own[own > 0].tolist(), strict=True))
        total = pc.sum(tokens.filter(is_held), skip_nulls=False, min_count=0).as_py()
        found.append(Frequencies(by_word, total, _searches(text, is_held)))
    return found


def _counts_by_kind(tables: Iterable[pa.Table], kinds: Rows, count: int) -> tuple[pa.Array, Rows]:
    """Return the words, and a row of their counts for each of `count` kinds of passage."""
    sums = [_SUMS.empty_table()]
    for table in tables:
        table = table.append_column("kind", [kinds[table["passage"].to_numpy()]])
        groups = table.group_by(["word", "kind"], use_threads=False)
        sums.append(as_schema(groups.aggregate([("count", "sum")]), _SUMS))
    table = pa.concat_tables(sums)
    words = coded_column(table["word"])
    counts = np.zeros((count, len(words.dictionary)), np.int64)
    cells = table["kind"].to_numpy(), words.indices.to_numpy()
    np.add.at(counts, cells, table["count_sum"].to_numpy())
    return words.dictionary, counts


def counts_by_passage(
    snapshot: Snapshot, words: Collection[str] | None, kinds: Rows
) -> Iterator[pa.Table]:
    """Yield tables of `word`, `passage` and `count`. A passage may stand for all of its kind."""
    text = text_of(snapshot)
    wanted = None if words is None else pa.array(words, pa.string())
    for volume, own in zip(text.volumes, text.passage_ranges(), strict=True):
        checkpoint()
        counts = volume.counts()
        if counts is None and len(set(kinds[own].tolist())) == 1:  # so the index need not be read
            sizes = np.diff(volume.words["end"], prepend=0)
            counts = pa.table({"word": volume.words["word"], "passage": 0 * sizes, "count": sizes})
        if counts is None:
            found, passages = _indexed(text, volume, wanted)
            amounts = np.ones(len(passages), np.int64)
        else:
            found = text.named(counts["word"].combine_chunks())
            is_wanted = pc.is_in(found, found if wanted is None else wanted)
            found = found.filter(is_wanted)
            passages, amounts = counts.select(["passage", "count"]).filter(is_wanted).columns
        passages = own.start + np.asarray(passages)
        yield pa.table({"word": found, "passage": passages, "count": amounts})

    # Of all the phrases there are, a list of words has those that have vectors.
    for word in snapshot.vocabulary.counts if words is None else words:
        if len(usages := text.unindexed(word)):
            passages = text.passages_of(usages["sentence"].to_numpy())
            ones = np.ones(len(usages), np.int64)
            yield pa.table({"word": usages["word"], "passage": passages, "count": ones})


def _indexed(text: Text, volume: OpenVolume, wanted: pa.Array | None) -> tuple[pa.Array, Rows]:
    """Return the word and the passage of each of a volume's usages of the `wanted` words."""
    words = text.named(volume.words["word"].combine_chunks())
    ends = volume.words["end"].to_numpy()
    sizes = np.diff(ends, prepend=0)
    rows = None
    if wanted is not None:
        runs = np.flatnonzero(pc.is_in(words, wanted))
        words = words.take(runs)
        sizes = sizes[runs]
        rows = ranges(ends[runs] - sizes, ends[runs])
    codes = np.repeat(np.arange(len(words), dtype=np.int32), sizes)
    passages = np.empty(0, np.int64)
    if len(codes):
        sentences = volume.usages(rows, ["sentence"])["sentence"].to_numpy()
        passages = volume.sentences(["passage"])["passage"].to_numpy()[sentences]
    return pa.DictionaryArray.from_arrays(codes, words), passages


def _searches(text: Text, is_held: Mask) -> tuple[Search, ...]:
    """Return the ways in which the held documents were counted, if they lack their text."""
    numbers = text.passages(["number"])["number"].to_numpy()
    volumes_of: dict[int, list[OpenVolume]] = {}
    for volume, rows in zip(text.volumes, text.passage_ranges(), strict=True):
        if not volume.has_text:
            for number in np.unique(numbers[rows][is_held[rows]]).tolist():
                volumes_of.setdefault(number, []).append(volume)
    searches = []
    for volumes in set(map(tuple, volumes_of.values())):
        keys = frozenset(loose_key(word) for own in volumes for word in own.targets or ())
        searches.append(Search(keys, any(own.targets is None for own in volumes), text))
    return tuple(searches)
