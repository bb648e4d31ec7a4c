"""The scan for a person who knows nothing of the measures: which senses and words came and went."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from polyseme.errors import InputError
from polyseme.query.change.control import Control
from polyseme.query.change.samples import Sample
from polyseme.query.change.significance import (
    PermutationTest,
    count_exceedances,
    false_discovery_rates,
    least_p,
    seed_of,
    sequential_p_and_q,
)
from polyseme.query.frequencies import count_in_periods
from polyseme.query.history.explain import context_of_senses, first_lines, in_date_order
from polyseme.query.history.shifts import (
    ARTEFACT,
    FUNCTION_WORD,
    NAME,
    Flags,
    Shift,
    find_shifts,
    flag_words,
    reason_of,
    starts_unit,
    test_of_shares,
)
from polyseme.query.lines import by_date
from polyseme.query.senses.grouping import Grouping, WordSenses
from polyseme.query.senses.tagging import ClusterNamer
from polyseme.query.subsets import Subset
from polyseme.query.words import Forms, is_function_word, words_to_scan
from polyseme.results.history import ChangedWord, Discovery, OneSidedWord, SenseChange
from polyseme.runtime.progress import Progress
from polyseme.runtime.supervision import checkpoint
from polyseme.store.readings import Frequencies
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import batches, group_ends
from polyseme.types import SIGNIFICANCE_LEVEL, Doubles, Permute, Rows, Usage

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
        words, findings.left_out[FUNCTION_WORD] = words_to_scan(
            self.snapshot, True, self.min_count, self.unfiltered
        )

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


_USAGES_FOR_CONTEXT = 60  # of each sense


class Story:
    """What there is to say of one word's change."""

    def __init__(self, survey: Survey, suspect: Suspect, grouped: WordSenses) -> None:
        self._snapshot = survey.snapshot
        self._seed = survey.grouping.seed
        self._word = suspect.word
        self._shifts = suspect.shifts
        self._grouped = grouped
        self._places = grouped.places_of(suspect.word.sample.rows)
        self._senses = grouped.indices[self._places]
        self._by_date = in_date_order(survey.snapshot, grouped, survey.within)

    def row(self, p: float, q: float) -> ChangedWord:
        """Return the word's row of the report."""
        changes = list(zip(self._shifts, self._describe(self._shifts), strict=True))
        lost = tuple(change for shift, change in changes if shift.common_in == 0)
        gained = tuple(change for shift, change in changes if shift.common_in == 1)
        flags = [*self._word.flags, *(flag for shift in self._shifts for flag in shift.flags)]
        n_from, n_to = self._word.sample.counts[0].tolist()
        return ChangedWord(
            word=self._word.word,
            score=self._shifts[0].score,
            p=p,
            q=q,
            gained=gained,
            lost=lost,
            forms=self._word.forms,
            n_from=n_from,
            n_to=n_to,
            example_from=lost[0].example if lost else self._typical(self._main_sense(0), 0),
            example_to=gained[0].example if gained else self._typical(self._main_sense(1), 1),
            flags=tuple(dict.fromkeys(flags)),
        )

    def _describe(self, shifts: Sequence[Shift]) -> list[SenseChange]:
        rows = self._word.sample.rows
        groups = [rows[self._senses == shift.sense] for shift in shifts]
        rest = rows[~np.isin(self._senses, [shift.sense for shift in shifts])]
        context = context_of_senses(
            self._snapshot, [*groups, rest], self._seed, _USAGES_FOR_CONTEXT
        )
        return list(map(self._change, shifts, context))

    def _change(self, shift: Shift, context_words: tuple[str, ...]) -> SenseChange:
        sense = self._grouped.senses[shift.sense]
        n_from, n_to = shift.counts.tolist()
        share_from, share_to = shift.shares.tolist()
        return SenseChange(
            number=sense.number,
            sense=sense.name,
            source=sense.source,
            definition=sense.definition,
            context_words=context_words,
            n_from=n_from,
            n_to=n_to,
            share_from=share_from,
            share_to=share_to,
            when=self._turning_date(shift),
            first_seen=self._first_date(shift.sense, self._by_date),
            last_seen=self._first_date(shift.sense, self._by_date[::-1]),
            example=self._typical(shift.sense, shift.common_in),
        )

    def _turning_date(self, shift: Shift) -> str | None:
        """Return the date that best parts the time when a sense is rare from when it is common."""
        # Backwards in time, a lost sense is a gained one.
        in_order = self._by_date if shift.common_in else self._by_date[::-1]
        confident = first_lines(self._grouped, shift.sense, in_order).confident
        is_member = self._grouped.indices[in_order] == shift.sense
        starts = np.flatnonzero(np.isin(in_order, confident))
        starts = starts[starts > 0]
        members_before = np.cumsum(is_member)[starts - 1]
        usages_after = len(in_order) - starts
        share_before = members_before / starts
        share_after = (is_member.sum() - members_before) / usages_after
        misfits = starts * _entropy(share_before) + usages_after * _entropy(share_after)
        best_first = np.argsort(misfits, kind="stable")
        rising = best_first[(share_after > share_before)[best_first]]
        return self._date_of_first(in_order[starts[rising]])

    def _first_date(self, sense: int, in_order: Rows) -> str | None:
        return self._date_of_first(first_lines(self._grouped, sense, in_order).confident)

    def _date_of_first(self, places: Rows) -> str | None:
        rows = self._grouped.usages.rows[places[:1]]
        return next(iter(self._snapshot.table(rows, ["date"])["date"].to_pylist()), None)

    def _main_sense(self, period: int) -> int:
        """Return a period's commonest sense, apart from any that has shifted the other way."""
        counts = np.bincount(self._senses[self._word.sample.cells == period])
        others = [shift.sense for shift in self._shifts if shift.common_in != period]
        present = np.flatnonzero(counts).tolist()
        return int(max(present, key=lambda sense: (sense not in others, counts[sense])))

    def _typical(self, sense: int, period: int) -> Usage:
        is_chosen = (self._senses == sense) & (self._word.sample.cells == period)
        places = self._grouped.typical_first(self._places[is_chosen])
        (usage,) = self._snapshot.usages(self._grouped.usages.rows[places[:1]])
        return usage


