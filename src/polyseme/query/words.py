"""The stored words that a query is about: a form by itself, or all the forms of its lemma."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from polyseme.errors import InputError, option
from polyseme.readers.dictionaries.wordnet import WordNet
from polyseme.runtime.supervision import checkpoint
from polyseme.store.snapshot import Snapshot
from polyseme.text.lemmas import lemma_of
from polyseme.text.words import OPEN_CLASSES, fold_word, word_class

log = logging.getLogger(__name__)

Forms = dict[str, tuple[str, ...]]  # for each word to score, the stored words that it stands for


def can_lemmatise(snapshot: Snapshot) -> bool:
    """Say whether there is a lemmatiser for the store's language."""
    return lemma_of("a", snapshot.manifest.language) is not None


def all_forms(snapshot: Snapshot, lemmatise: bool, min_count: int = 1) -> Forms:
    """Return the forms of every lemma, or else each stored word that has `min_count` usages."""
    if lemmatise:
        return dict(snapshot.memoised("lemmas", partial(_forms_by_lemma, snapshot)))
    counts = snapshot.vocabulary.counts
    frequent = sorted(word for word, count in counts.items() if count >= min_count)
    return {word: (word,) for word in frequent}


def named_forms(
    snapshot: Snapshot, words: Sequence[str], lemmatise: bool
) -> tuple[Forms, list[str]]:
    """Return the forms of those `words` that the store has, and a list of those that it lacks.

    With `lemmatise`, any form of a lemma names the lemma. It is an error if the store lacks all
    the words, and a warning if it lacks some.
    """
    vocabulary = snapshot.vocabulary
    by_lemma = all_forms(snapshot, lemmatise) if lemmatise else {}
    lemmas = {form: lemma for lemma, forms in by_lemma.items() for form in forms}
    found: Forms = {}
    unknown = []
    for word in dict.fromkeys(words):
        stored = vocabulary.find(word)
        folded = fold_word(word, snapshot.manifest.language)
        lemma = folded if folded in by_lemma else lemmas.get(stored or "")
        if lemma:
            found[lemma] = by_lemma[lemma]
        elif stored:
            found[stored] = (stored,)
        else:
            unknown.append(word)
    if unknown and not found:
        raise vocabulary.unknown(unknown)
    if unknown:
        log.warning("%s", vocabulary.unknown(unknown))
    return dict(sorted(found.items())), unknown


def _forms_by_lemma(snapshot: Snapshot) -> Forms:
    language = snapshot.manifest.language
    by_lemma: dict[str, list[str]] = {}
    for word in snapshot.vocabulary.words():
        checkpoint()
        lemma = lemma_of(word, language)
        if lemma is None:
            raise InputError(
                f"There is no lemmatiser for the language {language}. Index lemmatised input, or "
                f"list each word's forms with {option('targets')}."
            )
        by_lemma.setdefault(fold_word(lemma, language), []).append(word)
    return {lemma: tuple(forms) for lemma, forms in sorted(by_lemma.items())}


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
