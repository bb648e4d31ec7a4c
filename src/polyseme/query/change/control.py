"""Comparing like with like: only usages that have the same value of a column, such as `genre`.

The usages of one word with one value are a stratum. Where stratum s has n usages in one period and
m in another, its weight in their comparison is that of Mantel and Haenszel,

    w_s = n m / (n + m)

So a value weighs the same on both sides, however its share of the text has shifted. The score is
the weighted mean of the strata's own, except for the `POOLED_MEASURES`.

Those two, the distance between means and the energy distance, measure a difference, and a stratum's
own is mostly chance where it has few usages. So the differences are averaged first, which lets
chance cancel. With weights w_s that sum to 1, a usage of stratum s weighs w_s / n_s in the first
period and w_s / m_s in the second. Both periods then have the same mix of values. With u for those
weights, negated in the second period, and D for the distances between all usages,

    energy = -u'Du - the sum of w_s^2 (W(A_s) / n_s + W(B_s) / m_s)

The last term removes the pairs of a usage with itself, as the plain energy distance does.
"""

import logging
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from polyseme.errors import option
from polyseme.query.change.measures import FEWEST_USAGES, Comparison, compare_groups
from polyseme.query.change.samples import NO_VALUE, Sample
from polyseme.query.distances import distance_tiles, paired_distances
from polyseme.query.subsets import Subset, find_field
from polyseme.runtime.supervision import checkpoint
from polyseme.store.lookup import Runs
from polyseme.store.snapshot import Snapshot
from polyseme.text.formatting import counted
from polyseme.types import Doubles, Mask, Measure, Metric, Rows, Vectors

log = logging.getLogger(__name__)

POOLED_MEASURES: tuple[Measure, ...] = ("means", "energy")
_VALUES_AT_ONCE = 1 << 20


class Control(NamedTuple):
    """The column within whose values periods are compared.

    Attributes:
        name: The column, as the user called it.
        field: Where the store has it.
        in_every_period: Whether a value must occur in all periods that have usages to compare.
            Otherwise two periods are enough.
    """

    name: str
    field: str
    in_every_period: bool = False

    @classmethod
    def named(
        cls, snapshot: Snapshot, column: str | None, in_every_period: bool = False
    ) -> "Control | None":
        """Return the control for a column as a user calls it, or None without one."""
        if column is None:
            return None
        return cls(column, find_field(snapshot, column), in_every_period)

    def comparable(self, sample: Sample) -> Sample:
        """Keep the usages whose value has enough of them, in their period and in others."""
        periods = sample.counts.shape[1]
        strata, word_of_stratum = _strata(sample)
        keys = strata * periods + sample.cells % periods
        parts, part_of_usage, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        is_enough = (sizes >= FEWEST_USAGES)[part_of_usage] & (sample.values != NO_VALUE)

        strata_of_parts = parts[np.unique(part_of_usage[is_enough])] // periods
        periods_of_stratum = np.bincount(strata_of_parts, minlength=len(word_of_stratum))
        is_kept = is_enough & (periods_of_stratum[strata] >= 2)
        if self.in_every_period:
            periods_of_word = np.count_nonzero(sample.per_cell(is_kept), axis=1)
            is_kept &= (periods_of_stratum == periods_of_word[word_of_stratum])[strata]
        return sample.without_uncompared(is_kept)

    @property
    def rule(self) -> str:
        """A sentence on what can be compared, for a message."""
        periods = "every period" if self.in_every_period else "each of two periods"
        return (
            f"{option('control', self.name)} compares only the values that have "
            f"{counted(FEWEST_USAGES)} of a word in {periods}."
        )

    def warn_if_most_is_lost(self, compared: int, uncompared: int) -> None:
        """Warn if the control leaves out more usages than it keeps."""
        if uncompared > compared:
            log.warning(
                "%s That leaves %s of %s. Control for a column of fewer values, or choose periods "
                "that share more of them.",
                self.rule,
                f"{compared:,}" if compared else "none",
                counted(compared + uncompared),
            )


