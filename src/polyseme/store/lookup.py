"""Finding rows by a usage's id or by its word.

A usage with no id of its own is named by its place, at a fraction of the cost of a stored name.
"""

import re
import zlib
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from polyseme.errors import listing
from polyseme.store.copies import Cells, copy_of
from polyseme.store.manifest import Segment
from polyseme.store.parts import Part
from polyseme.store.tables import coded_column, ranges, read_table
from polyseme.text.words import (
    fold_word,
    is_in_greek_capitals,
    loose_key,
    normalise_word,
    without_greek_accents,
)
from polyseme.types import Rows

DERIVED_ID = ("source", "line", "offset", "start", "end")
_DERIVED = re.compile(r"(\w+)-([0-9]{1,15})-([0-9]{1,15})-([0-9]{1,15})")
_SOURCE_IN_ID = r"^(?P<source>[a-z2-7]{12})-[0-9]+-[0-9]+-[0-9]+$"


class Runs(NamedTuple):
    """The ranges of rows that some groups of words have, in the order of the store."""

    starts: Rows
    ends: Rows
    owners: Rows  # the number of the group that each belongs to
    groups: int

    def rows(self) -> tuple[Rows, Rows]:
        """Return every row, ascending, and the group that each belongs to."""
        return ranges(self.starts, self.ends), np.repeat(self.owners, self.ends - self.starts)


class Vocabulary:
    """A store's words, and their rows."""

    def __init__(self, words: pa.Array, ends: Rows, language: str | None = None) -> None:
        """Run `i` holds the rows of `words[i]` up to `ends[i]`. A word has one run a segment."""
        self._language = language
        self._run_words = words
        self._ends = ends
        self._starts = ends - np.diff(ends, prepend=0)
        coded = words.dictionary_encode()
        self._numbers = {word: n for n, word in enumerate(coded.dictionary.to_pylist())}
        numbers = coded.indices.to_numpy()
        self._number_of_run = numbers
        # The runs of word number n are _runs[_first_run[n] : _first_run[n + 1]].
        self._runs = np.argsort(numbers, kind="stable")
        self._first_run = np.searchsorted(numbers[self._runs], np.arange(len(self._numbers) + 1))

    def __len__(self) -> int:
        return len(self._numbers)

    def __contains__(self, word: str) -> bool:
        return word in self._numbers

    @cached_property
    def counts(self) -> Counter[str]:
        """The number of usages of each word."""
        sizes = np.add.reduceat((self._ends - self._starts)[self._runs], self._first_run[:-1])
        return Counter(dict(zip(self._numbers, sizes.tolist(), strict=True)))

    def beside(self, other: "Vocabulary") -> "Vocabulary":
        """Return these words, and those that only `other` has. Its rows mean nothing."""
        counts = {**other.counts, **self.counts}
        ends = np.cumsum(list(counts.values()), dtype=np.int64)
        return Vocabulary(pa.array(counts.keys(), pa.string()), ends, self._language)

    def words(self) -> list[str]:
        """Return all words, sorted."""
        return sorted(self._numbers)

    def runs(self, groups: Sequence[Sequence[str]]) -> Runs:
        """Return where the usages of each group of words are. A word need have none."""
        groups = [[word for word in group if word in self._numbers] for group in groups]
        numbers = np.array([self._numbers[word] for group in groups for word in group], np.int64)
        owners = np.repeat(np.arange(len(groups)), np.array(list(map(len, groups)), np.int64))
        first = self._first_run[numbers]
        last = self._first_run[numbers + 1]
        runs = self._runs[ranges(first, last)]
        owner_of_run = np.repeat(owners, last - first)
        in_store_order = np.argsort(runs)
        runs = runs[in_store_order]
        return Runs(self._starts[runs], self._ends[runs], owner_of_run[in_store_order], len(groups))

    def rows(self, word: str) -> Rows:
        """Return a word's rows, ascending."""
        runs = self.runs([[word]])
        return ranges(runs.starts, runs.ends)

    def numbers_at(self, rows: Rows) -> Rows:
        """Return a number for the word of each row."""
        numbers: Rows = self._number_of_run[np.searchsorted(self._ends, rows, side="right")]
        return numbers

    def words_at(self, rows: Rows) -> pa.Array:
        """Return the word of each row."""
        return pc.take(self._run_words, np.searchsorted(self._ends, rows, side="right"))

    def find(self, word: str) -> str | None:
        """Return the stored word that `word` names: itself, or its only match apart from case."""
        for spelling in (word, normalise_word(word), fold_word(word, self._language)):
            if spelling in self._numbers:
                return spelling
        matches = self._by_loose_key.get(loose_key(word), [])
        if not matches and is_in_greek_capitals(word):
            unaccented = without_greek_accents(loose_key(word))
            keys = [key for key in self._by_loose_key if without_greek_accents(key) == unaccented]
            matches = [match for key in keys for match in self._by_loose_key[key]]
        return matches[0] if len(matches) == 1 else None

    def spellings(self, word: str) -> list[str]:
        """Return the stored words that match apart from case, the one that `find` gives first."""
        best = self.find(word)
        return sorted(self._by_loose_key.get(loose_key(word), []), key=lambda match: match != best)

    def unknown(self, words: Sequence[str]) -> str:
        """Return the message for words that `find` does not know, with a suggestion."""
        from rapidfuzz import fuzz, process

        key = loose_key(words[0])
        stored = list(self._numbers)
        tagged = [word for word in stored if loose_key(word).rsplit("_", 1)[0] == key]  # plane_nn
        alike = process.extract(key, stored, scorer=fuzz.ratio, limit=3, score_cutoff=60)
        similar = tagged or [match for match, _, _ in alike]
        hint = f"Did you mean {listing(similar)}?" if similar else "Check its spelling."
        return f"The store has no word {listing(map(repr, words))}. {hint}"

    @cached_property
    def _by_loose_key(self) -> dict[str, list[str]]:
        matches: dict[str, list[str]] = {}
        for word in self._numbers:
            matches.setdefault(loose_key(word), []).append(word)
        return matches


