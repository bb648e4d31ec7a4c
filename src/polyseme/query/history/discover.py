"""The scan for a person who knows nothing of the measures: which senses and words came and went."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from polyseme.errors import InputError
from polyseme.query.change.control import Control
from polyseme.query.change.samples import Sample
from polyseme.query.change.significance import (
    PermutationTest,
    count_exceedances,
    least_p,
    seed_of,
    sequential_p_and_q,
)
from polyseme.query.collocates import context_of_senses
from polyseme.query.history.absences import new_and_vanished
from polyseme.query.history.dating import UNSURE, Dating
from polyseme.query.history.shares import permutation_test_of_shares, shares_with_intervals
from polyseme.query.history.shifts import (
    ARTEFACT,
    NAME,
    Flags,
    Shift,
    find_shifts,
    flag_words,
    is_gained_or_lost,
    reason_of,
)
from polyseme.query.senses.grouping import Grouping
from polyseme.query.senses.model import WordSenses
from polyseme.query.senses.similar import similar_words
from polyseme.query.senses.tagging import ClusterNamer
from polyseme.query.senses.usages import VALUES_AT_ONCE
from polyseme.query.subsets import Subset
from polyseme.query.words import FUNCTION_WORD, Forms, is_function_word, words_to_scan
from polyseme.results.history import ChangedWord, Discovery, SenseChange
from polyseme.runtime.progress import Progress
from polyseme.runtime.supervision import checkpoint
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import batches
from polyseme.types import SIGNIFICANCE_LEVEL, Doubles, Mask, Permute, Rows, Usage

USAGES_AT_ONCE = 1 << 17
_USAGES_FOR_CONTEXT = 60  # of each sense

_Quoted = tuple[int, int | None]  # a sense, and a period for its typical line or None for its first


class _SampledWord(NamedTuple):
    """A word, its usages in the two periods, and any reasons to leave it out."""

    word: str
    forms: tuple[str, ...]
    sample: Sample
    flags: Flags


class _Candidate(NamedTuple):
    """A word with senses that seem gained or lost, and the test that will decide."""

    word: _SampledWord
    grouped: WordSenses
    shifts: list[Shift]
    test: PermutationTest


@dataclass
class _Findings:
    """What the pass over the vocabulary has met.

    Attributes:
        tested: The number of words whose senses were compared.
        polysemous: The number of those that have several senses in the two periods together.
        candidates: Those of them that may have changed.
        left_out: The words that were filtered out, by reason.
        unused: The usages that were `undated`, `roughly_dated` or `uncompared`.
        is_testable: Whether any word has documents enough for a significant p.
    """

    tested: int = 0
    polysemous: int = 0
    candidates: list[_Candidate] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    unused: Counter[str] = field(default_factory=Counter)
    is_testable: bool = False


def discover(
    grouping: Grouping,
    periods: Sequence[Subset],
    *,
    within: Subset | None,
    control: Control | None,
    min_count: int,
    permute: Permute,
    unfiltered: bool,
    namer: ClusterNamer | None,
    progress: Progress,
) -> Discovery:
    """Compare the senses of every frequent word, and report what is unlikely to be chance."""
    snapshot = grouping.space.snapshot
    findings = _compare_words(grouping, periods, control, min_count, permute, unfiltered, progress)
    passed = _significant(findings, grouping.seed)
    rows: list[ChangedWord] = []

    def describer_of(candidate: _Candidate, p: float, q: float) -> _ChangeDescriber:
        checkpoint()
        grouped = replace(candidate.grouped, usages=candidate.grouped.usages.held())
        dating = Dating(namer.name(grouped) if namer else grouped, within)
        return _ChangeDescriber(candidate, p, q, dating, permute, grouping.seed)

    with progress.bar("Choosing lines", len(passed)) as advance:
        with_rows = ((each, each[0].grouped.usages.rows) for each in passed)
        for batch in batches(with_rows, VALUES_AT_ONCE // grouping.space.width):
            describers = (describer_of(*each) for each, _ in batch)
            rows += _rows(snapshot, [each for each in describers if each.shifts], grouping.seed)
            advance(len(batch))

    new, vanished, doubted = new_and_vanished(
        snapshot, periods, within, min_count, permute, unfiltered
    )
    left_out = findings.left_out + doubted
    first, second = periods
    return Discovery(
        rows=tuple(sorted(rows, key=lambda row: (-row.score, row.word))),
        between=(first.name, second.name),
        view=grouping.space.spec.name,
        status="ok" if findings.is_testable else "not enough data",
        tested=findings.tested,
        new_words=new,
        vanished_words=vanished,
        left_out={reason: left_out[reason] for reason in (FUNCTION_WORD, NAME, ARTEFACT)},
        subset=within.name if within else None,
        control=control.name if control else None,
        undated=findings.unused["undated"],
        roughly_dated=findings.unused["roughly_dated"],
        uncompared=findings.unused["uncompared"],
    )


def _compare_words(
    grouping: Grouping,
    periods: Sequence[Subset],
    control: Control | None,
    min_count: int,
    permute: Permute,
    unfiltered: bool,
    progress: Progress,
) -> _Findings:
    """Find the senses of each word that both periods have, and compare their shares."""
    snapshot = grouping.space.snapshot
    vocabulary = snapshot.vocabulary
    words, function_words = words_to_scan(snapshot, True, min_count, unfiltered)
    findings = _Findings(left_out=Counter({FUNCTION_WORD: function_words}))

    def in_both_periods(batch: Forms) -> Iterator[_SampledWord]:
        """Yield the words to compare, and note the others."""
        runs = vocabulary.runs(list(batch.values()))
        whole = Sample.draw(snapshot, runs, periods, control=control.field if control else None)
        if whole.shared:
            raise InputError("The two periods share usages. Choose separate ones.")
        compared = control.comparable(whole) if control else whole
        findings.unused.update(
            undated=int(whole.undated.sum()),
            roughly_dated=int(whole.roughly_dated.sum()),
            uncompared=int(compared.uncompared.sum()),
        )

        is_shared = compared.counts.min(axis=1) >= min_count
        for word in _sampled_words(snapshot, batch, compared, is_shared, permute):
            if word.flags and not unfiltered:
                findings.left_out[reason_of(word.flags)] += 1
            else:
                yield word

    def compare(word: _SampledWord, grouped: WordSenses) -> None:
        findings.tested += 1
        sample = word.sample
        if not findings.is_testable:
            earlier, later = sample.per_cell(sample.starts_unit(permute))[0].tolist()
            findings.is_testable = least_p([earlier], [later]) < SIGNIFICANCE_LEVEL

        senses = grouped.indices[grouped.places_of(sample.rows)]
        findings.polysemous += int(senses.min() < senses.max())

        shifts = find_shifts(sample, grouped, permute)
        if shifts and shifts[0].flags and not unfiltered:
            # A name that takes over makes every other sense seem lost.
            findings.left_out[reason_of(shifts[0].flags)] += 1
        elif shifts:
            kept = [shift for shift in shifts if unfiltered or not shift.flags]
            test = permutation_test_of_shares(
                sample, senses, permute, seed_of(word.word, grouping.seed)
            )
            grouped = replace(grouped, usages=grouped.usages.unheld())
            findings.candidates.append(_Candidate(word, grouped, kept, test))

    rows_by_word = ((word, vocabulary.runs([forms]).rows()[0]) for word, forms in words.items())
    with progress.bar("Comparing senses", len(words)) as advance:
        for batch in batches(rows_by_word, USAGES_AT_ONCE):
            checkpoint()
            shared = list(in_both_periods({word: words[word] for word, _ in batch}))
            advance(len(batch) - len(shared))
            senses = grouping.of_words({each.word: each.forms for each in shared})
            for word, grouped in zip(shared, senses, strict=True):
                compare(word, grouped)
                advance(1)
    return findings


def _sampled_words(
    snapshot: Snapshot, batch: Forms, sample: Sample, is_chosen: Mask, permute: Permute
) -> Iterator[_SampledWord]:
    """Yield the chosen words of a batch, each with its part of the `sample` and its flags."""
    all_flags = flag_words(sample, snapshot.manifest.language, permute)
    for number, (word, forms) in compress(enumerate(batch.items()), is_chosen):
        flags = all_flags[number]
        if is_function_word(snapshot, word, forms):
            flags = (FUNCTION_WORD, *flags)
        yield _SampledWord(word, forms, sample.of_word(number), flags)


def _significant(findings: _Findings, seed: int) -> list[tuple[_Candidate, float, float]]:
    """Return the candidates that pass their test, each with its p and q.

    Every other word of several senses counts towards q, with a p of 1. A word of one sense does not
    count, since no dealing of its usages could have been reported.
    """
    tests = [candidate.test for candidate in findings.candidates]

    def run_round(numbers: Rows, permutations: int) -> list[int]:
        running = [tests[number] for number in numbers if number < len(tests)]
        others = [permutations] * (len(numbers) - len(running))
        return count_exceedances(running, permutations, seed) + others

    p_values, q_values = sequential_p_and_q(findings.polysemous, run_round)
    tested = zip(findings.candidates, p_values.tolist(), q_values.tolist(), strict=False)
    return [(candidate, p, q) for candidate, p, q in tested if q < SIGNIFICANCE_LEVEL]


class _ChangeDescriber:
    """Puts a word's shifts, its senses and their dates together."""

    def __init__(
        self, candidate: _Candidate, p: float, q: float, dating: Dating, permute: Permute, seed: int
    ) -> None:
        self._p = p
        self._q = q
        self._word = candidate.word
        self._dating = dating
        self._grouped = dating.found
        self._places = dating.found.places_of(candidate.word.sample.rows)
        self._senses = dating.found.indices[self._places]
        self._shares = shares_with_intervals(candidate.word.sample, dating, permute, seed)
        # The test took no account of dates. A change must also show without the unsure lines.
        counts, shares, _, _ = self._shares
        self.shifts = [
            shift
            for shift in candidate.shifts
            if is_gained_or_lost(counts[shift.sense], shares[shift.sense])
            and shares[shift.sense].argmax() == shift.common_in
        ]

    @cached_property
    def quoted(self) -> dict[_Quoted, int]:
        """The rows of the lines that the report quotes."""
        places: dict[_Quoted, Rows] = {}
        typical = {(shift.sense, shift.common_in) for shift in self.shifts}
        for sense, period in typical | {(self._main_sense(each), each) for each in (0, 1)}:
            is_chosen = (self._senses == sense) & (self._word.sample.cells == period)
            places[sense, period] = self._grouped.typical_first(self._places[is_chosen])
        for shift in self.shifts:
            places[shift.sense, None] = self._dating.starts[shift.sense].counted
        rows = self._grouped.usages.rows
        return {key: int(rows[own[0]]) for key, own in places.items() if len(own)}

    def contrasted(self) -> list[Rows]:
        """Return the rows of each sense that has shifted, and then all the others."""
        rows = self._word.sample.rows
        senses = [shift.sense for shift in self.shifts]
        rest = rows[~np.isin(self._senses, senses)]
        return [*(rows[self._senses == sense] for sense in senses), rest]

    def row(self, context: Sequence[tuple[str, ...]], usages: Mapping[int, Usage]) -> ChangedWord:
        """Return the word's row, given the context of `contrasted` and the usages at `quoted`."""
        lines = {key: usages[row] for key, row in self.quoted.items()}
        similar = similar_words(self._grouped, [shift.sense for shift in self.shifts])
        described = map(partial(self._change, lines), self.shifts, context, similar)
        changes = list(zip(self.shifts, described, strict=True))
        lost = tuple(change for shift, change in changes if shift.common_in == 0)
        gained = tuple(change for shift, change in changes if shift.common_in == 1)
        flags = [*self._word.flags, *(flag for shift in self.shifts for flag in shift.flags)]
        n_from, n_to = self._word.sample.counts[0].tolist()
        return ChangedWord(
            word=self._word.word,
            score=self.shifts[0].score,
            p=self._p,
            q=self._q,
            gained=gained,
            lost=lost,
            forms=self._word.forms,
            n_from=n_from,
            n_to=n_to,
            example_from=lines[self._main_sense(0), 0],
            example_to=lines[self._main_sense(1), 1],
            flags=tuple(dict.fromkeys(flags)),
        )

    def _change(
        self,
        lines: Mapping[_Quoted, Usage],
        shift: Shift,
        context_words: tuple[str, ...],
        similar: tuple[str, ...],
    ) -> SenseChange:
        sense = self._grouped.senses[shift.sense]
        counts, shares, low, high = (each[shift.sense].tolist() for each in self._shares)
        first_line = lines.get((shift.sense, None))
        return SenseChange(
            number=sense.number,
            sense=sense.name,
            source=sense.source,
            definition=sense.definition,
            similar_words=similar,
            context_words=context_words,
            n_from=counts[0],
            n_to=counts[1],
            share_from=shares[0],
            share_to=shares[1],
            low=tuple(low),
            high=tuple(high),
            when=self._turning_date(shift) if self._runs_forward() else None,
            first_seen=first_line.date if first_line else None,
            first_line=first_line,
            is_confirmed=bool(first_line and first_line.sense),
            last_seen=self._dating.first_date(self._dating.starts[shift.sense].counted[::-1]),
            example=lines[shift.sense, shift.common_in],
        )

    def _runs_forward(self) -> bool:
        """Say whether the second period is the later, so that a change between them has a date."""
        ranks = self._dating.ranks[self._places]
        first, second = (ranks[(self._word.sample.cells == each) & (ranks >= 0)] for each in (0, 1))
        return bool(len(first) and len(second) and np.median(first) < second.min())

    def _turning_date(self, shift: Shift) -> str | None:
        """Return the date that best parts the time when a sense is rare from when it is common."""
        # Backwards in time, a lost sense is a gained one.
        in_order = self._dating.in_order[:: 1 if shift.common_in else -1]
        is_counted = self._grouped.usages.is_core & (self._dating.indices != UNSURE)
        in_order = in_order[is_counted[in_order]]
        is_member = self._dating.indices[in_order] == shift.sense
        starts = np.flatnonzero(is_member & self._grouped.is_confident[in_order])
        starts = starts[starts > 0]
        members_before = np.cumsum(is_member)[starts - 1]
        usages_after = len(in_order) - starts
        share_before = members_before / starts
        share_after = (is_member.sum() - members_before) / usages_after
        misfits = starts * _entropy(share_before) + usages_after * _entropy(share_after)
        best_first = np.argsort(misfits, kind="stable")
        rising = best_first[(share_after > share_before)[best_first]]
        return self._dating.first_date(in_order[starts[rising]])

    def _main_sense(self, period: int) -> int:
        """Return the clearest shift to a period, or else its commonest sense that has stayed."""
        for shift in self.shifts:
            if shift.common_in == period:
                return shift.sense
        counts = np.bincount(self._senses[self._word.sample.cells == period])
        others = [shift.sense for shift in self.shifts]
        present = np.flatnonzero(counts).tolist()
        return int(max(present, key=lambda sense: (sense not in others, counts[sense])))


def _rows(
    snapshot: Snapshot, describers: Sequence[_ChangeDescriber], seed: int
) -> Iterator[ChangedWord]:
    """Describe several words. Their lines are read together, which unpacks each text once."""
    quoted = [row for each in describers for row in each.quoted.values()]
    usages = dict(zip(quoted, snapshot.usages(np.array(quoted, np.int64)), strict=True))
    contrasted = [each.contrasted() for each in describers]
    contexts = context_of_senses(snapshot, contrasted, seed, _USAGES_FOR_CONTEXT)
    for describer, context in zip(describers, contexts, strict=True):
        checkpoint()
        yield describer.row(context, usages)


def _entropy(shares: Doubles) -> Doubles:
    """Return the negative log-likelihood of one usage, under each share of a sense."""
    from scipy.special import entr

    return np.asarray(entr(shares) + entr(1 - shares))
