"""The vocabulary, with each word's frequency in each period."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from polyseme.errors import InputError, NotFoundError, option
from polyseme.query.periods import Bins
from polyseme.query.subsets import (
    Columns,
    Subset,
    coded_columns,
    count_dates,
    fields_of,
    find_scope,
    roughly_dated,
)
from polyseme.query.words import forms_of
from polyseme.results.queries import WordFrequency, Words
from polyseme.runtime.supervision import checkpoint
from polyseme.store.readings import Frequencies, WholeText, count_words
from polyseme.store.snapshot import Snapshot
from polyseme.text.formatting import counted
from polyseme.text.words import fold_word
from polyseme.types import Doubles, Mask, WordOrder

log = logging.getLogger(__name__)

_EVERYTHING = Subset("")


def list_words(
    snapshot: Snapshot,
    named: Sequence[str] | None,
    *,
    within: Sequence[str],
    bins: Bins,
    min_count: int,
    sort: WordOrder,
    page: slice,
) -> Words:
    """Return a page of the `named` words, or else of all that occur `min_count` times.

    Ties in frequency go by the alphabet.
    """
    text = WholeText.beside(snapshot)
    subset = find_scope(text, within)
    wanted = None if named is None else _counted_spellings(snapshot, named)
    periods = _periods(text, replace(bins, within=subset))

    overall = _count_in(snapshot, subset or _EVERYTHING, wanted)
    if wanted is None:
        wanted = {word for word, count in overall.counts.items() if count >= min_count}
    words = sorted(wanted)
    if sort == "frequency":
        words.sort(key=lambda word: -overall.counts.get(word, 0))
    by_period = count_in_periods(snapshot, periods, words[page])
    return Words(
        rows=tuple(_row(word, overall, by_period) for word in words[page]),
        total=len(words),
        offset=page.start,
        subset=subset.name if subset else None,
        sort=sort,
        tokens=overall.tokens,
        periods=tuple(period.name for period in periods),
        tokens_by_period=tuple(period.tokens for period in by_period),
        roughly_dated=_count_roughly_dated(snapshot, periods, words),
    )


def count_in_periods(
    snapshot: Snapshot, periods: Sequence[Subset], words: Collection[str] | None = None
) -> list[Frequencies]:
    """Count `words`, or all, in the text of each period."""
    return [_count_in(snapshot, period, words) for period in periods]


def per_million_by_period(
    snapshot: Snapshot, forms: Collection[str], periods: Sequence[Subset]
) -> Doubles:
    """Return the frequency of a word's `forms` together, or NaN where its text was not counted."""
    counted_periods = count_in_periods(snapshot, periods, forms)
    by_form = [list(map(period.per_million, forms)) for period in counted_periods]
    return np.asarray(np.array(by_form, np.float64).sum(axis=1))


def refuse_if_only_counted(snapshot: Snapshot, word: str, lemmatise: bool = False) -> None:
    """Say why a word has no lines, if it is in the text but the sample has left it out."""
    folded = fold_word(word, snapshot.manifest.language)
    if forms_of(snapshot, word, lemmatise) or not folded.isprintable():
        return
    if count := _count_in(snapshot, _EVERYTHING, [folded]).counts.get(folded):
        raise NotFoundError(
            f"{word!r} occurs {counted(count, 'time')} in the text, but none of its usages is "
            f"stored. Index the files again with it among the {option('targets')}."
        )


def _counted_spellings(snapshot: Snapshot, words: Sequence[str]) -> set[str]:
    """Return `words` as the counts spell them. A word of the text need have no stored usage.

    It is an error if the store lacks all the words, and a warning if it lacks some.
    """
    vocabulary = snapshot.vocabulary
    language = snapshot.manifest.language
    spellings = {word: vocabulary.find(word) or fold_word(word, language) for word in words}
    found = {spelling for spelling in spellings.values() if spelling in vocabulary}
    if others := {word for word in spellings.values() if word.isprintable()} - found:
        found.update(_count_in(snapshot, _EVERYTHING, others).counts)
    unknown = [word for word, spelling in spellings.items() if spelling not in found]
    if unknown and not found:
        raise vocabulary.unknown(unknown)
    if unknown:
        log.warning("%s", vocabulary.unknown(unknown))
    return found


def _periods(text: WholeText, bins: Bins) -> list[Subset]:
    """Return the periods of `bins`. Default ones are left out if they have no text."""
    dates = partial(count_dates, text, bins.within)
    if bins.names is not None or bins.years is not None:
        return bins.periods(text, dates)
    try:
        return [period for period in bins.periods(text, dates) if period.has_usages(text)]
    except InputError:  # there are too many, and the overall counts still have their use
        return []


def _count_in(snapshot: Snapshot, subset: Subset, words: Collection[str] | None) -> Frequencies:
    return _count(snapshot, [subset], subset.holds, words)


def _count_roughly_dated(
    snapshot: Snapshot, periods: Sequence[Subset], words: Collection[str]
) -> int:
    """Count the occurrences that no period holds, only because their dates reach beyond it."""
    if not any(period.dates for period in periods):
        return 0

    def is_too_rough(text: Columns) -> Mask:
        is_held = np.logical_or.reduce([period.holds(text) for period in periods])
        return roughly_dated(periods, text, is_held)

    return sum(_count(snapshot, periods, is_too_rough, words).counts.values())


def _count(
    snapshot: Snapshot,
    subsets: Sequence[Subset],
    holds: Callable[[Columns], Mask],
    words: Collection[str] | None,
) -> Frequencies:
    """Count `words` in the text that `holds` marks, given the fields of `subsets`."""
    checkpoint()
    fields = sorted(fields_of(subsets) or ["corpus"])  # a table needs a column to have rows
    return count_words(snapshot, fields, lambda table: holds(coded_columns(table, fields)), words)


def _row(word: str, overall: Frequencies, by_period: Sequence[Frequencies]) -> WordFrequency:
    return WordFrequency(
        word=word,
        count=overall.counts.get(word, 0),
        per_million=overall.per_million(word),
        counts=tuple(period.counts.get(word, 0) for period in by_period),
        per_million_by_period=tuple(period.per_million(word) for period in by_period),
    )
