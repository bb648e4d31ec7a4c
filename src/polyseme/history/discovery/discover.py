"""From a survey to its report: which changes pass the test, and the lines that show them."""

from collections.abc import Sequence

import numpy as np

from polyseme.history.context_words import context_of_senses
from polyseme.history.discovery.filters import ARTEFACT, FUNCTION_WORD, NAME
from polyseme.history.discovery.one_sided import new_and_vanished
from polyseme.history.discovery.shifts import Shift, seed_of
from polyseme.history.discovery.survey import Findings, Survey, Suspect
from polyseme.history.first_lines import first_lines, in_date_order
from polyseme.query.change.significance import sequential_p_and_q
from polyseme.query.senses.grouping import WordSenses
from polyseme.query.senses.nearest_definitions import ClusterNamer
from polyseme.results.discovery import ChangedWord, Discovery, SenseChange
from polyseme.runtime.progress import Progress
from polyseme.runtime.supervision import checkpoint
from polyseme.types import SIGNIFICANCE_LEVEL, Doubles, Rows, Usage

_USAGES_FOR_CONTEXT = 60  # of each sense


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
            rows.append(
                _Story(survey, suspect, namer.name(grouped) if namer else grouped).row(p, q)
            )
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
    """Test the suspects. Every other word counts towards q, after them and with a p of 1."""
    suspects = findings.suspects

    def count_exceedances(numbers: Rows, permutations: int) -> list[int]:
        exceedances = [permutations] * len(numbers)
        for place, number in enumerate(numbers[numbers < len(suspects)]):
            word, _, test = suspects[number]
            exceedances[place] = test.count_exceedances(permutations, seed_of(word.word, seed))
        return exceedances

    return sequential_p_and_q(findings.tested, count_exceedances)


class _Story:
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
            first_seen=self._first_date(shift.sense, self._by_date),
            last_seen=self._first_date(shift.sense, self._by_date[::-1]),
            example=self._typical(shift.sense, shift.common_in),
        )

    def _first_date(self, sense: int, in_order: Rows) -> str | None:
        confident = first_lines(self._grouped, sense, in_order).confident
        return self._line(confident[0]).date if len(confident) else None

    def _main_sense(self, period: int) -> int:
        """Return a period's commonest sense, apart from any that has shifted the other way."""
        counts = np.bincount(self._senses[self._word.sample.cells == period])
        others = [shift.sense for shift in self._shifts if shift.common_in != period]
        present = np.flatnonzero(counts).tolist()
        return int(max(present, key=lambda sense: (sense not in others, counts[sense])))

    def _typical(self, sense: int, period: int) -> Usage:
        is_chosen = (self._senses == sense) & (self._word.sample.cells == period)
        return self._line(self._grouped.typical_first(self._places[is_chosen])[0])

    def _line(self, place: int) -> Usage:
        (usage,) = self._snapshot.usages(self._grouped.usages.rows[[place]])
        return usage
