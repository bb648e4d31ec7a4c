"""A word's change over many periods."""

from dataclasses import replace

import numpy as np

from polyseme.history.usages import History
from polyseme.query.change.control import compare_periods
from polyseme.query.change.jackknife import jackknife_interval
from polyseme.query.change.measures import FEWEST_USAGES
from polyseme.query.change.sequential import count_exceedances, sequential_p_and_q
from polyseme.query.change.significance import PermutationTest
from polyseme.results.history import Bin, ChangePoint, Timeline
from polyseme.types import Doubles, Mask, Measure, Permute


def trace(history: History, measure: Measure, min_count: int, permute: Permute) -> Timeline:
    """Score a word's periods against each other, and find the likeliest point of change.

    Args:
        history: The word's usages.
        measure: How two periods are scored.
        min_count: The usages that a period needs to be scored.
        permute: The independent units of the intervals and of the test: documents, or usages.
    """
    scores, within = _compare_periods(history, measure)
    usable = _usable_periods(history, min_count, scores)
    starts_unit = _starts_unit(history, permute)

    rows = _unscored_bins(history)
    for place, period in enumerate(usable):
        first = usable[0]
        score = _defined(scores[first, period])
        row = replace(rows[period], score=score, within=float(within[period]))
        if score is not None:
            row = replace(row, status="ok")
        if period != first:
            previous = usable[place - 1]
            low, high = _interval(history, first, period, starts_unit, measure)
            row = replace(row, low=low, high=high, step=_defined(scores[previous, period]))
        rows[period] = row

    return Timeline(
        word=history.word,
        forms=history.forms,
        view=history.space.spec.name,
        metric=history.metric,
        measure=measure,
        status="ok" if usable else "not enough data",
        rows=tuple(rows),
        distances=_distances(scores, usable),
        change_point=_change_point(history, usable, starts_unit) if usable else None,
        **history.scope,
    )


def _usable_periods(history: History, min_count: int, scores: Doubles) -> list[int]:
    """Return the numbers of the periods that have enough usages, and a score with another such."""
    has_enough = history.counts >= max(min_count, FEWEST_USAGES)
    is_other = ~np.eye(len(scores), dtype=np.bool_)
    has_a_partner = (~np.isnan(scores) & is_other & has_enough).any(axis=1)
    return [int(period) for period in np.flatnonzero(has_enough & has_a_partner)]


def _defined(score: float) -> float | None:
    """Return None for the score of two periods that share no value of the control."""
    return None if np.isnan(score) else float(score)


def _starts_unit(history: History, permute: Permute) -> Mask:
    """Mark the first usage of each independent unit."""
    if permute == "usages":
        return np.ones(len(history.vectors), np.bool_)
    return history.sample.starts_document


def _compare_periods(history: History, measure: Measure) -> tuple[Doubles, Doubles]:
    """Return the scores, of shape (periods, periods), and each period's mean distance within."""
    comparison = compare_periods(
        history.sample, history.vectors, history.metric, measure, history.seed
    )
    scores = comparison.scores[0]
    within = comparison.within[0]
    # A period is at no distance from itself, except by APD, which is then its spread.
    np.fill_diagonal(scores, within if measure == "apd" else 0)
    return scores, within


def _unscored_bins(history: History) -> list[Bin]:
    usages = history.counts.tolist()
    documents = history.sample.document_counts[0].tolist()
    return [
        Bin(period=period.name, n=n, documents=its_documents, status="not enough data")
        for period, n, its_documents in zip(history.periods, usages, documents, strict=True)
    ]


def _interval(
    history: History, first: int, second: int, starts_unit: Mask, measure: Measure
) -> tuple[float, float] | tuple[None, None]:
    """Return the 95% interval of the score between two periods, given by their numbers."""
    places = np.r_[history.sample.span(0, first), history.sample.span(0, second)]
    return jackknife_interval(
        history.vectors[places],
        history.counts[first],
        starts_unit[places],
        history.metric,
        measure,
        history.sample.values_at(places),
    )


def _distances(scores: Doubles, usable: list[int]) -> tuple[tuple[float | None, ...], ...]:
    """Return the scores as a table, with None wherever a period has too few usages."""
    table: list[list[float | None]] = [[None] * len(scores) for _ in scores]
    for first in usable:
        for second in usable:
            table[first][second] = _defined(scores[first, second])
    return tuple(tuple(line) for line in table)


def _change_point(history: History, usable: list[int], starts_unit: Mask) -> ChangePoint:
    """Find the boundary that best separates the earlier usages from the later, and test it.

    The permutation test compares that boundary with the best one of each permutation, so its
    p-value allows for having picked the best.
    """
    kept = np.isin(history.sample.cells, usable)
    test = PermutationTest.of(
        history.vectors[kept],
        history.counts[usable],
        starts_unit[kept],
        [history.seed],
        history.sample.values_at(kept),
    )
    cut = int(test.separations().argmax())
    p, _ = sequential_p_and_q(1, lambda _, draws: count_exceedances([test], draws, history.seed))
    return ChangePoint(
        before=history.periods[usable[cut]].name,
        after=history.periods[usable[cut + 1]].name,
        p=float(p[0]),
        least_p=test.least_p(cut),
    )
