"""New and vanished words: those that the text of some time lacks."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polyseme.query.change.samples import Sample
from polyseme.query.change.significance import false_discovery_rates
from polyseme.query.frequencies import count_in_periods
from polyseme.query.history.shifts import Flags, flag_words, reason_of
from polyseme.query.lines import by_date
from polyseme.query.periods import two_periods
from polyseme.query.subsets import Subset, select
from polyseme.query.words import FUNCTION_WORD, is_function_word, words_to_scan
from polyseme.results.history import OneSidedWord
from polyseme.store.lines import lines_of
from polyseme.store.snapshot import Snapshot
from polyseme.types import SIGNIFICANCE_LEVEL, Permute


class _Word(NamedTuple):
    word: str
    forms: tuple[str, ...]
    flags: Flags


class _Absence(NamedTuple):
    word: _Word
    period: int
    q: float


def new_and_vanished(
    snapshot: Snapshot,
    periods: Sequence[Subset] | None,
    within: Subset | None,
    min_count: int,
    permute: Permute,
    unfiltered: bool,
) -> tuple[tuple[OneSidedWord, ...], tuple[OneSidedWord, ...], Counter[str]]:
    """Return the new words, the vanished words, and how many were left out for each reason."""
    periods = periods or two_periods(snapshot, (), within)
    words, _ = words_to_scan(snapshot, True, min_count, unfiltered)
    sample = Sample.draw(snapshot, snapshot.vocabulary.runs(list(words.values())), periods)
    all_flags = flag_words(sample, snapshot.manifest.language, permute)
    units = sample.per_cell(sample.starts_unit(permute))
    is_frequent = sample.counts.max(axis=1) >= min_count
    texts = count_in_periods(snapshot, periods)
    sizes = np.array([text.tokens or sum(text.counts.values()) for text in texts])
    absent = []
    p_values = np.ones(is_frequent.sum())
    for number, (word, forms) in enumerate(words.items()):
        period = int(sample.counts[number].argmax())
        other = texts[1 - period]
        was_searched = all(search.finds(form) for search in other.searches for form in forms)
        if is_frequent[number] and was_searched and not any(map(other.counts.get, forms)):
            p_values[len(absent)] = min(
                1, 2 * (sizes[period] / sizes.sum()) ** units[number, period]
            )
            flags = (FUNCTION_WORD,) * is_function_word(snapshot, word, forms) + all_flags[number]
            absent.append((_Word(word, forms, flags), period))
    q_values = false_discovery_rates(p_values).tolist() if absent else []
    tested = zip(absent, q_values, strict=False)
    found = [_Absence(word, period, q) for (word, period), q in tested if q < SIGNIFICANCE_LEVEL]
    kept = [each for each in found if unfiltered or not each.word.flags]
    doubted = Counter(reason_of(each.word.flags) for each in found if each not in kept)
    new, vanished = (_one_sided_words(snapshot, kept, periods, period) for period in (1, 0))
    return new, vanished, doubted


def _one_sided_words(
    snapshot: Snapshot, absences: Sequence[_Absence], periods: Sequence[Subset], period: int
) -> tuple[OneSidedWord, ...]:
    """Return the words that only `period` has. A new one shows its first usage, an old its last."""
    absences = [absence for absence in absences if absence.period == period]
    if not absences:
        return ()
    # The test may rest on a sample, but the counts and the example need no vectors.
    owner = {form: n for n, absence in enumerate(absences) for form in absence.word.forms}
    snapshot, rows = lines_of(snapshot, list(owner))
    rows = select(snapshot, rows, periods[period]).rows
    rows = rows[by_date(snapshot, rows)[:: 1 if period else -1]]
    lines = snapshot.table(rows, ["word", "corpus", "document"]).to_pydict()
    owners = [owner[form] for form in lines["word"]]
    _, firsts, sizes = np.unique(owners, return_index=True, return_counts=True)
    sources = set(zip(owners, lines["corpus"], lines["document"], strict=True))
    documents = Counter(number for number, _, document in sources if document is not None)
    examples = snapshot.usages(rows[firsts])
    found = [
        OneSidedWord(
            word=word.word,
            n=int(sizes[number]),
            documents=documents[number],
            q=q,
            example=example,
            flags=word.flags,
        )
        for number, ((word, _, q), example) in enumerate(zip(absences, examples, strict=True))
    ]
    return tuple(sorted(found, key=lambda row: (row.q, -row.n)))
