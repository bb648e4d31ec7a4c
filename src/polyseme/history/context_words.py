"""The words around a sense's usages that tell it from the other senses."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from polyseme.runtime.supervision import checkpoint
from polyseme.store.snapshot import Snapshot, in_blocks
from polyseme.text.function_words import function_words
from polyseme.text.tokens import tokens
from polyseme.text.words import fold_word
from polyseme.types import Rows, Usage

_WORDS_SHOWN = 6
_WINDOW_WORDS = 8  # on each side of the target
_WINDOW_CHARACTERS = 200  # that are searched for those, since a text may be a whole book
_USAGES_OF_A_SENSE = 1000
_USAGES_AT_ONCE = 100  # each brings along the group of rows and texts that it is stored in


def context_of_senses(
    snapshot: Snapshot, senses: Sequence[Rows], seed: int, most: int = _USAGES_OF_A_SENSE
) -> list[tuple[str, ...]]:
    """Return each sense's context words, judged by a random sample of its rows."""
    rng = np.random.default_rng(seed)
    samples = [_read_scattered(snapshot, rng.permutation(rows)[:most]) for rows in senses]
    return context_words(samples, snapshot.manifest.language)


def _read_scattered(snapshot: Snapshot, rows: Rows) -> Iterator[Usage]:
    """Read scattered usages a few at a time, in the store's order."""
    for block in in_blocks(np.sort(rows), _USAGES_AT_ONCE):
        checkpoint()
        yield from snapshot.usages(block)


def context_words(senses: Sequence[Iterable[Usage]], language: str) -> list[tuple[str, ...]]:
    """Return each sense's most characteristic context words, given its usages."""
    stop_words = function_words(language)
    counted_senses = [_count_context(usages, language) for usages in senses]
    all_counts = sum((counts for counts, _ in counted_senses), Counter[str]())
    all_usages = sum(usages for _, usages in counted_senses)

    found = []
    for counts, usages in counted_senses:
        keyness = {
            word: _keyness(count, usages, all_counts[word], all_usages)
            for word, count in counts.items()
            if count > 1 and word not in stop_words and not word.isdigit()
        }
        best = sorted(keyness, key=lambda word: (-keyness[word], word))[:_WORDS_SHOWN]
        found.append(tuple(word for word in best if keyness[word] > 0))
    return found


def _count_context(usages: Iterable[Usage], language: str) -> tuple[Counter[str], int]:
    """Return how many of `usages` each word is near, and how many usages there are."""
    counts = Counter[str]()
    total = 0
    for usage in usages:
        counts.update(_words_around(usage, language))
        total += 1
    return counts, total


def _words_around(usage: Usage, language: str) -> set[str]:
    left = usage.text[: usage.start][-_WINDOW_CHARACTERS:]
    right = usage.text[usage.end :][:_WINDOW_CHARACTERS]
    before = [left[start:end] for start, end in tokens(left, language)[-_WINDOW_WORDS:]]
    after = [right[start:end] for start, end in tokens(right, language)[:_WINDOW_WORDS]]
    return {fold_word(word, language) for word in before + after} - {usage.word}


def _keyness(count: int, usages: int, all_count: int, all_usages: int) -> float:
    """Return O ln(O / E), the sense's term in Dunning's log-likelihood ratio for one word.

    O is `count`, the number of the sense's `usages` that the word is near. E is what the word's
    rate over all senses would predict: `usages * all_count / all_usages`. If there is no other
    sense to compare with, the keyness is O itself.
    """
    if usages == all_usages:
        return count
    return count * math.log(count / usages * all_usages / all_count)
