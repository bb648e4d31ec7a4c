"""Finding what no index has, such as `new york`, `u.s.` or `1984`, in the text itself."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.runtime.supervision import checkpoint
from polyseme.store.tables import distinct_rows
from polyseme.store.volumes import OpenVolume, words_of_rows
from polyseme.text.targets import Targets, every_word, skeleton
from polyseme.text.words import tokens
from polyseme.types import Rows

_SPAN = ("sentence", "start", "end")
_SENTENCE_SHIFT = 32  # so that a sentence and a place in it make one number


class PhraseFinder:
    """Searches running text. Where text is missing, the index has all that is known of a phrase."""

    def __init__(self, volumes: Sequence[OpenVolume], language: str) -> None:
        self._volumes = [volume for volume in volumes if volume.has_text]
        self._language = language
        self._sentences = cache(_sentences_of)

    @cached_property
    def indexed(self) -> set[str]:
        """The words as the index spells them."""
        words = [chunk for volume in self._volumes for chunk in volume.words["word"].chunks]
        return set(pc.unique(pa.chunked_array(words, pa.string())).to_pylist())

    def is_phrase(self, form: str) -> bool:
        """Say whether only a search would find a form."""
        if form.isascii() and form.isalpha():
            return False
        found = dict(every_word(form, self._language))
        if list(found) == [(0, len(form))]:
            return False
        if form not in self.indexed:
            return bool(tokens(form, self._language))
        # Files that marked it as one word say nothing of the raw text beside them.
        raw = self._raw_words
        return bool(found) and form not in raw and raw.issuperset(found.values())

    def find(self, volume: OpenVolume, phrases: Sequence[str]) -> pa.Table:
        """Return the `sentence`, `start`, `end` and `capital` of each occurrence in a volume."""
        targets = Targets(dict.fromkeys(phrases, ()), self._language)
        spans = np.concatenate([self._candidates(volume, own, targets) for own in phrases], axis=1)
        spans = spans[:, np.lexsort(spans[::-1])]
        coded = self._texts(volume, spans[0])
        spans[2] = spans[2].clip(max=pc.utf8_length(coded.dictionary).take(coded.indices))
        texts = coded.dictionary.to_pylist()
        places = zip(coded.indices.to_numpy().tolist(), *spans[1:].tolist(), strict=True)
        forms = pa.array([texts[row][a:b] for row, a, b in places], pa.string()).dictionary_encode()
        distinct = forms.dictionary.to_pylist()
        # Most of the others have more words, which is far quicker to tell.
        most = max(len(phrase.split()) for phrase in phrases)
        fits = [len(own.split()) <= most and targets.word_of(own) is not None for own in distinct]
        capitals = pa.array([own[:1].isupper() for own in distinct], pa.bool_())
        found = pa.table([*spans, capitals.take(forms.indices)], [*_SPAN, "capital"])
        found = found.filter(pa.array(fits, pa.bool_()).take(forms.indices))
        return distinct_rows(found)[0]  # two phrases may fit one span

    @cached_property
    def _raw_words(self) -> set[str]:
        """Those words of the index that we found, and that no file marked."""
        words = set()
        for volume in self._volumes:
            own = volume.words["word"]
            is_raw = self._sentences(volume)["is_raw"].to_numpy()
            if not is_raw.all():
                sentences = volume.usages(names=["sentence"])["sentence"].to_numpy()
                own = words_of_rows(volume.words).filter(is_raw[sentences]).unique()
            words.update(own.to_pylist())
        return words

    @cached_property
    def _by_skeleton(self) -> dict[str, list[str]]:
        words = defaultdict[str, list[str]](list)
        for word in self.indexed:
            words[word if word.isascii() else skeleton(word, self._language)].append(word)
        return words

    def _candidates(self, volume: OpenVolume, phrase: str, targets: Targets) -> Rows:
        """Return in three rows the sentence, start and end of all that may be a phrase."""
        checkpoint()
        language = self._language
        words = [word for _, word in every_word(phrase, language)]
        bounds = tokens(phrase, language)
        pieces = [phrase[start:end] for start, end in bounds]
        _, is_raw, is_listed = map(np.asarray, self._sentences(volume).columns)
        spans = self._in_turn(volume, words)
        spans = spans[:, is_raw[spans[0]] & ~is_listed[spans[0]]]

        # The index has no numbers, and it has lemmas where a file gave them. If those
        # include the phrase, the files have marked it themselves.
        is_searched = np.where(is_raw, not words, phrase not in self.indexed) & ~is_listed
        if len(words) < len(pieces):
            is_searched[spans[0]] = True
            spans = spans[:, :0]
        spans[1] -= bounds[0][0]  # for the marks at its edges, as in `U.S.`
        spans[2] += len(phrase) - bounds[-1][1]
        spans = spans[:, spans[1] >= 0]
        if not is_searched.any():
            return spans
        telling = max(pieces, key=lambda piece: (piece.isdigit(), len(piece)))
        rows = np.flatnonzero(is_searched)
        texts = self._texts(volume, rows)
        has_it = pc.match_substring(texts.dictionary, telling, ignore_case=True).take(texts.indices)
        found = [
            (row, *span)
            for row, text in zip(rows[has_it], texts.filter(has_it).to_pylist(), strict=True)
            for span, _ in targets.find(text)
        ]
        return np.append(spans, np.array(found, np.int64).reshape(-1, len(_SPAN)).T, axis=1)

    def _in_turn(self, volume: OpenVolume, words: Sequence[str]) -> Rows:
        """Return the spans in which the index has these words in their order, be it with others."""
        firsts = lasts = np.empty(0, np.int64)
        for turn, word in enumerate(words):
            rows = volume.rows_of(self._by_skeleton.get(skeleton(word, self._language), ()))
            sentence, start, end = map(np.asarray, volume.usages(rows, _SPAN).columns)
            starts, ends = np.sort((sentence.astype(np.int64) << _SENTENCE_SHIFT) + [start, end])
            if turn:
                lasts = np.append(ends, -1)[np.searchsorted(starts, lasts)]
                goes_on = lasts >> _SENTENCE_SHIFT == firsts >> _SENTENCE_SHIFT
                starts, ends = firsts[goes_on], lasts[goes_on]
            firsts, lasts = starts, ends
            if not len(firsts):
                break
        sentences, start = np.divmod(firsts, 1 << _SENTENCE_SHIFT)
        return np.array([sentences, start, start + lasts - firsts])

    def _texts(self, volume: OpenVolume, sentences: Rows) -> pa.DictionaryArray:
        rows, places = np.unique(self._sentences(volume)["text"].take(sentences), False, True)
        return pa.DictionaryArray.from_arrays(places, volume.texts(rows))


def _sentences_of(volume: OpenVolume) -> pa.Table:
    sentences = volume.sentences(["text", "is_raw", "passage"])
    is_listed = volume.passages(["is_listed"])["is_listed"].take(sentences["passage"])
    return sentences.drop_columns("passage").append_column("is_listed", is_listed)