def usage_ids(usages: pa.Table) -> pa.ChunkedArray:
    """Return the id of each row: its given one, or source-line-start-end."""
    start = pc.add(usages["offset"], usages["start"])
    end = pc.add(usages["offset"], usages["end"])
    pieces = [column.cast(pa.string()) for column in (usages["source"], usages["line"], start, end)]
    return pc.coalesce(usages["id"], pc.binary_join_element_wise(*pieces, "-"))


def usage_id(cells: Cells, row: int) -> str:
    """Do the same for one row."""
    source, line, offset, start, end = [cells[name](row) for name in DERIVED_ID]
    given = cells["id"](row)
    return f"{source}-{line}-{offset + start}-{offset + end}" if given is None else given


def sources_named_by(ids: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return the key of the file that each id is derived from, or null for any other id."""
    return pc.struct_field(pc.extract_regex(ids, _SOURCE_IN_ID), "source")


class WantedIds:
    """Ids in the two forms that segments are searched by."""

    def __init__(self, ids: Sequence[str]) -> None:
        self.names = pa.array(ids, pa.string())
        derived = (match.groups() for match in map(_DERIVED.fullmatch, ids) if match)
        # The source, line, start and end that each derived id names.
        self.spans = [(key, int(line), int(start), int(end)) for key, line, start, end in derived]
        places = (_place_key(_crc(key), line, start) for key, line, start, _ in self.spans)
        self.keys = np.array([*map(_crc, ids), *places], np.uint32)


def id_candidates(root: Path, segment: Segment, wanted: WantedIds) -> list[int]:
    """Return the few rows that may have one of the ids, without making every row's name."""
    copy = copy_of(root, segment.usages, sorted_ids)
    copy.load(may_make=False)  # which is quicker than even one search without it
    if copy.batch is not None:
        keys = copy.batch.column(0).to_numpy()
        firsts = keys.searchsorted(wanted.keys).tolist()
        ends = keys.searchsorted(wanted.keys, "right").tolist()
        return list(map(copy.cells["row"], chain.from_iterable(map(range, firsts, ends))))
    may_have = np.zeros(segment.rows, np.bool_)
    with copy.passed_over():
        if segment.given_ids:
            given = read_table(root, segment.usages, ["id"])["id"]
            may_have |= pc.is_in(given, wanted.names).to_numpy()
        if wanted.spans and segment.given_ids < segment.rows:
            may_have |= np.isin(_place_keys(root, segment.usages), wanted.keys)
    return np.flatnonzero(may_have).tolist()


def sorted_ids(root: Path, usages: Part) -> pa.Table:
    """Return a `key` for each id of a segment, ascending, and its `row`."""
    keys = _place_keys(root, usages)
    given = read_table(root, usages, ["id"])["id"]
    keys[given.is_valid().to_numpy()] = list(map(_crc, given.drop_null().to_pylist()))
    rows = np.argsort(keys)
    return pa.table({"key": keys[rows], "row": rows.astype(np.uint32)})


def _place_keys(root: Path, usages: Part) -> NDArray[np.uint32]:
    table = read_table(root, usages, ["source", "line", "offset", "start"], coded=["source"])
    coded = coded_column(table["source"])
    sources = np.array(list(map(_crc, coded.dictionary.to_pylist())), np.int64)
    line, offset, start = (column.to_numpy() for column in table.columns[1:])
    return np.asarray(
        _place_key(sources[coded.indices.to_numpy()], line, offset + start), np.uint32
    )


def _place_key(source: Any, line: Any, start: Any) -> Any:
    """Mix numbers, or arrays of them, into four bytes. A collision only adds a candidate."""
    return (source + line * 1009 + start) & 0xFFFFFFFF


def _crc(text: str) -> int:
    return zlib.crc32(text.encode())
