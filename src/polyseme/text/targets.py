"""Finding words in raw text: all of them, or a list of targets."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from polyseme.errors import InputError
from polyseme.text.words import (
    accented_readings,
    fold_word,
    is_in_greek_capitals,
    loose_key,
    token_pattern,
    tokens,
    without_greek_accents,
)
from polyseme.types import Span

# Arabic and Hebrew write these vowels only now and then.
_VOWEL_POINT = re.compile("[\u064b-\u0652\u0670\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7]")


class Targets:
    """Words and phrases, each with any other forms that count as it.

    Attributes:
        word_of_form: The word that each form counts as, both folded.
    """

    def __init__(self, forms_by_word: Mapping[str, Iterable[str]], language: str) -> None:
        self._language = language
        self.word_of_form: dict[str, str] = {}
        for word, forms in forms_by_word.items():
            folded_word = fold_word(word, language)
            for form in _folded_forms([word, *forms], language):
                owner = self.word_of_form.setdefault(form, folded_word)
                if owner != folded_word:
                    raise InputError(
                        f"The form {form!r} belongs to two targets, {owner!r} and {word!r}. "
                        "A usage has one word: keep the form under one of them."
                    )
        self._lemmas = {loose_key(word) for word in forms_by_word}
        # The word of each form without its Greek accents, or None where two words share it.
        self._word_of_capitals: dict[str, str | None] = {}
        # By its first token: a form's further tokens, and its characters outside them, as in `C++`.
        self._shapes = defaultdict[str, set[tuple[int, int, int]]](set)
        for form, word in self.word_of_form.items():
            unaccented = without_greek_accents(form)
            is_shared = self._word_of_capitals.get(unaccented, word) != word
            self._word_of_capitals[unaccented] = None if is_shared else word
            if spans := tokens(form, language):
                shape = len(spans) - 1, spans[0][0], len(form) - spans[-1][1]
                self._shapes[skeleton(form[slice(*spans[0])], language)].add(shape)

    def find(self, text: str) -> Iterator[tuple[Span, str]]:
        """Yield the span and the word of each form of a target in the text."""
        spans = tokens(text, self._language)
        for first, (start, end) in enumerate(spans):
            shapes = self._shapes.get(skeleton(text[start:end], self._language))
            for further, before, after in sorted(shapes) if shapes else ():
                if before <= start and first + further < len(spans):
                    span = start - before, min(spans[first + further][1] + after, len(text))
                    if word := self.word_of(text[slice(*span)]):
                        yield span, word

    def word_for(self, stored: str) -> str | None:
        """Return the word that a lemma or a folded form counts as, or None if it is no target."""
        if loose_key(stored) in self._lemmas:
            return stored
        # A Greek word that has no accent was written in capitals.
        is_bare = not stored.isascii() and stored == without_greek_accents(stored)
        word = self.word_of(stored)
        return word or (self._word_of_capitals.get(stored) if is_bare else None)

    def word_of(self, form: str) -> str | None:
        """Return the word that a form of the text counts as, or None if it is no target."""
        if form != form.strip():
            return None
        folded = fold_word(form, self._language)
        word = self.word_of_form.get(folded)
        if word or folded.isascii():
            return word
        if is_in_greek_capitals(form):
            return self._word_of_capitals.get(without_greek_accents(folded))
        return self.word_of_form.get(_VOWEL_POINT.sub("", folded))


def every_word(text: str, language: str, is_segmented: bool = False) -> Iterator[tuple[Span, str]]:
    """Yield each word's span and folded form. Segmented text has spaces in every script."""
    for token in token_pattern(language, is_segmented).finditer(text):
        if token["word"] and (word := fold_word(token[0], language)) and not word.isdigit():
            yield token.span(), word


@lru_cache(maxsize=1 << 16)
def skeleton(token: str, language: str) -> str:
    """Return what is left of a token in every spelling that may match it."""
    return _VOWEL_POINT.sub("", without_greek_accents(fold_word(token, language)))


def _folded_forms(forms: Iterable[str], language: str) -> Iterator[str]:
    """Fold a target's forms. One in Greek capitals stands for each word that it may be."""
    for form in forms:
        yield fold_word(form, language)
        if language == "el" and is_in_greek_capitals(form):
            yield from accented_readings(fold_word(form))