def _entropy(shares: Doubles) -> Doubles:
    """Return the negative log-likelihood of one usage, under each share of a sense."""
    from scipy.special import entr

    return np.asarray(entr(shares) + entr(1 - shares))


class _Absence(NamedTuple):
    """A word, the number of the period that has it, and the chance of its being only there."""

    word: Word
    period: int
    p: float


def new_and_vanished(
    survey: Survey, findings: Findings
) -> tuple[list[OneSidedWord], list[OneSidedWord]]:
    """Return the new words and the vanished ones, and count those left out in `findings`."""
    absences = _absences(survey, findings.one_sided)
    p_values = np.ones(findings.frequent)  # every other word could have been absent too
    p_values[: len(absences)] = [absence.p for absence in absences]
    q_values = false_discovery_rates(p_values).tolist() if absences else []

    kept = []
    for absence, q in zip(absences, q_values, strict=False):
        if q >= SIGNIFICANCE_LEVEL:
            continue
        if absence.word.flags and not survey.unfiltered:
            findings.left_out[reason_of(absence.word.flags)] += 1
        else:
            kept.append((absence, q))

    by_period: tuple[list[OneSidedWord], ...] = ([], [])
    examples = _examples(survey.snapshot, [absence for absence, _ in kept])
    for (absence, q), example in zip(kept, examples, strict=True):
        by_period[absence.period].append(_row(absence.word, q, example))
    vanished, new = (sorted(rows, key=lambda row: (row.q, -row.n)) for rows in by_period)
    return new, vanished


