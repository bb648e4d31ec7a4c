"""The words that a form may stand for. Its neighbours then decide among them."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from polyseme.readers.wordnet import WordNet
from polyseme.text.lemmatising import lemma_of
from polyseme.text.words import OPEN_CLASSES, word_class

FUNCTION_WORD = "function word"  # a word class that stands for all but the open ones
# WordNet knows these spellings only as something else: `he` is helium, and `or` is Oregon.
_FUNCTION_WORDS = (
    "a an the this that these those i me my he him his she her it its we us our you your they them "
    "their who whom whose which what at as by for from in into of on to with and or but nor if so "
    "than can could may might must shall should will would"
)
_ENGLISH_VERB_ENDING = re.compile("(ed|ing)$")


class Reading(NamedTuple):
    """A word that a form may stand for, and its word class, or None if that may be any."""

    word: str
    word_class: str | None

    def admits(self, its_class: str | None) -> bool:
        """Return whether a usage of `its_class` can be of this reading. An untagged one can."""
        if self.word_class == FUNCTION_WORD:
            return its_class not in OPEN_CLASSES
        return self.word_class is None or its_class in (None, self.word_class)


@dataclass(frozen=True)
class Lemmatiser:
    """A source of readings: `wordnet` for English if there is one, and otherwise simplemma.

    With `beyond_wordnet` it asks both, for a dictionary that may have words which WordNet lacks.
    """

    language: str
    wordnet: WordNet | None
    beyond_wordnet: bool = False

    def readings(self, form: str, pos: str | None) -> list[Reading]:
        """Return the readings of `form` that fit the tag `pos`.

        The form itself comes first: `saw` may be a tool, or the past of `see`.
        """
        given_class = word_class(pos)
        if self._is_english and given_class is None and form in _FUNCTION_WORDS.split():
            return [Reading(form, FUNCTION_WORD)]
        without_possessive = form.removesuffix("'s") if self._is_english else form
        readings = [Reading(form, given_class), Reading(without_possessive, given_class)]
        for lemma in self._lemmas(without_possessive):
            if lemma.admits(given_class):
                readings.append(Reading(lemma.word, given_class or lemma.word_class))
        return list(dict.fromkeys(readings))

    @property
    def _is_english(self) -> bool:
        return self.language == "en"

    def _lemmas(self, form: str) -> list[Reading]:
        if not (self.wordnet and self._is_english):
            return self._by_simplemma(form)
        lemmas = [Reading(word, its_class) for word, its_class in self.wordnet.lemmas(form)]
        return lemmas + self._by_simplemma(form) if self.beyond_wordnet else lemmas

    def _by_simplemma(self, form: str) -> list[Reading]:
        # A phrase inflects its first word: took place.
        first_word, gap, rest = form.partition(" ")
        lemma = lemma_of(first_word, self.language)
        if lemma is None:
            return []
        is_verb = self._is_english and _ENGLISH_VERB_ENDING.search(first_word)
        return [Reading(lemma + gap + rest, "VERB" if is_verb else None)]
