"""Keeping at most so many usages of each word in each stratum of a corpus.

Each usage gets a random priority, and the lowest stay: a uniform sample that depends neither on
the order of the input nor on how it is divided among tasks.
"""

import hashlib
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from polyseme.errors import InputError, option
from polyseme.indexer.chunks import ID_COLUMNS, Chunk, ChunkUsages, State, States
from polyseme.runtime.executor import mixed
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.store.tables import joined_keys, metadata_field, with_columns
from polyseme.text.dates import DateRange, day_range
from polyseme.types import Mask, Rows

_OUR_COLUMNS = ("grouping", "document", "file", "corpus")
_MOST_YEARS = 1000  # a larger number is more likely meant as a date
_UNDATED = "undated"
_ROUGH = "roughly dated"  # so that no one span holds all of it

Priorities = NDArray[np.uint64]

_ROWS_COUNTED_AT_ONCE = 1 << 20
_FEWEST_TO_SORT = 1 << 20
_HALF = 32  # bits: two numbers share an int64
_SENTENCE_BITS = np.uint64(0xFFFF_FFFF_FF00_0000)  # the rest orders the words of one sentence


@dataclass(frozen=True)
class Strata:
    """One way to divide a corpus. By default it is by grouping, or by year where there is none.

    Attributes:
        years: Divide it into spans of this many years.
        periods: Or into these ranges of dates, leaving out what none of them holds.
        column: Or by the values of this field, leaving out what has none.
    """

    years: int | None = None
    periods: tuple[tuple[DateRange, str], ...] = ()
    column: str | None = None

    @classmethod
    def parse(cls, text: str | None) -> "Strata":
        """Read a number of years, ranges such as `1840..1869,1895..1920`, or a column's name."""
        if text is None:
            return cls()
        text = text.strip()
        if text.isdecimal() and 1 <= int(text) < _MOST_YEARS:
            return cls(years=int(text))
        if text.lower() in ("year", "date"):
            return cls(years=1)
        if text[:1].isalpha():
            name = text.lower()
            return cls(column=name if name in _OUR_COLUMNS else metadata_field(name))
        periods = sorted(_period(name.strip()) for name in text.split(","))
        for (days, name), (next_days, next_name) in pairwise(periods):
            if days.overlaps(*next_days):
                raise InputError(f"The strata {name} and {next_name} overlap. Keep them apart.")
        return cls(periods=tuple(periods))

    @property
    def columns(self) -> list[str]:
        """The fields that decide a usage's stratum."""
        return [self.column] if self.column else ["date", "grouping"]

    def of(self, table: pa.Table) -> pa.Array:
        """Name the stratum of each of the usages or passages, with null for one that is in none."""
        table = with_columns(table, self.columns)
        if self.column:
            return table[self.column].combine_chunks()
        if self.periods:
            return _by_date(table, self._period_holding)
        by_years = _by_date(table, self._span_of_years).fill_null(_UNDATED)
        if self.years:
            return by_years
        groupings = pc.binary_join_element_wise("grouping", table["grouping"], " ")
        return pc.coalesce(groupings.combine_chunks(), by_years)

    def _span_of_years(self, date: str) -> str:
        width = self.years or 1
        (first_year, _, _), (last_year, _, _) = day_range(date)
        first = first_year // width * width
        if last_year >= first + width:
            return _ROUGH
        return str(first) if width == 1 else f"{first}..{first + width - 1}"

    def _period_holding(self, date: str) -> str | None:
        holding = (name for days, name in self.periods if days.contains(*day_range(date)))
        return next(holding, None)


