"""Which rows each word has, from the segments' offset tables."""

import difflib
from collections.abc import Iterable
from functools import cached_property
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.errors import NotFoundError, listing
from polyseme.types import Rows
from polyseme.words import fold, loose, tidy


class Vocabulary:
    def __init__(self, words: pa.Array, ends: Rows) -> None:
        """Run `i` holds the rows of `words[i]` up to `ends[i]`. A word has one run a segment."""
        self._run_words, self._ends = words, ends
        self._starts = np.concatenate([[0], ends[:-1]])
        coded = words.dictionary_encode()
        self._numbers = {word: n for n, word in enumerate(coded.dictionary.to_pylist())}
        numbers = coded.indices.to_numpy()
        self._runs = np.argsort(numbers, kind="stable")
        self._first_run = np.searchsorted(numbers[self._runs], np.arange(len(self._numbers) + 1))

    def __len__(self) -> int:
        return len(self._numbers)

    def words(self, min_count: int = 1) -> list[str]:
        ends = np.cumsum([0, *(self._ends - self._starts)[self._runs].tolist()])
        counts = np.diff(ends[self._first_run])
        return sorted(compress(self._numbers, (counts >= min_count).tolist()))

    def rows(self, word: str) -> Rows:
        number = self._numbers[word]
        runs = self._runs[self._first_run[number] : self._first_run[number + 1]]
        return np.concatenate([np.arange(self._starts[run], self._ends[run]) for run in runs])

    def words_at(self, rows: Rows) -> pa.Array:
        return pc.take(self._run_words, np.searchsorted(self._ends, rows, side="right"))

    def find(self, word: str) -> str | None:
        """The stored word that `word` names: itself, or its only match apart from case."""
        for spelling in (word, tidy(word), fold(word)):
            if spelling in self._numbers:
                return spelling
        matches = self._by_loose_key.get(loose(word), [])
        return matches[0] if len(matches) == 1 else None

    def spellings(self, word: str) -> list[str]:
        """The stored words that match apart from case, the one that `find` gives first."""
        best = self.find(word)
        return sorted(self._by_loose_key.get(loose(word), []), key=lambda match: match != best)

    def unknown(self, words: Iterable[str]) -> NotFoundError:
        """The error for words that `find` does not know."""
        names = list(words)
        key = loose(names[0])
        similar = [word for word in self._numbers if loose(word).rsplit("_", 1)[0] == key]
        similar = similar or difflib.get_close_matches(fold(names[0]), self._numbers)
        hint = f"Did you mean {listing(similar)}?" if similar else "Index some of its usages first."
        return NotFoundError(f"The store has no word {listing(map(repr, names))}. {hint}")

    @cached_property
    def _by_loose_key(self) -> dict[str, list[str]]:
        matches: dict[str, list[str]] = {}
        for word in self._numbers:
            matches.setdefault(loose(word), []).append(word)
        return matches
