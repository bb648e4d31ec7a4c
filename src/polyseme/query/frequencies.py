"""The vocabulary, with each word's frequency in each period."""

import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from polyseme.errors import NotFoundError, option
from polyseme.query.subsets import Columns, Subset, coded_columns, fields_of, roughly_dated
from polyseme.results.queries import WordFrequency, Words
from polyseme.runtime.supervision import checkpoint, claim_memory
from polyseme.store.readings import Frequencies, count_words
from polyseme.store.snapshot import Snapshot
from polyseme.text.formatting import counted
from polyseme.text.words import fold_word
from polyseme.types import Doubles, Mask, WordOrder

log = logging.getLogger(__name__)

_EVERYTHING = Subset("")
_BYTES_PER_COUNT = 200  # generous, for a word and its count in a dictionary


@dataclass(frozen=True, kw_only=True)
class WordList:
    """Which words are wanted, and in what order.

    Attributes:
        snapshot: The store.
        within: The subset whose text is counted, if not all.
        periods: The parts of it that are also counted by themselves.
        words: The words to list, as the store spells them. None stands for all that occur.
        min_count: The occurrences that a word needs, unless it is named.
        sort: What the words are sorted by. Ties go by the alphabet.
    """

    snapshot: Snapshot
    within: Subset | None
    periods: Sequence[Subset]
    words: Collection[str] | None
    min_count: int
    sort: WordOrder

    def page(self, offset: int, limit: int | None) -> Words:
        """Return `limit` words, or all, after the first `offset`."""
        claim_memory(_BYTES_PER_COUNT * len(self.snapshot.vocabulary))
        scope = self.within or _EVERYTHING
        overall = _count(self.snapshot, [scope], scope.holds, self.words)
        words = self._sorted(overall.counts)
        shown = words[offset:][:limit]
        # The text may have many more words than are stored, and only now is their number known.
        claim_memory(_BYTES_PER_COUNT * (2 * len(overall.counts) + len(shown) * len(self.periods)))
        by_period = count_in_periods(self.snapshot, self.periods, shown)
        return Words(
            rows=tuple(_row(word, overall, by_period) for word in shown),
            total=len(words),
            offset=offset,
            subset=self.within.name if self.within else None,
            sort=self.sort,
            tokens=overall.tokens,
            periods=tuple(period.name for period in self.periods),
            tokens_by_period=tuple(period.tokens for period in by_period),
            roughly_dated=self._count_roughly_dated(words),
        )

    def _sorted(self, counts: dict[str, int]) -> list[str]:
        if self.words is None:
            words = sorted(word for word, count in counts.items() if count >= self.min_count)
        else:
            words = sorted(self.words)
        if self.sort == "frequency":
            words.sort(key=lambda word: -counts.get(word, 0))
        return words

    def _count_roughly_dated(self, words: Collection[str]) -> int:
        if not any(period.dates for period in self.periods):
            return 0
        in_no_period = partial(_in_no_period, self.periods)
        too_rough = _count(self.snapshot, self.periods, in_no_period, words)
        return sum(too_rough.counts.values())


def count_in_periods(
    snapshot: Snapshot, periods: Sequence[Subset], words: Collection[str] | None = None
) -> list[Frequencies]:
    """Count `words`, or all, in the text of each period."""
    return [_count(snapshot, [period], period.holds, words) for period in periods]


def per_million_by_period(
    snapshot: Snapshot, forms: Collection[str], periods: Sequence[Subset]
) -> Doubles:
    """Return the frequency of a word's `forms` together, or NaN where its text was not counted."""
    counted_periods = count_in_periods(snapshot, periods, forms)
    by_form = [list(map(period.per_million, forms)) for period in counted_periods]
    return np.asarray(np.array(by_form, np.float64).sum(axis=1))


def counted_spellings(snapshot: Snapshot, words: Sequence[str]) -> set[str]:
    """Return `words` as the counts spell them. A word of the text need have no stored usage.

    It is an error if the store lacks all the words, and a warning if it lacks some.
    """
    vocabulary = snapshot.vocabulary
    language = snapshot.manifest.language
    spellings = {word: vocabulary.find(word) or fold_word(word, language) for word in words}
    found = {spelling for spelling in spellings.values() if spelling in vocabulary}
    if others := {word for word in spellings.values() if word.isprintable()} - found:
        found.update(_count(snapshot, [_EVERYTHING], _EVERYTHING.holds, others).counts)
    unknown = [word for word, spelling in spellings.items() if spelling not in found]
    if unknown and not found:
        raise vocabulary.unknown(unknown)
    if unknown:
        log.warning("%s", vocabulary.unknown(unknown))
    return found


def refuse_if_only_counted(snapshot: Snapshot, word: str) -> None:
    """Say why a word has no lines, if it is in the text but the sample has left it out."""
    folded = fold_word(word, snapshot.manifest.language)
    if snapshot.vocabulary.find(word) or not folded.isprintable():
        return
    if count := _count(snapshot, [_EVERYTHING], _EVERYTHING.holds, [folded]).counts.get(folded):
        raise NotFoundError(
            f"{word!r} occurs {counted(count, 'time')} in the text, but none of its usages is "
            f"stored. Index the files again with it among the {option('targets')}."
        )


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


def _in_no_period(periods: Sequence[Subset], text: Columns) -> Mask:
    is_held = np.logical_or.reduce([period.holds(text) for period in periods])
    return roughly_dated(periods, text, is_held)


def _row(word: str, overall: Frequencies, by_period: Sequence[Frequencies]) -> WordFrequency:
    return WordFrequency(
        word=word,
        count=overall.counts.get(word, 0),
        per_million=overall.per_million(word),
        counts=tuple(period.counts.get(word, 0) for period in by_period),
        per_million_by_period=tuple(period.per_million(word) for period in by_period),
    )
