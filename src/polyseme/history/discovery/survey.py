"""One pass over the vocabulary, which keeps only what the tests and the report need."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from polyseme.errors import InputError
from polyseme.history.discovery.filters import (
    FUNCTION_WORD,
    Flags,
    flag_words,
    frequent_words,
    is_function_word,
    reason_of,
)
from polyseme.history.discovery.shifts import (
    Shift,
    find_shifts,
    starts_unit,
    test_of_shares,
)
from polyseme.query.change.control import Control
from polyseme.query.change.forms import Forms
from polyseme.query.change.samples import Sample
from polyseme.query.change.significance import PermutationTest, least_p, seed_of
from polyseme.query.footprint import claim_usages
from polyseme.query.senses.grouping import Grouping, WordSenses
from polyseme.query.subsets import Subset
from polyseme.runtime.progress import Progress
from polyseme.runtime.supervision import checkpoint
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import batches
from polyseme.types import SIGNIFICANCE_LEVEL, Permute

_USAGES_AT_ONCE = 1 << 17


class Word(NamedTuple):
    """A word, its usages in the two periods, and any reasons to leave it out."""

    word: str
    forms: tuple[str, ...]
    sample: Sample
    flags: Flags


class Suspect(NamedTuple):
    """A word with senses that seem gained or lost, and the test that will decide."""

    word: Word
    shifts: list[Shift]
    test: PermutationTest


@dataclass
class Findings:
    """What a survey has met.

    Attributes:
        tested: The number of words whose senses were compared.
        polysemous: The number of those that have several senses in the two periods together.
        suspects: Those of them that may have changed.
        frequent: The number of words that have enough usages in either period.
        one_sided: Those of them that have no stored usage in the other.
        left_out: The words that were filtered out, by reason.
        unused: The usages that were `undated`, `roughly_dated` or `uncompared`.
        is_testable: Whether any word has documents enough for a significant p.
    """

    tested: int = 0
    polysemous: int = 0
    suspects: list[Suspect] = field(default_factory=list)
    frequent: int = 0
    one_sided: list[Word] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    unused: Counter[str] = field(default_factory=Counter)
    is_testable: bool = False


@dataclass(frozen=True, kw_only=True)
class Survey:
    """What is compared, and how. `View.discover` describes the settings."""

    grouping: Grouping
    periods: Sequence[Subset]
    within: Subset | None
    control: Control | None
    min_count: int
    permute: Permute
    unfiltered: bool

    @property
    def snapshot(self) -> Snapshot:
        """The store."""
        return self.grouping.space.snapshot

    def run(self, progress: Progress) -> Findings:
        """Find the senses of each word that both periods have, and compare their shares."""
        findings = Findings()
        words = {}
        for word, forms in frequent_words(self.snapshot, self.min_count).items():
            if not self.unfiltered and is_function_word(self.snapshot, word, forms):
                findings.left_out[FUNCTION_WORD] += 1
            else:
                words[word] = forms

        with progress.bar("Comparing senses", len(words)) as advance:
            for batch in self._batches(words):
                shared = list(self._in_both_periods(batch, findings))
                advance(len(batch) - len(shared))
                senses = self.grouping.of_words({each.word: each.forms for each in shared})
                for each, grouped in zip(shared, senses, strict=True):
                    self._compare(each, grouped, findings)
                    advance(1)
        return findings

    def _batches(self, words: Forms) -> Iterator[Forms]:
        vocabulary = self.snapshot.vocabulary
        rows = ((word, vocabulary.runs([forms]).rows()[0]) for word, forms in words.items())
        for batch in batches(rows, _USAGES_AT_ONCE):
            claim_usages(self.grouping.space, sum(len(each) for _, each in batch), with_vectors=0)
            yield {word: words[word] for word, _ in batch}

    def _in_both_periods(self, batch: Forms, findings: Findings) -> Iterator[Word]:
        """Yield the words to compare, and note the others in `findings`."""
        checkpoint()
        runs = self.snapshot.vocabulary.runs(list(batch.values()))
        column = self.control.field if self.control else None
        whole = Sample.draw(self.snapshot, runs, self.periods, control=column)
        if whole.shared:
            raise InputError("The two periods share usages. Choose separate ones.")
        compared = self.control.comparable(whole) if self.control else whole
        findings.unused.update(
            undated=int(whole.undated.sum()),
            roughly_dated=int(whole.roughly_dated.sum()),
            uncompared=int(compared.uncompared.sum()),
        )

        is_frequent = whole.counts.max(axis=1) >= self.min_count
        findings.frequent += int(is_frequent.sum())
        is_one_sided = is_frequent & (whole.counts.min(axis=1) == 0)
        findings.one_sided += self._words(batch, whole, np.flatnonzero(is_one_sided).tolist())
        is_shared = compared.counts.min(axis=1) >= self.min_count
        for word in self._words(batch, compared, np.flatnonzero(is_shared).tolist()):
            if word.flags and not self.unfiltered:
                findings.left_out[reason_of(word.flags)] += 1
            else:
                yield word

    def _words(self, batch: Forms, sample: Sample, numbers: list[int]) -> Iterator[Word]:
        names = list(batch)
        all_flags = flag_words(sample, self.snapshot.manifest.language, self.permute)
        for number in numbers:
            word = names[number]
            flags = all_flags[number]
            if is_function_word(self.snapshot, word, batch[word]):
                flags = (FUNCTION_WORD, *flags)
            yield Word(word, batch[word], sample.of_word(number), flags)

    def _compare(self, word: Word, grouped: WordSenses, findings: Findings) -> None:
        findings.tested += 1
        sample = word.sample
        if not findings.is_testable:
            earlier, later = sample.per_cell(starts_unit(sample, self.permute))[0].tolist()
            findings.is_testable = least_p([earlier], [later]) < SIGNIFICANCE_LEVEL

        senses = grouped.indices[grouped.places_of(sample.rows)]
        findings.polysemous += int(senses.min() < senses.max())

        shifts = find_shifts(self.grouping, sample, grouped, self.permute)
        if shifts and shifts[0].flags and not self.unfiltered:
            # A name that takes over makes every other sense seem lost.
            findings.left_out[reason_of(shifts[0].flags)] += 1
        elif shifts:
            kept = [shift for shift in shifts if self.unfiltered or not shift.flags]
            seed = seed_of(word.word, self.grouping.seed)
            test = test_of_shares(sample, grouped, self.permute, seed)
            findings.suspects.append(Suspect(word, kept, test))
