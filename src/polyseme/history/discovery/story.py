"""One word's change in words and lines: which sense, how much, when, and where to read it."""

from collections.abc import Sequence

import numpy as np

from polyseme.history.context_words import context_of_senses
from polyseme.history.discovery.shifts import Shift
from polyseme.history.discovery.survey import Survey, Suspect
from polyseme.history.first_lines import first_lines, in_date_order
from polyseme.query.senses.grouping import WordSenses
from polyseme.results.discovery import ChangedWord, SenseChange
from polyseme.types import Doubles, Rows, Usage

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
