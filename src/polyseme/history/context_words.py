"""The words around a sense's usages that tell it from the other senses."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

from polyseme.text.tokens import tokens
from polyseme.text.words import fold_word
from polyseme.types import Usage

_WORDS_SHOWN, _REACH, _CHARACTERS = 6, 8, 200


def context_words(senses: Sequence[Iterable[Usage]], language: str) -> list[tuple[str, ...]]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    dull = ENGLISH_STOP_WORDS if language == "en" else ()
    contexts = [[_around(usage, language) for usage in usages] for usages in senses]
    counts = [Counter(word for context in sense for word in context) for sense in contexts]
    everywhere, total, found = sum(counts, Counter[str]()), sum(map(len, contexts)), []
    for usages, here in zip(contexts, counts, strict=True):
        weights = {
            word: _keyness(n, len(usages), everywhere[word] - n, total - len(usages))
            for word, n in here.items()
            if n > 1 and word not in dull and not word.isdigit()
        }
        best = sorted(weights, key=lambda word: (-weights[word], word))[:_WORDS_SHOWN]
        found.append(tuple(word for word in best if weights[word] > 0))
    return found


def _around(usage: Usage, language: str) -> set[str]:
    left, right = usage.text[: usage.start][-_CHARACTERS:], usage.text[usage.end :][:_CHARACTERS]
    words = [left[a:b] for a, b in tokens(left, language)[-_REACH:]]
    words += [right[a:b] for a, b in tokens(right, language)[:_REACH]]
    return {fold_word(word) for word in words} - {usage.word}


def _keyness(here: int, usages: int, elsewhere: int, others: int) -> float:
    """The word's term in the log-likelihood ratio. With no other sense, its count."""
    if not others:
        return here
    return here * math.log(here / usages * (usages + others) / (here + elsewhere))
