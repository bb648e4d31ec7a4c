"""The counts of the text that a store has read, whatever share of its usages is stored.

A passage is all the text of a file that shares a document, date, grouping and metadata. A reading
holds some passages with their running words, and how often each word occurs in each.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence, Set
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from polyseme.store.lookup import sources_named_by
from polyseme.store.manifest import Reading, Segment
from polyseme.store.parts import Part
from polyseme.store.snapshot import USAGE_FIELDS, Snapshot
from polyseme.store.tables import (
    COUNTS,
    METADATA_PREFIX,
    PASSAGES,
    concatenated,
    distinct_tuples,
    joined_keys,
    metadata_field,
    metadata_fields,
    read_table,
    value_counts,
    with_column,
    with_columns,
    write_table,
)
from polyseme.text.dates import year_of
from polyseme.text.words import loose_key
from polyseme.types import Mask, Rows

_MOST_ROWS = 1 << 21  # a query holds one reading in memory at a time
_FEW_BYTES = 1 << 18  # a reading below this takes in the next, so small appends leave few files


class Counted(NamedTuple):
    """A reading in memory. `counts.passage` is a row of `passages`."""

    passages: pa.Table
    counts: pa.Table

    def only(self, stays: Mask) -> "Counted":
        """Return just some of the passages, with their counts."""
        counts = self.counts.filter(stays[self.counts["passage"].to_numpy()])
        pointers = (np.cumsum(stays) - 1)[counts["passage"].to_numpy()]
        return Counted(
            self.passages.filter(stays), with_column(counts, "passage", pa.array(pointers))
        )


class Recount(NamedTuple):
    """What a new reading has of some files: the `words` that it found, and its `targets`."""

    words: Set[str]
    targets: Set[str] | None


def with_more(
    root: Path, readings: Sequence[Reading], more: Iterable[Counted], targets: Set[str] | None
) -> list[Reading]:
    """Return `readings` and `more`, which has looked for `targets` or else for all words."""
    kept = list(readings)
    for number, group in enumerate(_groups(more)):
        if number == 0 and kept and _is_small(kept[-1]) and targets_of(root, kept[-1]) == targets:
            group.insert(0, _read(root, kept.pop()))
        kept.append(_write(root, _joined(group), targets))
    return kept


def without(
    root: Path,
    readings: Sequence[Reading],
    goes: Callable[[pa.Table], Mask],
    recount: Recount | None = None,
) -> list[Reading]:
    """Return the readings less the passages for which `goes` is true, given source and corpus.

    With a `recount`, those passages lose their running words and the counts that it gives again.
    They stay if they were searched for other words too, if only to say that those are absent.
    """
    kept = []
    for reading in readings:
        is_gone = goes(read_table(root, reading.passages, ["source", "corpus"]))
        if not is_gone.any():
            kept.append(reading)
            continue
        old = _read(root, reading)
        targets = targets_of(root, reading)
        if recount and not _takes_in(recount.targets, targets):
            rest = _less_words(old, is_gone, recount.words)
        else:
            rest = old.only(~is_gone)
        if len(rest.passages):
            kept.append(_write(root, rest, targets))
    return kept


def targets_of(root: Path, reading: Reading) -> frozenset[str] | None:
    """Return the words that a reading has looked for, or None if it took all."""
    if reading.targets is None:
        return None
    return frozenset(read_table(root, reading.targets)["word"].to_pylist())


def write_passages(root: Path, passages: pa.Table) -> Part:
    """Write a reading's passages with their metadata."""
    names = [*PASSAGES.names, *metadata_fields(passages.column_names)]
    return write_table(root, "passages", passages.select(names))


def _is_small(reading: Reading) -> bool:
    return sum(part.bytes for part in reading.parts()) < _FEW_BYTES


def _takes_in(new: Set[str] | None, old: Set[str] | None) -> bool:
    """Say whether a search for the `new` targets finds all the `old`. No word is a phrase."""
    if new is None:
        return not any(" " in word for word in old or ())
    return old is not None and old <= new


