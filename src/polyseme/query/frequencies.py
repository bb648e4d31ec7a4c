"""The vocabulary, with each word's frequency in each period."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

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
from polyseme.query.words import capitalisations, forms_by_spelling, forms_of, report_unknown
from polyseme.results.queries import WordFrequency, Words
from polyseme.store.counts import Catalogue, Frequencies, count_words
from polyseme.store.snapshot import Snapshot
from polyseme.text.words import fold_word
from polyseme.types import Doubles, Mask, WordOrder


def list_words(
    snapshot: Snapshot,
    named: Sequence[str] | None,
    *,
    variants: bool,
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
    wanted = None if named is None else _counted_spellings(snapshot, named, variants)
    periods = _periods(text, replace(bins, within=subset))

    parts = [passages_in(snapshot, subset), _too_rough(snapshot, periods)]
    overall, too_rough = count_words(snapshot, parts, wanted)
    joined = capitalisations(snapshot)
    groups = {joined.get(word, (word,)) for word in wanted or overall.counts}
    counts = {forms: overall.total(forms) for forms in groups}
    words = sorted(forms for forms in groups if wanted or counts[forms] >= min_count)
    if sort == "frequency":
        words.sort(key=lambda forms: -counts[forms])
    by_period = count_in_periods(snapshot, periods, list(chain(*words[page])))
    return Words(
        rows=tuple(_row(forms, overall, by_period) for forms in words[page]),
        total=len(words),
        offset=page.start,
        subset=subset.name if subset else None,
        sort=sort,
        tokens=overall.tokens,
        periods=tuple(period.name for period in periods),
        tokens_by_period=tuple(period.tokens for period in by_period),
        roughly_dated=too_rough.total(chain(*words)),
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
    counted = count_in_periods(snapshot, periods, forms)
    return np.array([period.per_million(forms) for period in counted], np.float64)


def _counted_spellings(snapshot: Snapshot, words: Sequence[str], variants: bool) -> set[str]:
    """Return `words` as the counts spell them. A store may count a word whose text it lacks."""
    forms = {word: forms_of(snapshot, word, lemmatise=variants) for word in words}
    found = set(chain(*forms.values()))
    if variants:
        found.update(*[own for own in forms_by_spelling(snapshot) if not found.isdisjoint(own)])
    language = snapshot.manifest.language
    lacking = {word: fold_word(word, language) for word in forms if not forms[word]}
    if others := set(filter(str.isprintable, lacking.values())):
        found.update(count_words(snapshot, [passages_in(snapshot, None)], others)[0].counts)
    unknown = [word for word, spelling in lacking.items() if spelling not in found]
    report_unknown(snapshot, unknown, is_error=not found)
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


def _row(forms: Sequence[str], overall: Frequencies, by_period: list[Frequencies]) -> WordFrequency:
    return WordFrequency(
        word=max(forms, key=lambda form: overall.total([form])),
        count=overall.total(forms),
        per_million=overall.per_million(forms),
        counts=tuple(period.total(forms) for period in by_period),
        per_million_by_period=tuple(period.per_million(forms) for period in by_period),
    )
