"""A word's usages period by period, and its change over them."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from polyseme.query.change.control import Control, compare_periods, draw_sample
from polyseme.query.change.evidence import Evidence
from polyseme.query.change.measures import FEWEST_USAGES
from polyseme.query.change.samples import Sample
from polyseme.query.change.significance import p_alone
from polyseme.query.distances import normalise_if_cosine
from polyseme.query.periods import Bins
from polyseme.query.subsets import Subset, described, read_columns, select
from polyseme.query.units import NO_DOCUMENT
from polyseme.results.history import Bin, ChangePoint, Timeline
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.store.tables import places_in
from polyseme.types import Doubles, Mask, Measure, Metric, Permute, Rows, Vectors


@dataclass(frozen=True)
class History:
    """One word's usages and vectors, period by period.

    Attributes:
        space: The view that the vectors come from.
        word: The word, as the store spells it.
        forms: The forms that count as the word.
        periods: The periods, in order.
        sample: The usages that are in a period, by period and document. With only one word, its
            cells are the numbers of the periods.
        metric: The distance between two vectors.
        seed: The seed of every random draw.
        within: The subset that the periods were narrowed to, if any.
        control: The name of the column within whose values they are compared, if any.
    """

    space: VectorSpace
    word: str
    forms: tuple[str, ...]
    periods: list[Subset]
    sample: Sample
    metric: Metric
    seed: int
    within: Subset | None
    control: str | None

    @cached_property
    def vectors(self) -> Vectors:
        """The sample's vectors, of shape (usages, axes). Under cosine they have unit length."""
        return normalise_if_cosine(self.space.vectors(self.sample.rows), self.metric)

    @property
    def counts(self) -> Rows:
        """The number of usages in each period."""
        return np.asarray(self.sample.counts[0])

    @property
    def scope(self) -> dict[str, Any]:
        """The fields of a result that say what was compared, and what was left out."""
        years = described(self.space.snapshot).year_span
        return {
            "last_year": years[1] if years else None,
            "subset": self.within.name if self.within else None,
            "control": self.control,
            "undated": int(self.sample.undated[0]),
            "roughly_dated": int(self.sample.roughly_dated[0]),
            "uncompared": int(self.sample.uncompared.sum()),
        }

    @classmethod
    def read(
        cls,
        space: VectorSpace,
        word: str,
        forms: tuple[str, ...],
        bins: Bins,
        column: str | None,
        metric: Metric,
        seed: int,
        for_shares: bool = True,
    ) -> "History":
        """Read the usages of a word's `forms`.

        A control for `column` keeps the values that every period has if the history is
        `for_shares`, since shares are all read against each other. A score needs only two periods.
        """
        snapshot = space.snapshot
        control = Control.named(snapshot, column, in_every_period=for_shares)
        runs = snapshot.vocabulary.runs([forms])
        rows, _ = runs.rows()

        periods = bins.periods(snapshot, partial(_count_dates, snapshot, rows, bins.within))
        sample = draw_sample(snapshot, runs, periods, control, separate=True)
        if control:
            control.warn_if_most_is_lost(len(sample.rows), int(sample.uncompared.sum()))
        return cls(
            space=space,
            word=word,
            forms=forms,
            periods=periods,
            sample=sample,
            metric=metric,
            seed=seed,
            within=bins.within,
            control=control.name if control else None,
        )


def trace(history: History, measure: Measure, min_count: int, permute: Permute) -> Timeline:
    """Score a word's periods against each other, and find the likeliest point of change.

    Args:
        history: The word's usages.
        measure: How two periods are scored.
        min_count: The usages that a period needs to be scored.
        permute: The independent units of the intervals and of the test.
    """
    comparison = compare_periods(
        history.sample, history.vectors, history.metric, measure, history.seed
    )
    scores = comparison.scores[0]
    within = comparison.within[0]
    # A period is at no distance from itself, except by APD, which is then its spread.
    np.fill_diagonal(scores, within if measure == "apd" else 0)
    usable = _usable_periods(history, min_count, scores)
    evidence = Evidence.of(history.sample, history.vectors, permute)

    sizes = zip(history.counts.tolist(), history.sample.document_counts[0].tolist(), strict=True)
    rows = [
        Bin(period=period.name, n=n, documents=documents, status="not enough data")
        for period, (n, documents) in zip(history.periods, sizes, strict=True)
    ]
    for place, period in enumerate(usable):
        first = usable[0]
        score = _defined(scores[first, period])
        row = replace(rows[period], score=score, within=float(within[period]))
        if score is not None:
            row = replace(row, status="ok")
        if period != first:
            row = replace(row, step=_defined(scores[usable[place - 1], period]))
        if period != first and score is not None:
            ends = evidence.interval(0, (first, period), score, history.metric, measure)
            row = replace(row, **ends)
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
        change_point=_change_point(history, usable, permute) if usable else None,
        **history.scope,
    )


def _count_dates(snapshot: Snapshot, rows: Rows, within: Subset | None) -> Counter[str]:
    """Count by date those of `rows` that are in a subset, or else all, if it holds none of them."""
    selected = select(snapshot, rows, within).rows
    return read_columns(snapshot, selected if len(selected) else rows, ["date"])["date"].counts()


def _usable_periods(history: History, min_count: int, scores: Doubles) -> list[int]:
    """Return the numbers of the periods that have enough usages, and a score with another such."""
    has_enough = history.counts >= max(min_count, FEWEST_USAGES)
    is_other = ~np.eye(len(scores), dtype=np.bool_)
    has_a_partner = (~np.isnan(scores) & is_other & has_enough).any(axis=1)
    return [int(period) for period in np.flatnonzero(has_enough & has_a_partner)]


def _defined(score: float) -> float | None:
    """Return None for the score of two periods that share no value of the control."""
    return None if np.isnan(score) else float(score)


def _distances(scores: Doubles, usable: list[int]) -> tuple[tuple[float | None, ...], ...]:
    """Return the scores as a table, with None wherever a period has too few usages."""
    table: list[list[float | None]] = [[None] * len(scores) for _ in scores]
    for first in usable:
        for second in usable:
            table[first][second] = _defined(scores[first, second])
    return tuple(tuple(line) for line in table)


def _change_point(history: History, usable: list[int], permute: Permute) -> ChangePoint:
    """Find the boundary that best separates the earlier usages from the later, and test it.

    The permutation test compares that boundary with the best one of each permutation, so its
    p-value allows for having picked the best.
    """
    sample = history.sample
    units = sample.unit(permute)
    kept = np.isin(sample.cells, usable)
    test = Evidence.of(sample, history.vectors, permute, kept).test(0, [history.seed], usable)
    best = int(test.separations().argmax())
    if sample.authors is not None and units == "authors" and len(usable) > 2:
        kept &= _in_one_period(sample, sample.authors, kept & sample.is_original, history.seed)
        test = Evidence.of(sample, history.vectors, permute, kept).test(0, [history.seed], usable)
    return ChangePoint(
        before=history.periods[usable[best]].name,
        after=history.periods[usable[best + 1]].name,
        p=p_alone(test, history.seed),
        least_p=test.least_p(best),
        units=units,
    )


def _in_one_period(sample: Sample, authors: Rows, among: Mask, seed: int) -> Mask:
    """Mark each author's usages in one period: that of a random one `among` them.

    Otherwise a career would count several times on one side of a cut.
    """
    drawn = np.random.default_rng(seed).permutation(np.flatnonzero(among))
    cells = np.append(sample.cells[drawn], -1)[places_in(authors, authors[drawn])]
    return np.asarray((sample.cells == cells) | (authors == NO_DOCUMENT))
