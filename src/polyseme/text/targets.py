"""Finding words in raw text: all of them, or a list of targets."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

from polyseme.errors import InputError
from polyseme.text.words import (
    accented_readings,
    fold_word,
    is_in_greek_capitals,
    loose_key,
    tokens,
    without_greek_accents,
)
from polyseme.types import Span

# Arabic and Hebrew write these vowels only now and then.
_VOWEL_POINT = re.compile("[\u064b-\u0652\u0670\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7]")


class _Shape(NamedTuple):
    """A form's count of tokens, and of the characters outside them, as in `U.S.` or `C++`."""

    characters_before: int
    tokens: int
    characters_after: int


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
        for form, word in self.word_of_form.items():
            unaccented = without_greek_accents(form)
            is_shared = self._word_of_capitals.get(unaccented, word) != word
            self._word_of_capitals[unaccented] = None if is_shared else word

    def find(self, text: str) -> Iterator[tuple[Span, str]]:
        """Yield the span and the word of each form of a target in the text."""
        language = self._language
        spans = tokens(text, language)
        for index, (token_start, token_end) in enumerate(spans):
            for shape in self._shapes.get(skeleton(text[token_start:token_end], language), ()):
                start = token_start - shape.characters_before
                last_token = index + shape.tokens - 1
                if start < 0 or last_token >= len(spans):
                    continue
                end = min(spans[last_token][1] + shape.characters_after, len(text))
                if word := self.word_of(text[start:end]):
                    yield (start, end), word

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

    @cached_property
    def _shapes(self) -> dict[str, list[_Shape]]:
        """The shapes of the forms that start with each token, by its skeleton."""
        shapes: dict[str, set[_Shape]] = {}
        for form in self.word_of_form:
            if spans := tokens(form, self._language):
                start, end = spans[0]
                shape = _Shape(start, len(spans), len(form) - spans[-1][1])
                shapes.setdefault(skeleton(form[start:end], self._language), set()).add(shape)
        return {token: sorted(found) for token, found in shapes.items()}


def every_word(text: str, language: str) -> Iterator[tuple[Span, str]]:
    """Yield the span and the word of each token that is not a number."""
    for start, end in tokens(text, language):
        word = fold_word(text[start:end], language)
        if word and not word.isdigit():
            yield (start, end), word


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
