"""The measures of change between two groups of usages, A and B.

docs/architecture.md has the steps to add one. A measure that does not follow from `GroupSums` goes
into `_FROM_VECTORS` in place of `_FORMULAS`. It has no interval, since the jackknife needs sums.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polyseme.query.backend import normalise_if_cosine
from polyseme.query.change.group_sums import GroupSums
from polyseme.query.change.matching import matching_distances
from polyseme.types import Doubles, Measure, Metric, Rows, Vectors

FEWEST_USAGES = 2  # in a period, for any score
_TINY = 1e-30  # in place of a length of zero


def apd(sums: GroupSums) -> Doubles:
    """Return the average pairwise distance.

    APD(A, B) = the sum of d(a, b) over all a in A and b in B, divided by |A| |B|.
    """
    return sums.distances / sums.pairs


def distance_between_means(sums: GroupSums) -> Doubles:
    """Return d(m, n), where m and n are the mean vectors of A and B.

    That is 1 - m.n / sqrt(m.m n.n) under cosine, and otherwise sqrt(m.m + n.n - 2 m.n).
    """
    products = sums.products / sums.pairs
    squares = products.diagonal(axis1=1, axis2=2)
    first = squares[:, :, None]
    second = squares[:, None, :]
    if sums.metric == "cosine":
        lengths = np.sqrt(first * second).clip(_TINY)
        return np.asarray((1 - products / lengths).clip(0))
    return np.asarray(np.sqrt((first + second - 2 * products).clip(0)))


def energy_distance(sums: GroupSums) -> Doubles:
    """Return the energy distance, 2 APD(A, B) - W(A) - W(B).

    W is the mean distance between two different usages of one group. This is the unbiased
    estimate, so it falls below zero at times where nothing has changed.
    """
    within = sums.within
    return 2 * apd(sums) - (within[:, :, None] + within[:, None, :])


# Each gives an array of shape (words, groups, groups).
_FORMULAS: dict[Measure, Callable[[GroupSums], Doubles]] = {
    "apd": apd,
    "means": distance_between_means,
    "energy": energy_distance,
}
# Each gives the same shape, from the vectors, the counts, the metric and a seed.
_FROM_VECTORS: dict[Measure, Callable[[Vectors, Rows, Metric, int], Doubles]] = {
    "match": matching_distances,
}


def has_interval(measure: Measure) -> bool:
    """Say whether `compare_unions`, and so the jackknife, can compute a measure."""
    return measure in _FORMULAS


class Comparison(NamedTuple):
    """How the groups of each word differ. A value is NaN where a group has too few usages.

    Attributes:
        scores: The measure between every two groups, of shape (words, groups, groups).
        within: The mean distance between two usages of one group, of shape (words, groups).
    """

    scores: Doubles
    within: Doubles


def compare_groups(
    vectors: Vectors, counts: Rows, metric: Metric, measure: Measure, seed: int
) -> Comparison:
    """Score every two groups of each word.

    `vectors` are in order of word and group, and have unit length under cosine. `counts` has the
    usages of each group, in the shape (words, groups). `seed` fixes any samples.
    """
    sums = GroupSums.of(vectors, counts, metric)
    if measure in _FROM_VECTORS:
        scores = _FROM_VECTORS[measure](vectors, counts, metric, seed)
    else:
        scores = _FORMULAS[measure](sums)
    return Comparison(_where_enough(sums, scores), sums.within)


def compare_unions(
    vectors: Vectors, counts: Rows, members: Doubles, metric: Metric, measure: Measure
) -> Comparison:
    """Score two unions of one word's groups, for each of many ways to make up the two.

    `counts` has the usages of each group. `members` has the shape (arrangements, 2, groups), and is
    1 where a union holds a group. In the result, arrangements take the place of words.
    """
    sums = GroupSums.of(vectors, counts[None], metric).of_unions(members)
    return Comparison(_where_enough(sums, _FORMULAS[measure](sums)), sums.within)


def compare_two(
    first: Vectors, second: Vectors, metric: Metric, measure: Measure, seed: int
) -> float:
    """Score two sets of vectors of any length, as a scan would score them."""
    if measure == "apd":
        return average_pairwise_distance(first, second, metric)
    vectors = normalise_if_cosine(np.concatenate([first, second], dtype=np.float32), metric)
    counts = np.array([[len(first), len(second)]])
    return float(compare_groups(vectors, counts, metric, measure, seed).scores[0, 0, 1])


def average_pairwise_distance(first: Vectors, second: Vectors, metric: Metric) -> float:
    """Return `apd` for two sets of vectors of any length, without the distances within each."""
    sums = GroupSums.between(first, second, metric)
    return float(apd(sums)[0, 0, 1])


def _where_enough(sums: GroupSums, scores: Doubles) -> Doubles:
    has_enough = sums.counts >= FEWEST_USAGES
    both_have_enough = has_enough[:, :, None] & has_enough[:, None, :]
    return np.where(both_have_enough, scores, np.nan)
