"""Finding what no index has, such as `new york`, `u.s.`, `1984` or `电脑`, in the text itself."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache, cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from polyseme.runtime.supervision import checkpoint
from polyseme.store.tables import distinct_rows
from polyseme.store.volumes import OpenVolume, words_of_rows
from polyseme.text.targets import Targets, every_word, skeleton
from polyseme.text.words import UNSPACED, fold_word, has_unspaced_script, tokens
from polyseme.types import Mask, Rows

_SPAN = ("sentence", "start", "end")
_SENTENCE_SHIFT = 32  # so that a sentence and a place in it make one number
_IN_A_WORD = regex.compile(rf"[[\w'·״׳]--{UNSPACED}]+", regex.V1)
_PARTED = str.maketrans("·:״׳", "    ")  # as the index of an older document has col·legi


class PhraseFinder:
    """Searches running text. Where text is missing, the index has all that is known of a phrase."""

    def __init__(self, volumes: Sequence[OpenVolume], language: str) -> None:
        self._volumes = [volume for volume in volumes if volume.has_text]
        self._language = language
        self._sentences = cache(_sentences_of)
        self._words = cache(self._words_where)

    @cached_property
    def indexed(self) -> set[str]:
        """The words as the index spells them."""
        words = [chunk for volume in self._volumes for chunk in volume.words["word"].chunks]
        return set(pc.unique(pa.chunked_array(words, pa.string())).to_pylist())

    def is_phrase(self, form: str) -> bool:
        """Say whether a search may find a form where the index lacks it."""
        if form.isascii() and form.isalpha():
            return False
        found = dict(every_word(form.translate(_PARTED), self._language))
        if list(found) == [(0, len(form))]:
            return False
        if form not in self.indexed:
            return bool(tokens(form, self._language))
        # Files that marked it as one word say nothing of the raw text beside them.
        words = self._words("is_raw" if form.lower() in self._words("is_running") else "is_running")
        if has_unspaced_script(form):  # whose characters only an older document has as words
            return self._has_characters or (len(form) > 1 and words.issuperset(form))
        return bool(found) and words.issuperset(found.values())

    def find(self, volume: OpenVolume, phrases: Sequence[str]) -> pa.Table:
        """Return the `sentence`, `start`, `end` and `capital` of each occurrence in a volume."""
        targets = Targets(dict.fromkeys(phrases, ()), self._language)
        spellings = {(own, parted) for own in phrases for parted in (own, own.translate(_PARTED))}
        spans = np.hstack([self._candidates(volume, *own, targets) for own in spellings])
        spans = spans[:, np.lexsort(spans[::-1])]
        forms = self._written(volume, spans)
        distinct = forms.dictionary.to_pylist()
        # Most of the others have more words, which is far quicker to tell.
        most = max(len(phrase.split()) for phrase in phrases)
        fits = [len(own.split()) <= most and targets.word_of(own) is not None for own in distinct]
        capitals = pa.array([own[:1].isupper() for own in distinct], pa.bool_())
        found = pa.table([*spans, capitals.take(forms.indices)], [*_SPAN, "capital"])
        found = found.filter(pa.array(fits, pa.bool_()).take(forms.indices))
        return distinct_rows(found)[0]  # two phrases may fit one span

    def inflections(self, phrase: str, choices: Sequence[Collection[str]]) -> set[str]:
        """Return a phrase as the text has it, with one of some `choices` for each of its words."""
        found = (self._written(own, self._in_turn(own, choices)) for own in self._volumes)
        written = {own for coded in found for own in coded.dictionary.to_pylist()}
        spaces = phrase.count(" ")
        forms = {fold_word(own, self._language) for own in written if own.count(" ") == spaces}
        return {form for form in forms if _IN_A_WORD.split(form) == _IN_A_WORD.split(phrase)}

    def _words_where(self, kind: str) -> set[str]:
        """Return the words that the index has in the sentences of a kind, in lower case."""
        words = set[str]()
        for volume in self._volumes:
            own = volume.words["word"]
            if not (is_wanted := self._sentences(volume)[kind]).all():
                sentences = volume.usages(names=["sentence"])["sentence"].to_numpy()
                own = words_of_rows(volume.words).filter(is_wanted[sentences]).unique()
            words.update(map(str.lower, own.to_pylist()))
        return words

    @cached_property
    def _has_characters(self) -> bool:
        return any(self._sentences(own)["has_characters"].any() for own in self._volumes)

    @cached_property
    def _by_skeleton(self) -> dict[str, list[str]]:
        words = defaultdict[str, list[str]](list)
        for word in self.indexed:
            words[word.lower() if word.isascii() else skeleton(word, self._language)].append(word)
        return words

    def _candidates(self, volume: OpenVolume, phrase: str, parted: str, targets: Targets) -> Rows:
        """Return in three rows the sentence, start and end of all that may be a phrase."""
        words = [[word] for _, word in every_word(parted, self._language)]
        bounds = tokens(parted, self._language)
        _, is_raw, is_running, has_characters = self._sentences(volume).values()
        spans = self._in_turn(volume, words)

        # The index has no numbers, and it has lemmas where a file gave them. If those
        # include the phrase, the files have marked it themselves.
        is_searched = is_running & (not words or ~is_raw)
        if phrase in self.indexed and phrase.lower() in self._words("is_running"):
            is_searched &= has_characters if has_unspaced_script(phrase) else is_raw
        if len(words) < len(bounds):
            is_searched[spans[0]] |= is_raw[spans[0]]
            spans = spans[:, :0]
        spans[1] -= bounds[0][0]  # for the marks at its edges, as in `U.S.`
        spans[2] += len(phrase) - bounds[-1][1]
        spans = spans[:, spans[1] >= 0]
        if not is_searched.any():
            return spans
        telling = max(regex.split(r"\W", phrase), key=lambda own: (own.isdigit(), len(own)))
        rows = np.flatnonzero(is_searched)
        texts = self._texts(volume, rows)
        has_it = pc.match_substring(texts.dictionary, telling, ignore_case=True).take(texts.indices)
        found = [
            (row, *span)
            for row, text in zip(rows[has_it], texts.filter(has_it).to_pylist(), strict=True)
            for span, _ in targets.find(text)
        ]
        spans = np.append(spans, np.array(found, np.int64).reshape(-1, len(_SPAN)).T, axis=1)
        if has_unspaced_script(phrase):  # it may not cut a word of segmented text
            starts, ends = _edges(volume, None)
            edges = (spans[0] << _SENTENCE_SHIFT) + spans[1:]
            spans = spans[:, (starts.searchsorted(edges) == ends.searchsorted(edges + 1)).all(0)]
        return spans

    def _in_turn(self, volume: OpenVolume, choices: Iterable[Collection[str]]) -> Rows:
        """Return the spans in which the index has one of each choice in turn, be it with others."""
        checkpoint()
        firsts = lasts = np.empty(0, np.int64)
        for turn, choice in enumerate(choices):
            keys = {skeleton(word, self._language) for word in choice}
            words = [word for key in keys for word in self._by_skeleton.get(key, ())]
            starts, ends = _edges(volume, volume.rows_of(words))
            if turn:
                lasts = np.append(ends, -1)[np.searchsorted(starts, lasts)]
                goes_on = lasts >> _SENTENCE_SHIFT == firsts >> _SENTENCE_SHIFT
                starts, ends = firsts[goes_on], lasts[goes_on]
            firsts, lasts = starts, ends
            if not len(firsts):
                break
        sentences, start = np.divmod(firsts, 1 << _SENTENCE_SHIFT)
        spans = np.array([sentences, start, start + lasts - firsts])
        return spans[:, self._sentences(volume)["is_running"][sentences]]

    def _written(self, volume: OpenVolume, spans: Rows) -> pa.DictionaryArray:
        """Return the text of each span, and shorten those that go beyond their sentence."""
        coded = self._texts(volume, spans[0])
        spans[2] = spans[2].clip(max=pc.utf8_length(coded.dictionary).take(coded.indices))
        texts = coded.dictionary.to_pylist()
        places = zip(coded.indices.to_numpy().tolist(), *spans[1:].tolist(), strict=True)
        return pa.array([texts[row][a:b] for row, a, b in places], pa.string()).dictionary_encode()

    def _texts(self, volume: OpenVolume, sentences: Rows) -> pa.DictionaryArray:
        rows, places = np.unique(self._sentences(volume)["text"][sentences], return_inverse=True)
        return pa.DictionaryArray.from_arrays(places, volume.texts(rows.astype(np.int64)))


def _edges(volume: OpenVolume, rows: Rows | None) -> Rows:
    """Return where some rows of the index start and where they end, both in ascending order."""
    sentence, start, end = map(np.asarray, volume.usages(rows, _SPAN).columns)
    return np.sort((sentence.astype(np.int64) << _SENTENCE_SHIFT) + [start, end])


def _sentences_of(volume: OpenVolume) -> dict[str, Rows | Mask]:
    """Return each one's text and kind. Unspaced characters are tokens that the index lacks."""
    text, is_raw, passage = map(np.asarray, volume.sentences(["text", "is_raw", "passage"]).columns)
    passages = volume.passages(["is_listed", "tokens", "usages"]).take(passage)
    is_listed, running, words = map(np.asarray, passages.columns)
    kinds = {"is_raw": is_raw & ~is_listed, "is_running": ~is_listed}
    return {"text": text, **kinds, "has_characters": kinds["is_raw"] & (running > words)}