def draw_sample(
    snapshot: Snapshot,
    runs: Runs,
    periods: Sequence[Subset],
    control: Control | None,
    separate: bool = False,
) -> Sample:
    """Gather usages as `Sample.draw` does, but only those that `control` can compare."""
    if control is None:
        return Sample.draw(snapshot, runs, periods, separate)
    return control.comparable(Sample.draw(snapshot, runs, periods, separate, control.field))


def compare_periods(
    sample: Sample, vectors: Vectors, metric: Metric, measure: Measure, seed: int
) -> Comparison:
    """Score every two periods of each word: stratum by stratum, if the sample has a control."""
    if sample.values is None:
        return compare_groups(vectors, sample.counts, metric, measure, seed)

    words, periods = sample.counts.shape
    strata, word_of_stratum = _strata(sample)
    cells = strata * periods + sample.cells % periods
    counts = np.bincount(cells, minlength=len(word_of_stratum) * periods).reshape(-1, periods)

    scores = WeightedMean((words, periods, periods))
    apd = WeightedMean((words, periods, periods))
    within = WeightedMean((words, periods))
    within_strata = np.empty(counts.shape)
    for chosen, its_vectors in _strata_in_blocks(vectors, cells, counts):
        sizes = counts[chosen]
        comparison = compare_groups(its_vectors, sizes, metric, measure, seed)
        weights = stratum_weights(sizes[:, :, None], sizes[:, None, :]) * (1 - np.eye(periods))
        scores.add(comparison.scores, weights, at=word_of_stratum[chosen])
        apd.add(comparison.apd, weights, at=word_of_stratum[chosen])
        within.add(comparison.within, weights.sum(axis=2), at=word_of_stratum[chosen])
        within_strata[chosen] = comparison.within

    table = scores.result()
    if measure in POOLED_MEASURES:
        for word, first, second in np.argwhere(np.triu(~np.isnan(table))):
            checkpoint()
            places = np.r_[sample.span(word, first), sample.span(word, second)]
            its_strata, numbers = np.unique(strata[places], return_inverse=True)
            pair = np.ix_(its_strata, [first, second])
            whole = Arrangements(
                strata=numbers,
                first_count=sample.counts[word, first],
                is_kept=np.ones((1, len(places)), np.bool_),
                counts=counts[pair][None],
                within=within_strata[pair][None],
            )
            (score,) = pooled_scores(vectors[places], whole, metric, measure)
            table[word, first, second] = score
            table[word, second, first] = score
    return Comparison(table, apd.result(), within.result())


def standardising_weights(sample: Sample) -> Doubles:
    """Weigh each usage so that all periods have the same mix of values. Without a control it is 1.

    The sample has one word, and each of its values is in every period that has usages. A stratum
    weighs 1 / (1/n_1 + 1/n_2 + ...), which for two periods is w_s.
    """
    if sample.values is None:
        return np.ones(len(sample.rows))
    periods = sample.counts.shape[1]
    strata, word_of_stratum = _strata(sample)
    _, part_of_usage, sizes = np.unique(
        strata * periods + sample.cells, return_inverse=True, return_counts=True
    )
    part_sizes = sizes[part_of_usage]
    # Each of a part's n usages adds 1/n^2, and so the part adds 1/n.
    weights = 1 / np.bincount(strata, 1 / part_sizes**2, minlength=len(word_of_stratum))
    return np.asarray(weights[strata] / part_sizes)


class Arrangements(NamedTuple):
    """One word's usages in two periods, and one or more ways of leaving some of them out.

    Attributes:
        strata: Each usage's stratum, numbered from 0.
        first_count: How many of the usages are of the first period. They come first.
        is_kept: Which usages take part, in the shape (arrangements, usages).
        counts: Their number, in the shape (arrangements, strata, 2 periods).
        within: W, the mean distance between two of them, in the same shape.
    """

    strata: Rows
    first_count: int
    is_kept: Mask
    counts: Rows | Doubles
    within: Doubles