def _less_words(old: Counted, is_recounted: Mask, words: Set[str]) -> Counted:
    is_found_again = pc.is_in(old.counts["word"], pa.array(words, pa.string())).to_numpy()
    counts = old.counts.filter(~(is_recounted[old.counts["passage"].to_numpy()] & is_found_again))
    tokens = np.where(is_recounted, 0, old.passages["tokens"].to_numpy())
    return Counted(with_column(old.passages, "tokens", pa.array(tokens)), counts)


def _groups(pieces: Iterable[Counted]) -> Iterator[list[Counted]]:
    group: list[Counted] = []
    rows = 0
    for piece in pieces:
        if len(piece.passages):
            group.append(piece)
            rows += len(piece.passages) + len(piece.counts)
        if rows >= _MOST_ROWS:
            yield group
            group = []
            rows = 0
    if group:
        yield group


def _joined(pieces: Sequence[Counted]) -> Counted:
    counts = []
    passages_before = 0
    for piece in pieces:
        pointers = piece.counts["passage"].to_numpy() + passages_before
        counts.append(with_column(piece.counts, "passage", pa.array(pointers)).cast(COUNTS))
        passages_before += len(piece.passages)
    return Counted(concatenated([piece.passages for piece in pieces]), pa.concat_tables(counts))


def _read(root: Path, reading: Reading) -> Counted:
    return Counted(read_table(root, reading.passages), read_table(root, reading.counts))


def _write(root: Path, counted: Counted, targets: Set[str] | None) -> Reading:
    by_word = counted.counts.cast(COUNTS).sort_by("word")  # which packs far smaller
    listed = targets and pa.table({"word": sorted(targets)})
    return Reading(
        passages=write_passages(root, counted.passages),
        counts=write_table(root, "counts", by_word),
        targets=write_table(root, "targets", listed) if listed else None,
    )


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


_COUNTED_FIELDS = {"corpora": "corpus", "groupings": "grouping", "years": "date"}


class WholeText(Snapshot):
    """A snapshot with a row for each passage after those of its usages.

    It serves only to name subsets and periods, which for frequencies need no stored usage.
    """

    @classmethod
    def beside(cls, snapshot: Snapshot) -> "WholeText":
        """Return the whole text of a snapshot's commit."""
        return snapshot.memoised("whole text", lambda: cls(snapshot.root, snapshot.manifest))

    def __len__(self) -> int:
        return super().__len__() + len(self._passages)

    def of(self, segments: Sequence[Segment]) -> "WholeText":
        """Return only these segments, with all the passages."""
        some = WholeText(self.root, replace(self.manifest, segments=tuple(segments)))
        some._passages = self._passages
        return some

    @cached_property
    def metadata_columns(self) -> list[str]:
        """The names of the columns of metadata, in order of appearance."""
        fields = metadata_fields(self._passages.column_names)
        counted = (name.removeprefix(METADATA_PREFIX) for name in fields)
        stored = (name for segment in self.manifest.segments for name in segment.columns)
        return list(dict.fromkeys([*stored, *counted]))

    def counts(self, of: Literal["corpora", "groupings", "years"]) -> Counter[Any]:
        """Count the usages and passages by corpus, grouping or year."""
        total = super().counts(of)
        for value, count in value_counts(self._passages[_COUNTED_FIELDS[of]]).items():
            total[year_of(value) if of == "years" else value] += count
        return total

    def metadata_counts(self, column: str) -> Counter[str]:
        """Count the usages and passages that have each value of a column of metadata."""
        (values,) = with_columns(self._passages, [metadata_field(column)]).columns
        return super().metadata_counts(column) + Counter(value_counts(values))

    def table(
        self, rows: Rows, columns: Sequence[str] = USAGE_FIELDS, coded: Sequence[str] = ()
    ) -> pa.Table:
        """Read some of the fields that passages have, for ascending `rows`. None is coded."""
        usages = super().__len__()
        passages = with_columns(self._passages, columns).take(rows[rows >= usages] - usages)
        return concatenated([super().table(rows[rows < usages], columns), passages])

    @cached_property
    def _passages(self) -> pa.Table:
        tables = [read_table(self.root, reading.passages) for reading in self.manifest.readings]
        return concatenated([PASSAGES.empty_table(), *tables])
