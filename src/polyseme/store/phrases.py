"""Finding what no index has, such as `new york`, `u.s.` or `1984`, in the text itself."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from polyseme.runtime.supervision import checkpoint
from polyseme.store.volumes import OpenVolume
from polyseme.text.targets import Targets, every_word, skeleton
from polyseme.text.words import tokens
from polyseme.types import Rows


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
        if (form.isascii() and form.isalpha()) or form in self.indexed:
            return False
        spans = [span for span, _ in every_word(form, self._language)]
        return spans != [(0, len(form))] and bool(tokens(form, self._language))

    def find(
        self, volume: OpenVolume, phrases: Sequence[str]
    ) -> Iterator[tuple[int, int, int, bool]]:
        """Yield the sentence, start and end of each occurrence, and whether it has a capital."""
        if not volume.has_text:
            return
        targets = Targets(dict.fromkeys(phrases, ()), self._language)
        sentences = np.unique(np.concatenate([self._candidates(volume, own) for own in phrases]))
        if not len(sentences):
            return
        texts = volume.texts(self._sentences(volume)["text"].to_numpy()[sentences])
        for sentence, text in zip(sentences.tolist(), texts.to_pylist(), strict=True):
            checkpoint()
            for (start, end), _ in targets.find(text, self._language):
                yield sentence, start, end, text[start].isupper()

    @cached_property
    def _by_skeleton(self) -> dict[str, list[str]]:
        words = defaultdict[str, list[str]](list)
        for word in self.indexed:
            words[word if word.isascii() else skeleton(word, self._language)].append(word)
        return words

    def _candidates(self, volume: OpenVolume, phrase: str) -> Rows:
        """Return the sentences that have a phrase's two rarest words, or else its longest piece."""
        language = self._language
        keys = (skeleton(word, language) for _, word in every_word(phrase, language))
        by_word = sorted((volume.rows_of(self._by_skeleton.get(key, ())) for key in keys), key=len)
        found = np.empty(0, np.int64)
        if by_word and len(by_word[0]):
            holders = [volume.usages(rows, ["sentence"])["sentence"] for rows in by_word[:2]]
            found = np.intersect1d(holders[0], holders[-1])

        # The index has no numbers, and it has lemmas where a file gave them.
        sentences = self._sentences(volume)
        is_running = ~sentences["is_listed"].to_numpy()
        is_unindexed = is_running & (~sentences["is_raw"].to_numpy() | (not by_word))
        if is_unindexed.any():
            longest = max((phrase[start:end] for start, end in tokens(phrase, language)), key=len)
            has_it = pc.match_substring(volume.texts(), longest, ignore_case=True)
            is_candidate = is_unindexed & np.asarray(has_it.take(sentences["text"]))
            found = np.append(found, np.flatnonzero(is_candidate))
        return np.asarray(found[is_running[found]])


def _sentences_of(volume: OpenVolume) -> pa.Table:
    sentences = volume.sentences(["text", "is_raw", "passage"])
    is_listed = volume.passages(["is_listed"])["is_listed"].take(sentences["passage"])
    return sentences.drop_columns("passage").append_column("is_listed", is_listed)