def pooled_scores(
    vectors: Vectors, arrangements: Arrangements, metric: Metric, measure: Measure
) -> Doubles:
    """Return the score of each arrangement, or NaN if none of its strata has enough usages."""
    strata, first_count, is_kept, counts, within = arrangements
    has_enough = counts.min(axis=2) >= FEWEST_USAGES
    weights = stratum_weights(counts[:, :, 0], counts[:, :, 1]) * has_enough
    totals = weights.sum(axis=1)
    weights /= np.where(totals, totals, 1)[:, None]
    per_usage = (weights[:, :, None] / counts.clip(1)).astype(np.float32)

    first, second = np.split(strata, [first_count])
    signed = np.hstack([per_usage[:, first, 0], -per_usage[:, second, 1]])
    signed *= is_kept
    if measure == "means":
        first_mean = signed[:, :first_count] @ vectors[:first_count]
        second_mean = -signed[:, first_count:] @ vectors[first_count:]
        scores = paired_distances(first_mean, second_mean, metric).clip(0)
    else:
        with_themselves = (weights[:, :, None] * per_usage * np.nan_to_num(within)).sum(axis=(1, 2))
        scores = _energy_of_all_pairs(vectors, signed, metric) - with_themselves
    return np.where(totals, scores, np.nan)


class WeightedMean:
    """An array of means, to which figures are added bit by bit. A NaN figure counts for nothing."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._sums = np.zeros(shape)
        self._weights = np.zeros(shape)

    def add(self, figures: Doubles, weights: Doubles, at: Rows) -> None:
        """Add `figures` to the means `at` those places of the first axis."""
        is_defined = ~np.isnan(figures)
        np.add.at(self._sums, at, np.where(is_defined, figures * weights, 0))
        np.add.at(self._weights, at, np.where(is_defined, weights, 0))

    def result(self) -> Doubles:
        """Return the means, with NaN where nothing has weighed."""
        return self._sums / np.where(self._weights, self._weights, np.nan)


def stratum_weights(first: Rows | Doubles, second: Rows | Doubles) -> Doubles:
    """Return n m / (n + m) for strata with n usages on the `first` side and m on the `second`."""
    return np.asarray(first * second / np.maximum(first + second, 1))


def places_by_value(values: Rows) -> list[Rows]:
    """Return the places of each distinct value, ascending."""
    order = np.argsort(values, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(values[order])) + 1)


def centred_by_value(vectors: Vectors, values: Rows) -> Vectors:
    """Return each vector less the mean of those with its value, which removes what they share."""
    centred = np.empty_like(vectors)
    for places in places_by_value(values):
        stratum = vectors[places]
        centred[places] = stratum - stratum.mean(axis=0, dtype=np.float64)
    return centred


def _strata(sample: Sample) -> tuple[Rows, Rows]:
    """Return each usage's stratum, numbered in order of word, and the word of each stratum."""
    assert sample.values is not None
    words = sample.cells // sample.counts.shape[1]
    base = sample.values.max(initial=NO_VALUE) + 2  # the count of values, from NO_VALUE up
    keys, strata = np.unique(words * base + sample.values - NO_VALUE, return_inverse=True)
    return strata, keys // base


def _energy_of_all_pairs(vectors: Vectors, signed: Vectors, metric: Metric) -> Doubles:
    """Return -u'Du for each row u of `signed`, which sums to zero."""
    near_origin = vectors - vectors[:1]  # where float32 is most exact
    if metric == "cosine":
        # For unit vectors D = 1 - XX', and the ones cancel.
        return np.asarray(((signed @ near_origin) ** 2).sum(axis=1, dtype=np.float64))
    energy = np.zeros(len(signed))
    for rows, columns, tile in distance_tiles(near_origin):
        copies = 1 if rows == columns else 2  # the mirrored tile is never computed
        products = (signed[:, rows] @ tile) * signed[:, columns]
        energy -= copies * products.sum(axis=1, dtype=np.float64)
    return energy


def _strata_in_blocks(
    vectors: Vectors, cells: Rows, counts: Rows
) -> Iterator[tuple[slice, Vectors]]:
    """Yield a few strata at a time, with their vectors in order of stratum and period."""
    strata, periods = counts.shape
    order = np.argsort(cells, kind="stable")
    starts = np.concatenate([[0], counts.sum(axis=1).cumsum()])
    at_once = _VALUES_AT_ONCE // (periods * max(periods, vectors.shape[1])) + 1
    for first in range(0, strata, at_once):
        checkpoint()
        end = min(first + at_once, strata)
        yield slice(first, end), vectors[order[starts[first] : starts[end]]]
