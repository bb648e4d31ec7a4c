"""How many usages each sense has got."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from polyseme.query.senses.tagging.guesses import Guesses
from polyseme.readers.dictionary import Entry
from polyseme.results.tagging import TagCount
from polyseme.types import NONE_OF_THESE, Doubles, Mask, Rows


def count_tags(
    entries: Sequence[Entry],
    labelled: Mapping[Entry, Sequence[Rows]],
    guesses: Guesses,
    least_fit: float,
) -> list[TagCount]:
    """Return a row for each of `entries`, and after each word's one for "none of these"."""

    def by_entry(chosen: Mask) -> tuple[Rows, Doubles]:
        best = guesses.best[chosen]
        fit_sums = np.bincount(best, guesses.fits[chosen], minlength=len(entries))
        return np.bincount(best, minlength=len(entries)), fit_sums.astype(np.float64)

    fits_none = guesses.fits_none(least_fit)
    counts, fit_sums = by_entry(~fits_none)
    unfit_counts, unfit_sums = by_entry(fits_none)

    numbers_by_word = defaultdict(list)
    for number, entry in enumerate(entries):
        numbers_by_word[entry.word].append(number)

    rows = []
    for word, numbers in sorted(numbers_by_word.items()):
        for number in numbers:
            entry = entries[number]
            row = TagCount(
                word=word,
                tag=entry.sense,
                definition=entry.definition or None,
                n=int(counts[number]),
                fit=_mean(fit_sums[number], counts[number]),
                examples=len(entry.examples),
                labelled=sum(map(len, labelled.get(entry, ()))),
            )
            rows.append(row)
        if unfit := int(unfit_counts[numbers].sum()):
            fit = _mean(unfit_sums[numbers].sum(), unfit)
            rows.append(TagCount(word=word, tag=NONE_OF_THESE, definition=None, n=unfit, fit=fit))
    return rows


def _mean(total: float, count: int) -> float | None:
    return float(total / count) if count else None
