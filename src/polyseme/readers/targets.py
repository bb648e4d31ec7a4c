"""Finding words in raw text: all of them, or a list of targets."""

import re
from collections.abc import Iterable, Iterator, Mapping

from polyseme.errors import InputError
from polyseme.text.tokens import tokens
from polyseme.text.words import fold_word, loose_key
from polyseme.types import Span


def every_word(text: str, language: str) -> Iterator[tuple[Span, str]]:
    for start, end in tokens(text, language):
        if not text[start:end].isdigit():
            yield (start, end), fold_word(text[start:end])


class Targets:
    """Words and phrases, each with any other forms that count as it."""

    def __init__(self, forms_by_word: Mapping[str, Iterable[str]]) -> None:
        self.word_of_form: dict[str, str] = {}
        for word, forms in forms_by_word.items():
            for form in map(fold_word, (word, *forms)):
                if self.word_of_form.setdefault(form, fold_word(word)) != fold_word(word):
                    raise InputError(
                        f"The form {form!r} belongs to two targets, {self.word_of_form[form]!r} "
                        f"and {word!r}. A usage has one word: keep the form under one of them."
                    )
        self._lemmas = {loose_key(word) for word in forms_by_word}
        self._shapes: dict[str, dict[str, list[tuple[int, int, int]]]] = {}

    @classmethod
    def parse(cls, lines: Iterable[str]) -> "Targets":
        """Each line is `word`, `a phrase` or `word: form, form`. `#` starts a comment line."""
        forms_by_word: dict[str, list[str]] = {}
        for line in lines:
            if line.strip(' "').startswith("#"):
                continue
            word, _, forms = line.replace("\t", ":").partition(":")
            words = _cells(word)
            if words[1:]:
                raise InputError(
                    f"Can't read the targets {line.strip()!r}. Put each on a line of its own, or "
                    "write a word's forms after a colon."
                )
            for word in words:
                forms_by_word.setdefault(word, []).extend(_cells(forms))
        if not forms_by_word:
            raise InputError("The list of targets is empty. Give one word on each line.")
        return cls(forms_by_word)

    def find(self, text: str, language: str) -> Iterator[tuple[Span, str]]:
        shapes, spans = self._shapes_by_first_token(language), tokens(text, language)
        for index, (start, end) in enumerate(spans):
            for before, length, after in shapes.get(fold_word(text[start:end]), ()):
                if index + length <= len(spans) and start >= before:
                    span = start - before, min(spans[index + length - 1][1] + after, len(text))
                    form = text[span[0] : span[1]]
                    if form == form.strip() and (word := self.word_of_form.get(fold_word(form))):
                        yield span, word

    def word_for(self, lemma: str | None, form: str) -> str | None:
        """The word of a usage whose span is given, or None if it is no target."""
        if lemma is None:
            return self.word_of_form.get(fold_word(form))
        return (
            lemma if loose_key(lemma) in self._lemmas else self.word_of_form.get(fold_word(lemma))
        )

    def _shapes_by_first_token(self, language: str) -> dict[str, list[tuple[int, int, int]]]:
        """Each form's count of tokens, between its counts of outer characters (`U.S.`, `C++`)."""
        if language not in self._shapes:
            shapes: dict[str, set[tuple[int, int, int]]] = {}
            for form in self.word_of_form:
                if spans := tokens(form, language):
                    shape = spans[0][0], len(spans), len(form) - spans[-1][1]
                    shapes.setdefault(form[spans[0][0] : spans[0][1]], set()).add(shape)
            self._shapes[language] = {token: sorted(found) for token, found in shapes.items()}
        return self._shapes[language]


def _cells(text: str) -> list[str]:
    cells = (cell.strip().strip('"') for cell in re.split("[:,;]", text))
    return [cell for cell in cells if fold_word(cell)]
