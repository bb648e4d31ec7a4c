"""New and vanished words: those that the text of one period lacks altogether."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polyseme.history.discovery.filters import reason_of
from polyseme.history.discovery.shifts import starts_unit
from polyseme.history.discovery.survey import Findings, Survey, Word
from polyseme.query.change.sequential import false_discovery_rates
from polyseme.query.evidence.frequencies import count_in_periods
from polyseme.query.evidence.ordering import by_date
from polyseme.results.discovery import OneSidedWord
from polyseme.store.frequencies import Frequencies
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import group_ends
from polyseme.types import SIGNIFICANCE_LEVEL, Usage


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