def _by_date(table: pa.Table, name_of: Callable[[str], str | None]) -> pa.Array:
    coded = table["date"].combine_chunks().dictionary_encode()
    return pa.array(map(name_of, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)


def _period(name: str) -> tuple[DateRange, str]:
    days = DateRange.parse(name)
    if days is None or days.last < days.first:
        raise InputError(
            f"{option('strata')} can't be {name!r}. Give a number of years such as 10, ranges such "
            "as 1840..1869,1895..1920, or a column."
        )
    return days, name


class Candidates(NamedTuple):
    """The usages of a chunk that have the lowest priorities of their word and stratum in it."""

    rows: Rows
    priorities: Priorities
    words: pa.DictionaryArray
    strata: pa.DictionaryArray  # each with its corpus


@dataclass(frozen=True, kw_only=True)
class Cap:
    """Which of the new usages may be added.

    Attributes:
        most: How many of a word in a stratum, counting the stored ones. None is any number.
        words: The words that may have any. None is all.
        strata: How a corpus is divided.
        seed: Fixes the priorities.
        by_sentence: Whether the words of a sentence share its priority. Their samples then
            overlap, and far fewer sentences have to be encoded.
    """

    most: int | None
    words: pa.Array | None
    strata: Strata
    seed: int
    by_sentence: bool

    def mark(self, chunk: Chunk, states: States) -> Candidates | None:
        """Mark the new usages that can't stay. If there is a limit, only the result's may."""
        usages = ChunkUsages(chunk, [*ID_COLUMNS, "word"])
        words = usages.usages["word"].combine_chunks()
        strata = _strata_in_corpora(usages.passages, self.strata).take(usages.passage)
        may_stay = strata.is_valid().to_numpy(zero_copy_only=False)
        if self.words is not None:
            is_wanted = pc.is_in(words.dictionary, self.words).to_numpy(zero_copy_only=False)
            may_stay &= is_wanted[words.indices.to_numpy()]
        is_new = states == State.NEW
        if self.most is None:
            states[is_new & ~may_stay] = State.OVER_CAP
            return None

        states[is_new] = State.OVER_CAP
        rows = np.flatnonzero(is_new & may_stay)
        priorities = self._priorities(usages, rows)
        groups = _paired(words.indices.take(rows).to_numpy(), strata.indices.take(rows).to_numpy())
        lowest = _lowest(groups, priorities, self.most)
        rows = rows[lowest]
        return Candidates(rows, priorities[lowest], words.take(rows), strata.take(rows))

    def _priorities(self, usages: ChunkUsages, rows: Rows) -> Priorities:
        if not self.by_sentence:
            return _digests(f"{self.seed} {name}" for name in usages.ids(rows).to_pylist())
        keys = usages.passages["source"].combine_chunks().dictionary_encode()
        of_files = _digests(f"{self.seed} {key}" for key in keys.dictionary.to_pylist())
        sentences = usages.sentences
        drawn = of_files[keys.indices.to_numpy()][sentences["passage"].to_numpy()]
        for name in ("line", "offset"):
            drawn = mixed(drawn, sentences[name].to_numpy())
        # Some formats have no lines or offsets, and tell their usages apart by ids alone.
        is_placeless = sentences["is_marked"].to_numpy() & (sentences["line"].to_numpy() == 0)
        drawn[is_placeless] = mixed(drawn[is_placeless], np.flatnonzero(is_placeless))
        of_sentence: Priorities = drawn[usages.sentence[rows]]
        within = of_sentence
        for name in ("line", "start"):
            within = mixed(within, usages.usages[name].to_numpy()[rows])
        return (of_sentence & _SENTENCE_BITS) | (within & ~_SENTENCE_BITS)


class Draw:
    """The usages with the lowest priorities so far. Its memory follows the sample's size."""

    def __init__(self, cap: Cap) -> None:
        assert cap.most is not None
        self._most = cap.most
        self._strata = cap.strata
        self._word_numbers: dict[str, int] = {}
        self._stratum_numbers: dict[str, int] = {}
        self._groups = [np.empty(0, np.int64)]  # a word with a stratum
        self._priorities = [np.empty(0, np.uint64)]
        self._places = [np.empty(0, np.int64)]  # a chunk with a row

    def add(self, chunk_number: int, candidates: Candidates) -> None:
        """Take in a chunk's candidates."""
        self._groups.append(self._group_numbers(candidates.words, candidates.strata))
        self._priorities.append(candidates.priorities)
        self._places.append(_paired(np.full(len(candidates.rows), chunk_number), candidates.rows))
        unsorted = sum(map(len, self._groups[1:]))
        if unsorted >= max(_FEWEST_TO_SORT, len(self._groups[0])):
            self._keep_lowest()

    def finish(self, snapshot: Snapshot, chunks: int) -> list[Rows]:
        """Return the rows to add from each chunk, leaving room for what the store has."""
        self._keep_lowest()
        groups = self._groups[0]
        taken = np.zeros(len(groups), np.int64)
        for stored in self._stored_groups(snapshot, self._word_numbers.keys()):
            stored.sort()
            taken += np.searchsorted(stored, groups, "right") - np.searchsorted(stored, groups)
        places = np.sort(self._places[0][_ranks(groups) + taken < self._most])
        starts = np.searchsorted(places >> _HALF, np.arange(1, chunks))
        return np.split(places & (1 << _HALF) - 1, starts)

    def _keep_lowest(self) -> None:
        groups = np.concatenate(self._groups)
        priorities = np.concatenate(self._priorities)
        lowest = _lowest(groups, priorities, self._most)
        self._groups = [groups[lowest]]
        self._priorities = [priorities[lowest]]
        self._places = [np.concatenate(self._places)[lowest]]

    def _stored_groups(self, snapshot: Snapshot, words: Set[str]) -> Iterable[Rows]:
        """Yield the group of each stored usage of these words, a block at a time."""
        vocabulary = snapshot.vocabulary
        rows, _ = vocabulary.runs([[word for word in words if word in vocabulary]]).rows()
        columns = list(dict.fromkeys(["word", "corpus", *self._strata.columns]))
        for block in in_blocks(rows, _ROWS_COUNTED_AT_ONCE):
            table = snapshot.table(block, columns)
            strata = _strata_in_corpora(table, self._strata)
            is_inside = strata.is_valid()
            coded_words = table["word"].combine_chunks().dictionary_encode()
            yield self._group_numbers(coded_words.filter(is_inside), strata.filter(is_inside))

    def _group_numbers(self, words: pa.DictionaryArray, strata: pa.DictionaryArray) -> Rows:
        word_numbers = _numbered(words, self._word_numbers)
        return _paired(word_numbers, _numbered(strata, self._stratum_numbers))


def _strata_in_corpora(table: pa.Table, strata: Strata) -> pa.DictionaryArray:
    names = strata.of(table)
    pairs = pa.table({"corpus": table["corpus"], "stratum": names})
    keys = joined_keys(pairs, pairs.column_names)
    return pc.if_else(names.is_valid(), keys, None).dictionary_encode()


def _numbered(coded: pa.DictionaryArray, numbers: dict[str, int]) -> Rows:
    """Return the values' numbers, giving the next ones to those that are new."""
    in_use, places = np.unique(coded.indices.to_numpy(), return_inverse=True)
    names = coded.dictionary.take(in_use).to_pylist()
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int64)[places]


def _paired(high: Rows, low: Rows) -> Rows:
    return high.astype(np.int64) << _HALF | low


def _lowest(groups: Rows, priorities: Priorities, most: int) -> Rows:
    """Return the places of each group's `most` lowest priorities, by group and then priority."""
    order = np.lexsort((priorities, groups))
    lowest: Rows = order[_ranks(groups[order]) < most]
    return lowest


def _ranks(sorted_groups: Rows) -> Rows:
    """Return each entry's place within its group, from 0."""
    places = np.arange(len(sorted_groups))
    is_first: Mask = np.diff(sorted_groups, prepend=-1) != 0
    return places - np.maximum.accumulate(np.where(is_first, places, 0))


def _digests(names: Iterable[str]) -> Priorities:
    joined = b"".join(hashlib.blake2b(name.encode(), digest_size=16).digest() for name in names)
    return np.frombuffer(joined, ">u8")[::2].astype(np.uint64)
