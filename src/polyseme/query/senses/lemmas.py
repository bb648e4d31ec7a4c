"""The words that a form may stand for. Its neighbours then decide among them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from polyseme.query.senses.wordnet import WordNet
from polyseme.text.words import OPEN_CLASSES, word_class

FUNCTION_WORD = "function word"
# WordNet knows these spellings only as something else: `he` is helium, and `or` is Oregon.
_FUNCTION_WORDS = (
    "a an the this that these those i me my he him his she her it its we us our you your they them "
    "their who whom whose which what at as by for from in into of on to with and or but nor if so "
    "than can could may might must shall should will would"
)


class Reading(NamedTuple):
    word: str
    word_class: str | None  # None admits any

    def admits(self, its_class: str | None) -> bool:
        if self.word_class == FUNCTION_WORD:
            return its_class not in OPEN_CLASSES
        return self.word_class is None or its_class in (None, self.word_class)


@dataclass(frozen=True)
class Lemmatiser:
    language: str
    wordnet: WordNet | None

    def readings(self, form: str, pos: str | None) -> list[Reading]:
        """The form itself comes first: `saw` may be a tool, or the past of `see`."""
        given, is_english = word_class(pos), self.language == "en"
        if is_english and given is None and form in _FUNCTION_WORDS.split():
            return [Reading(form, FUNCTION_WORD)]
        bare = form.removesuffix("'s") if is_english else form
        found = [Reading(form, given), Reading(bare, given), *self._lemmas(bare)]
        fitting = (Reading(r.word, given or r.word_class) for r in found if r.admits(given))
        return list(dict.fromkeys(fitting))

    def _lemmas(self, form: str) -> list[Reading]:
        first, gap, rest = form.partition(" ")
        if self.wordnet and self.language == "en":
            return [Reading(*lemma) for lemma in self.wordnet.lemmas(form)]
        import simplemma

        is_verb = self.language == "en" and re.search("(ed|ing)$", first)
        with suppress(ValueError):  # a language that it does not know, or an empty form
            lemma = simplemma.lemmatize(first, lang=self.language)
            return [Reading(lemma + gap + rest, "VERB" if is_verb else None)]
        return []