def _absences(survey: Survey, words: list[Word]) -> list[_Absence]:
    """Keep the words that the other period's text lacks too, since a store may be a sample of it.

    If a period has the share s of the text, then k documents all lie in it with the chance s^k.
    """
    if not words:
        return []
    texts = count_in_periods(survey.snapshot, survey.periods)
    sizes = np.array([text.tokens or sum(text.counts.values()) for text in texts])
    absences = []
    for word in words:
        period = int(word.sample.counts[0].argmax())
        if _lacks(texts[1 - period], word):
            units = int(starts_unit(word.sample, survey.permute).sum())
            one_tail = (sizes[period] / sizes.sum()) ** units
            absences.append(_Absence(word, period, min(1, 2 * one_tail)))
    return absences


def _lacks(text: Frequencies, word: Word) -> bool:
    """Say whether a text was searched for all forms of a word, and has none."""
    was_searched = all(search.finds(form) for search in text.searches for form in word.forms)
    return was_searched and not any(text.counts.get(form) for form in word.forms)


def _examples(snapshot: Snapshot, absences: Sequence[_Absence]) -> list[Usage]:
    """Return the first usage of each new word, and the last of each vanished one."""
    if not absences:
        return []
    groups = [absence.word.sample.rows for absence in absences]
    ranks = np.argsort(by_date(snapshot, np.concatenate(groups)))
    ranks_by_word = np.split(ranks, group_ends(groups)[:-1])
    chosen = [
        rows[its_ranks.argmin() if absence.period else its_ranks.argmax()]
        for absence, rows, its_ranks in zip(absences, groups, ranks_by_word, strict=True)
    ]
    return snapshot.usages(np.array(chosen))


def _row(word: Word, q: float, example: Usage) -> OneSidedWord:
    return OneSidedWord(
        word=word.word,
        n=len(word.sample.rows),
        documents=int(word.sample.document_counts.sum()),
        q=q,
        example=example,
        flags=word.flags,
    )


def discover(survey: Survey, namer: ClusterNamer | None, progress: Progress) -> Discovery:
    """Survey the vocabulary, and report what is unlikely to be chance."""
    findings = survey.run(progress)
    p_values, q_values = _p_and_q(findings, survey.grouping.seed)
    tested = zip(findings.suspects, p_values.tolist(), q_values.tolist(), strict=False)
    passed = [(suspect, p, q) for suspect, p, q in tested if q < SIGNIFICANCE_LEVEL]

    rows = []
    senses = survey.grouping.of_words({each.word.word: each.word.forms for each, _, _ in passed})
    with progress.bar("Choosing lines", len(passed)) as advance:
        for (suspect, p, q), grouped in zip(passed, senses, strict=True):
            checkpoint()
            rows.append(Story(survey, suspect, namer.name(grouped) if namer else grouped).row(p, q))
            advance(1)

    new, vanished = new_and_vanished(survey, findings)
    first, second = survey.periods
    return Discovery(
        rows=tuple(sorted(rows, key=lambda row: (-row.score, row.word))),
        between=(first.name, second.name),
        view=survey.grouping.space.spec.name,
        status="ok" if findings.is_testable else "not enough data",
        tested=findings.tested,
        new_words=tuple(new),
        vanished_words=tuple(vanished),
        left_out={reason: findings.left_out[reason] for reason in (FUNCTION_WORD, NAME, ARTEFACT)},
        subset=survey.within.name if survey.within else None,
        control=survey.control.name if survey.control else None,
        undated=findings.unused["undated"],
        roughly_dated=findings.unused["roughly_dated"],
        uncompared=findings.unused["uncompared"],
    )


def _p_and_q(findings: Findings, seed: int) -> tuple[Doubles, Doubles]:
    """Test the suspects. Every other word of several senses counts towards q, with a p of 1.

    A word of one sense does not count, since no dealing of its usages could have been reported.
    """
    tests = [suspect.test for suspect in findings.suspects]

    def run_round(numbers: Rows, permutations: int) -> list[int]:
        running = [tests[number] for number in numbers if number < len(tests)]
        others = [permutations] * (len(numbers) - len(running))
        return count_exceedances(running, permutations, seed) + others

    return sequential_p_and_q(findings.polysemous, run_round)
