"""Finding the words of many sentences at once.

No word spans a space, so each distinct piece between spaces is looked at only once. That keeps
the rules for words in one place, and leaves the work for each running word to Arrow and NumPy.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.readers.selection import Selection
from polyseme.readers.targets import every_word
from polyseme.store.columns import ranges
from polyseme.types import Rows, Span

Find = Callable[[str, str], Iterable[tuple[Span, str]]]  # from a text and its language


class Found(NamedTuple):
    """Words in sentences. Each field has an entry for each, and `word` numbers it in a list."""

    sentence: Rows
    start: Rows
    end: Rows
    word: Rows


class SentenceWords:
    """The words of `texts`, numbered in `numbers`, which grows as new ones are met."""

    def __init__(self, texts: pa.Array, selection: Selection, numbers: dict[str, int]) -> None:
        self._texts = texts
        self._selection = selection
        self._numbers = numbers
        split = pc.split_pattern(texts, " ")
        coded = split.flatten().dictionary_encode()
        self._distinct_pieces: list[str] = coded.dictionary.to_pylist()
        self._pieces = coded.indices.to_numpy()
        self._sentence_of_piece = split.value_parent_indices().to_numpy()

        widths = pc.utf8_length(coded.dictionary).to_numpy().astype(np.int64)[self._pieces] + 1
        starts = np.cumsum(widths) - widths
        first_pieces = split.offsets.to_numpy()[:-1]
        self._start_of_piece = starts - starts[first_pieces][self._sentence_of_piece]

    def count(self) -> Rows:
        """Return how many words each sentence has."""
        counts = np.array([len(words) for words in self._every_word], np.int64)[self._pieces]
        return np.bincount(self._sentence_of_piece, counts, len(self._texts)).astype(np.int64)

    def find(self) -> Found:
        """Return the selection's targets, or else all words."""
        targets = self._selection.targets
        if targets is None:
            return self._spread(self._every_word)
        single_words = self._spread(self._in_each_piece(targets.find))
        return Found(*map(np.concatenate, zip(single_words, self._phrases(), strict=True)))

    @cached_property
    def _every_word(self) -> list[tuple[tuple[Span, str], ...]]:
        return self._in_each_piece(every_word)

    def _in_each_piece(self, find: Find) -> list[tuple[tuple[Span, str], ...]]:
        language = self._selection.dialect.language
        return [tuple(find(piece, language)) for piece in self._distinct_pieces]

    def _spread(self, by_piece: list[tuple[tuple[Span, str], ...]]) -> Found:
        """Repeat what each distinct piece holds wherever it occurs."""
        start, end, word = self._as_columns(found for words in by_piece for found in words)
        sizes = np.array([len(words) for words in by_piece], np.int64)
        ends = np.cumsum(sizes)
        holding = np.flatnonzero(sizes[self._pieces])
        pieces = self._pieces[holding]
        entries = ranges((ends - sizes)[pieces], ends[pieces])
        places = np.repeat(holding, sizes[pieces])
        shift = self._start_of_piece[places]
        sentence = self._sentence_of_piece[places].astype(np.int64)
        return Found(sentence, start[entries] + shift, end[entries] + shift, word[entries])

    def _phrases(self) -> Found:
        """Look for the targets that span a space, in the sentences that have the start of one."""
        sentences = []
        phrases = []
        if openings := self._selection.phrase_openings:
            is_opening = np.array(list(map(bool, self._in_each_piece(openings.find))), np.bool_)
            candidates = np.unique(self._sentence_of_piece[is_opening[self._pieces]])
            texts = self._texts.take(candidates).to_pylist()
            for sentence, text in zip(candidates.tolist(), texts, strict=True):
                for phrase in self._selection.phrases_in(text):
                    sentences.append(sentence)
                    phrases.append(phrase)
        return Found(np.array(sentences, np.int64), *self._as_columns(phrases))

    def _as_columns(self, found: Iterable[tuple[Span, str]]) -> tuple[Rows, Rows, Rows]:
        numbers = self._numbers
        rows = [
            (start, end, numbers.setdefault(word, len(numbers))) for (start, end), word in found
        ]
        starts, ends, words = np.array(rows, np.int64).reshape(-1, 3).T
        return starts, ends, words
