"""Comparing like with like: only usages that have the same value of a column, such as `genre`.

The usages of one word with one value are a stratum. Where stratum s has n usages in one period and
m in another, its weight in their comparison is that of Mantel and Haenszel,

    w_s = n m / (n + m)
    score = the sum of w_s score_s, divided by the sum of w_s

So a value weighs the same on both sides, however its share of the text has shifted.
"""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polyseme.errors.wording import option
from polyseme.query.change.measures import FEWEST_USAGES, Comparison, compare_groups
from polyseme.query.change.samples import NO_VALUE, Sample
from polyseme.query.change.strata import WeightedMean, stratum_weights
from polyseme.query.subsets import Subset
from polyseme.runtime.supervision import checkpoint
from polyseme.store.snapshot import Snapshot
from polyseme.store.vocabulary import Runs
from polyseme.text.formatting import counted
from polyseme.types import Doubles, Mask, Measure, Metric, Rows, Vectors

log = logging.getLogger(__name__)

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
    scores = WeightedMean((words, periods, periods))
    within = WeightedMean((words, periods))
    strata, word_of_stratum = _strata(sample)
    by_stratum = np.argsort(strata, kind="stable")  # and within each, by period as before
    in_order = strata[by_stratum]
    at_once = _VALUES_AT_ONCE // (periods * max(periods, vectors.shape[1])) + 1
    for first in range(0, len(word_of_stratum), at_once):
        checkpoint()
        owners = word_of_stratum[first : first + at_once]
        start, stop = np.searchsorted(in_order, [first, first + at_once])
        places = by_stratum[start:stop]
        cells = (strata[places] - first) * periods + sample.cells[places] % periods
        counts = np.bincount(cells, minlength=len(owners) * periods).reshape(-1, periods)

        comparison = compare_groups(vectors[places], counts, metric, measure, seed)
        weights = stratum_weights(counts[:, :, None], counts[:, None, :]) * (1 - np.eye(periods))
        scores.add(comparison.scores, weights, at=owners)
        within.add(comparison.within, weights.sum(axis=2), at=owners)
    return Comparison(scores.result(), within.result())


def standardised_shares(sample: Sample, chosen: Mask) -> Doubles:
    """Return the share of each period that is `chosen`, were the mix of values the same in all.

    The sample has one word, and each of its values is in every period that has usages. A stratum
    weighs 1 / (1/n_1 + 1/n_2 + ...), which for two periods is w_s. An empty period gets NaN.
    """
    periods = sample.counts.shape[1]
    strata, word_of_stratum = _strata(sample)
    _, part_of_usage, sizes = np.unique(
        strata * periods + sample.cells, return_inverse=True, return_counts=True
    )
    part_sizes = sizes[part_of_usage]
    # Each of a part's n usages adds 1/n^2, and so the part adds 1/n.
    weights = 1 / np.bincount(strata, 1 / part_sizes**2, minlength=len(word_of_stratum))
    shares = WeightedMean((periods,))
    shares.add(chosen.astype(np.float64), weights[strata] / part_sizes, at=sample.cells)
    return shares.result()


def _strata(sample: Sample) -> tuple[Rows, Rows]:
    """Return each usage's stratum, numbered in order of word, and the word of each stratum."""
    assert sample.values is not None
    words = sample.cells // sample.counts.shape[1]
    base = sample.values.max(initial=NO_VALUE) + 2  # the count of values, from NO_VALUE up
    keys, strata = np.unique(words * base + sample.values - NO_VALUE, return_inverse=True)
    return strata, keys // base
