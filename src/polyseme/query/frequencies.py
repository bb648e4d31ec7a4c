"""The vocabulary, with each word's frequency in each period."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from polyseme.errors import InputError
from polyseme.query.periods import Bins
from polyseme.query.subsets import (
    Subset,
    count_dates,
    fields_of,
    find_scope,
    passage_columns,
    passages_in,
    roughly_dated,
)
from polyseme.query.words import forms_of, unknown_words
from polyseme.results.queries import WordFrequency, Words
from polyseme.store.counts import Catalogue, Frequencies, count_words
from polyseme.store.snapshot import Snapshot
from polyseme.text.words import fold_word
from polyseme.types import Doubles, Mask, WordOrder

log = logging.getLogger(__name__)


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
    text = Catalogue.beside(snapshot)
    subset = find_scope(text, within)
    wanted = None if named is None else _counted_spellings(snapshot, named)
    periods = _periods(text, replace(bins, within=subset))

    parts = [passages_in(snapshot, subset), _too_rough(snapshot, periods)]
    overall, too_rough = count_words(snapshot, parts, wanted)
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
        roughly_dated=sum(too_rough.counts.get(word, 0) for word in words),
    )


def count_in_periods(
    snapshot: Snapshot, periods: Sequence[Subset], words: Collection[str] | None = None
) -> list[Frequencies]:
    """Count `words`, or all, in the text of each period."""
    return count_words(snapshot, [passages_in(snapshot, period) for period in periods], words)


def per_million_by_period(
    snapshot: Snapshot, forms: Collection[str], periods: Sequence[Subset]
) -> Doubles:
    """Return the frequency of a word's `forms` together, or NaN where its text was not counted."""
    counted_periods = count_in_periods(snapshot, periods, forms)
    by_form = [list(map(period.per_million, forms)) for period in counted_periods]
    return np.asarray(np.array(by_form, np.float64).sum(axis=1))


def _counted_spellings(snapshot: Snapshot, words: Sequence[str]) -> set[str]:
    """Return `words` as the counts spell them. A store may count a word whose text it lacks.

    It is an error if the store lacks all the words, and a warning if it lacks some.
    """
    language = snapshot.manifest.language
    forms = {word: forms_of(snapshot, word, lemmatise=False) for word in words}
    spellings = {word: own[0] if own else fold_word(word, language) for word, own in forms.items()}
    found = {own[0] for own in forms.values() if own}
    if others := {word for word in spellings.values() if word.isprintable()} - found:
        found.update(count_words(snapshot, [passages_in(snapshot, None)], others)[0].counts)
    unknown = [word for word, spelling in spellings.items() if spelling not in found]
    if unknown and not found:
        raise unknown_words(snapshot, unknown)
    if unknown:
        log.warning("%s", unknown_words(snapshot, unknown))
    return found


def _periods(text: Catalogue, bins: Bins) -> list[Subset]:
    """Return the periods of `bins`. Default ones are left out if they have no text."""
    dates = partial(count_dates, text, bins.within)
    if bins.names is not None or bins.years is not None:
        return bins.periods(text, dates)
    try:
        return [period for period in bins.periods(text, dates) if period.has_usages(text)]
    except InputError:  # there are too many, and the overall counts still have their use
        return []


def _too_rough(snapshot: Snapshot, periods: Sequence[Subset]) -> Mask:
    """Mark the passages that no period holds, only because their dates reach beyond it."""
    if not any(period.dates for period in periods):
        return ~passages_in(snapshot, None)
    passages = passage_columns(snapshot, fields_of(periods))
    is_held = np.logical_or.reduce([period.holds(passages) for period in periods])
    return roughly_dated(periods, passages, is_held)


def _row(word: str, overall: Frequencies, by_period: Sequence[Frequencies]) -> WordFrequency:
    return WordFrequency(
        word=word,
        count=overall.counts.get(word, 0),
        per_million=overall.per_million(word),
        counts=tuple(period.counts.get(word, 0) for period in by_period),
        per_million_by_period=tuple(period.per_million(word) for period in by_period),
    )
