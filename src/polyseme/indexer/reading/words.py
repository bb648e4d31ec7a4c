"""Finding the words of many sentences at once.

No word spans a space, so each distinct piece between spaces is looked at only once. That keeps
the rules for words in one place, and leaves the work for each running word to Arrow and NumPy.
"""

from collections.abc import Callable, Iterable, Set
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.readers.targets import Targets, every_word, skeleton
from polyseme.store.tables import concatenated, ranges
from polyseme.types import Mask, Rows, Span

# At a piece's edges these affect no word.
_PUNCTUATION = ".,;:!?\"“”„«»'‘’()[]—–-"
# Nearly all that is left is one word, which any language folds by making it small. Turkish has
# another small I.
_PLAIN_WORD = "^[a-zA-HJ-Z]+$"
_FOUND = pa.schema(
    [("row", pa.int64()), ("start", pa.int64()), ("end", pa.int64()), ("word", pa.large_string())]
)

Find = Callable[[str, str], Iterable[tuple[Span, str]]]  # from a text and its language


class Found(NamedTuple):
    """Words in sentences. Each field has an entry for each."""

    sentence: Rows
    start: Rows
    end: Rows
    word: pa.DictionaryArray


class SentenceWords:
    """The words of some sentences."""

    def __init__(self, texts: pa.Array, language: str) -> None:
        self._texts = texts
        self._language = language
        split = pc.split_pattern(texts, " ")
        pieces = split.flatten().dictionary_encode()
        self._distinct = pieces.dictionary
        self._pieces = pieces.indices.to_numpy()  # each as its row in `_distinct`
        self._first_pieces = split.offsets.to_numpy()  # of each sentence, and the end of the last
        self._in_pieces = self._every_word_of_pieces()

    def count(self) -> Rows:
        """Return how many words each sentence has."""
        sizes = np.bincount(self._in_pieces["row"].to_numpy(), minlength=len(self._distinct))
        return np.add.reduceat(sizes[self._pieces], self._first_pieces[:-1])

    def find(self, targets: Targets | None) -> Found:
        """Return the targets, or else all words."""
        if targets is None:
            return self._wherever_they_occur(self._in_pieces)
        # A target such as U.S. has punctuation of its own, so it is looked for in whole pieces.
        candidates = np.flatnonzero(self._may_have(targets.openings(self._language)))
        single = self._wherever_they_occur(self._search(targets.find, self._distinct, candidates))
        openings = targets.openings(self._language, of_phrases=True)
        if not openings:
            return single
        sentences = np.unique(
            self._sentences_of(self._may_have(openings)[self._pieces].nonzero()[0])
        )
        phrases = self._search(targets.find_phrases, self._texts, sentences)
        places = [phrases[name].to_numpy() for name in ("row", "start", "end")]
        words = pa.concat_arrays(
            [single.word.dictionary_decode(), phrases["word"].combine_chunks()]
        )
        sentence, start, end = map(np.concatenate, zip(single[:3], places, strict=True))
        return Found(sentence, start, end, words.dictionary_encode())

    def _every_word_of_pieces(self) -> pa.Table:
        trimmed = pc.utf8_ltrim(self._distinct, _PUNCTUATION)
        cores = pc.utf8_rtrim(trimmed, _PUNCTUATION)
        is_plain = np.asarray(pc.match_substring_regex(cores, _PLAIN_WORD), np.bool_)
        start = _lengths(self._distinct) - _lengths(trimmed)
        columns = [np.arange(len(cores)), start, start + _lengths(cores), pc.ascii_lower(cores)]
        plain = pa.table(columns, schema=_FOUND).filter(is_plain)
        others = self._search(every_word, self._distinct, np.flatnonzero(~is_plain))
        return concatenated([plain, others]).sort_by("row")

    def _search(self, find: Find, texts: pa.Array, rows: Rows) -> pa.Table:
        """Return what `find` finds in these rows of `texts`."""
        language = self._language
        found = [
            (row, start, end, word)
            for row, text in zip(rows.tolist(), texts.take(rows).to_pylist(), strict=True)
            for (start, end), word in find(text, language)
        ]
        if not found:
            return _FOUND.empty_table()
        return pa.table(list(map(list, zip(*found, strict=True))), schema=_FOUND)

    def _may_have(self, openings: Set[str]) -> Mask:
        """Say which of the distinct pieces have a word with one of these skeletons, or a number."""
        words = self._in_pieces["word"].combine_chunks().dictionary_encode()
        is_ascii = np.asarray(pc.string_is_ascii(words.dictionary), np.bool_)
        is_opening = np.array(pc.is_in(words.dictionary, pa.array(openings, pa.large_string())))
        for number in np.flatnonzero(~is_ascii):
            word = words.dictionary[number].as_py()
            is_opening[number] = skeleton(word, self._language) in openings
        may_have: Mask = np.array(pc.match_substring_regex(self._distinct, r"\pN"))
        may_have[self._in_pieces["row"].to_numpy()[is_opening[words.indices.to_numpy()]]] = True
        return may_have

    def _wherever_they_occur(self, in_pieces: pa.Table) -> Found:
        """Repeat what the distinct pieces hold, which is in their order, at each occurrence."""
        sizes = np.bincount(in_pieces["row"].to_numpy(), minlength=len(self._distinct))
        ends = np.cumsum(sizes)
        holding = np.flatnonzero(sizes[self._pieces])
        held = self._pieces[holding]
        entries = ranges((ends - sizes)[held], ends[held])
        places = np.repeat(holding, sizes[held])

        widths = (_lengths(self._distinct) + 1)[self._pieces]
        starts = np.cumsum(widths) - widths
        sentence = self._sentences_of(places)
        shift = starts[places] - starts[self._first_pieces[sentence]]
        start = in_pieces["start"].to_numpy()[entries] + shift
        end = in_pieces["end"].to_numpy()[entries] + shift
        words = in_pieces["word"].combine_chunks().dictionary_encode()
        return Found(sentence, start, end, words.take(entries))

    def _sentences_of(self, places: Rows) -> Rows:
        """Return the sentence of each of these occurrences of pieces."""
        return np.searchsorted(self._first_pieces, places, side="right") - 1


def _lengths(texts: pa.Array) -> Rows:
    return np.asarray(pc.utf8_length(texts), np.int64)
