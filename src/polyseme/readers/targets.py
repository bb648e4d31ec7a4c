"""Finding words in raw text: all of them, or a list of targets."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, Self

from polyseme.errors import InputError
from polyseme.text.tokens import tokens
from polyseme.text.words import fold_word, loose_key
from polyseme.types import Span


def every_word(text: str, language: str) -> Iterator[tuple[Span, str]]:
    """Yield the span and the word of each token that is not a number."""
    for start, end in tokens(text, language):
        if not text[start:end].isdigit():
            yield (start, end), fold_word(text[start:end])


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

    def __init__(self, forms_by_word: Mapping[str, Iterable[str]]) -> None:
        self.word_of_form: dict[str, str] = {}
        for word, forms in forms_by_word.items():
            for form in map(fold_word, (word, *forms)):
                owner = self.word_of_form.setdefault(form, fold_word(word))
                if owner != fold_word(word):
                    raise InputError(
                        f"The form {form!r} belongs to two targets, {owner!r} and {word!r}. "
                        "A usage has one word: keep the form under one of them."
                    )
        self._lemmas = {loose_key(word) for word in forms_by_word}
        self._shapes_by_language: dict[str, dict[str, list[_Shape]]] = {}

    @classmethod
    def parse(cls, lines: Iterable[str]) -> Self:
        """Read lines such as `word`, `a phrase` or `word: form, form`. `#` starts a comment."""
        forms_by_word: dict[str, list[str]] = {}
        for line in lines:
            if line.strip(' "').startswith("#"):
                continue
            head, _, forms = line.replace("\t", ":").partition(":")
            words = _split_list(head)
            if len(words) > 1:
                raise InputError(
                    f"Can't read the targets {line.strip()!r}. Put each on a line of its own, or "
                    "write a word's forms after a colon."
                )
            if words:
                forms_by_word.setdefault(words[0], []).extend(_split_list(forms))
        if not forms_by_word:
            raise InputError("The list of targets is empty. Give one word on each line.")
        return cls(forms_by_word)

    def find(self, text: str, language: str) -> Iterator[tuple[Span, str]]:
        """Yield the span and the word of each form of a target in the text."""
        shapes = self._shapes_by_first_token(language)
        spans = tokens(text, language)
        for index, (token_start, token_end) in enumerate(spans):
            for shape in shapes.get(fold_word(text[token_start:token_end]), ()):
                start = token_start - shape.characters_before
                last_token = index + shape.tokens - 1
                if start < 0 or last_token >= len(spans):
                    continue
                end = min(spans[last_token][1] + shape.characters_after, len(text))
                form = text[start:end]
                word = self.word_of_form.get(fold_word(form))
                if word and form == form.strip():
                    yield (start, end), word

    def word_for(self, lemma: str | None, form: str) -> str | None:
        """Return the word of a usage whose span is given, or None if it is no target."""
        if lemma is None:
            return self.word_of_form.get(fold_word(form))
        if loose_key(lemma) in self._lemmas:
            return lemma
        return self.word_of_form.get(fold_word(lemma))

    def _shapes_by_first_token(self, language: str) -> dict[str, list[_Shape]]:
        if language not in self._shapes_by_language:
            self._shapes_by_language[language] = _shapes_of(self.word_of_form, language)
        return self._shapes_by_language[language]


def _shapes_of(forms: Iterable[str], language: str) -> dict[str, list[_Shape]]:
    """Map each token to the shapes of the forms that start with it."""
    shapes: dict[str, set[_Shape]] = {}
    for form in forms:
        spans = tokens(form, language)
        if not spans:
            continue
        start, end = spans[0]
        shape = _Shape(start, len(spans), len(form) - spans[-1][1])
        shapes.setdefault(form[start:end], set()).add(shape)
    return {token: sorted(found) for token, found in shapes.items()}


def _split_list(text: str) -> list[str]:
    items = [item.strip().strip('"') for item in re.split("[:,;]", text)]
    return [item for item in items if fold_word(item)]
