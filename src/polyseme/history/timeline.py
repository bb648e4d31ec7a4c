"""A word's change over many periods."""

from dataclasses import replace

import numpy as np

from polyseme.history.usages import History
from polyseme.query.change.jackknife import jackknife_interval
from polyseme.query.change.measures import FEWEST_USAGES, compare_groups
from polyseme.query.change.significance import PermutationTest, least_p, sequential_p_and_q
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
    usable = _usable_periods(history, min_count)
    starts_unit = _starts_unit(history, permute)
    scores, within = _compare_periods(history, measure)

    rows = _unscored_bins(history)
    for place, period in enumerate(usable):
        first = usable[0]
        score = float(scores[first, period])
        row = replace(rows[period], status="ok", score=score, within=float(within[period]))
        if period != first:
            previous = usable[place - 1]
            low, high = _interval(history, first, period, starts_unit, measure)
            row = replace(row, low=low, high=high, step=float(scores[previous, period]))
        rows[period] = row

    return Timeline(
        word=history.word,
        forms=history.forms,
        view=history.space.spec.name,
        metric=history.metric,
        measure=measure,
        status="ok" if usable else "not enough data",
        undated=history.undated,
        rows=tuple(rows),
        distances=_distances(scores, usable),
        change_point=_change_point(history, usable, starts_unit) if usable else None,
    )


def _usable_periods(history: History, min_count: int) -> list[int]:
    """Return the numbers of the periods with enough usages, or none unless two have enough."""
    least = max(min_count, FEWEST_USAGES)
    usable = [period for period, count in enumerate(history.counts) if count >= least]
    return usable if len(usable) >= 2 else []


def _starts_unit(history: History, permute: Permute) -> Mask:
    """Mark the first usage of each independent unit."""
    if permute == "usages":
        return np.ones(len(history.vectors), np.bool_)
    return history.sample.starts_document


def _compare_periods(history: History, measure: Measure) -> tuple[Doubles, Doubles]:
    """Return the scores, of shape (periods, periods), and each period's mean distance within."""
    comparison = compare_groups(
        history.vectors, history.sample.counts, history.metric, measure, history.seed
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
        Bin(period=name, n=usages[period], documents=documents[period], status="not enough data")
        for period, name in enumerate(history.periods)
    ]


def _interval(
    history: History, first: int, second: int, starts_unit: Mask, measure: Measure
) -> tuple[float, float] | tuple[None, None]:
    """Return the 95% interval of the score between two periods, given by their numbers."""
    places = np.r_[history.sample.span(0, first), history.sample.span(0, second)]
    return jackknife_interval(
        history.vectors[places], history.counts[first], starts_unit[places], history.metric, measure
    )


def _distances(scores: Doubles, usable: list[int]) -> tuple[tuple[float | None, ...], ...]:
    """Return the scores as a table, with None wherever a period has too few usages."""
    table: list[list[float | None]] = [[None] * len(scores) for _ in scores]
    for first in usable:
        for second in usable:
            table[first][second] = float(scores[first, second])
    return tuple(tuple(line) for line in table)


def _change_point(history: History, usable: list[int], starts_unit: Mask) -> ChangePoint:
    """Find the boundary that best separates the earlier usages from the later, and test it.

    The permutation test compares that boundary with the best one of each permutation, so its
    p-value allows for having picked the best.
    """
    seed = [history.seed]
    kept = np.isin(history.sample.cells, usable)
    test = PermutationTest.of(
        history.vectors[kept], history.counts[usable], starts_unit[kept], seed
    )
    cut = int(test.separations().argmax())
    p, _ = sequential_p_and_q(1, lambda _, draws: [test.count_exceedances(draws, seed)])
    units_before = int(test.cuts[cut])
    units_after = len(test.counts) - units_before
    return ChangePoint(
        before=history.periods[usable[cut]],
        after=history.periods[usable[cut + 1]],
        p=float(p[0]),
        least_p=least_p(units_before, units_after),
    )
