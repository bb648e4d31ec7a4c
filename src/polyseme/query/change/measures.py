"""The measures of change between two groups of usages, A and B.

All but `match` follow from `GroupSums`, so a scan adds up each word's vectors only once.

docs/reference/architecture.md has the steps to add a measure. One that does not follow from
`GroupSums` goes into `_FROM_VECTORS` in place of `_FORMULAS`. It has no interval, since the
jackknife needs sums.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import NamedTuple

import numpy as np

from polyseme.query.distances import distance_tiles, normalise_if_cosine
from polyseme.runtime.supervision import checkpoint
from polyseme.types import Doubles, Measure, Metric, Rows, Vectors

FEWEST_USAGES = 2  # in a period, for any score
MOST_MATCHED = 200  # usages of each group. Finding the best map takes cubic time.
_TINY = 1e-30  # in place of a length of zero


class Comparison(NamedTuple):
    """How the groups of each word differ. A value is NaN where a group has too few usages.

    Attributes:
        scores: The measure between every two groups, of shape (words, groups, groups).
        apd: The average pairwise distance between them, of the same shape.
        within: The mean distance between two usages of one group, of shape (words, groups).
    """

    scores: Doubles
    apd: Doubles
    within: Doubles


@dataclass(frozen=True)
class GroupSums:
    """The sums for every two groups A and B of each of many words.

    Attributes:
        metric: The distance d between two usages.
        counts: |A|, of shape (words, groups).
        products: The dot product of A's summed vectors with B's, of shape (words, groups, groups).
        distances: The sum of d(a, b) over all a in A and b in B, of the same shape.
    """

    metric: Metric
    counts: Doubles
    products: Doubles
    distances: Doubles

    @classmethod
    def of(cls, vectors: Vectors, counts: Rows, metric: Metric) -> "GroupSums":
        """Add up `vectors`, which are in order of word and group.

        Args:
            vectors: Of shape (usages, axes). Under cosine they must have unit length.
            counts: The usages of each group, of shape (words, groups).
            metric: The distance between two usages.
        """
        sums = _summed_vectors(vectors, counts)
        products = sums @ sums.swapaxes(1, 2)
        if metric == "cosine":
            # For unit vectors, sum(1 - a.b) = |A| |B| - sum(a).sum(b), so no pair is visited.
            distances = (_pair_counts(counts) - products).clip(0)
        else:
            distances = np.empty(products.shape)
            for word, rows in enumerate(_slices(counts.sum(axis=1))):
                distances[word] = _euclidean_sums(vectors[rows], counts[word])
        return cls(metric, counts.astype(np.float64), products, distances)

    @classmethod
    def between(cls, first: Vectors, second: Vectors, metric: Metric) -> "GroupSums":
        """Add up the distances between one word's two groups, whose vectors may have any length.

        The other sums may be NaN. That saves at least half of the Euclidean work.
        """
        counts = np.array([[len(first), len(second)]])
        if metric == "cosine":
            both = np.ascontiguousarray(np.concatenate([first, second]), np.float32)
            return cls.of(normalise_if_cosine(both, metric), counts, metric)
        origin = first[:1]  # as in `_euclidean_sums`
        tiles = distance_tiles(first - origin, second - origin)
        total = sum(float(tile.sum()) for _, _, tile in tiles)
        distances = np.array([[[np.nan, total], [total, np.nan]]])
        products = np.full_like(distances, np.nan)
        return cls(metric, counts.astype(np.float64), products, distances)

    def of_unions(self, members: Doubles) -> "GroupSums":
        """Return the sums for unions of a single word's groups, without reading a vector again.

        `members` has the shape (arrangements, unions, groups), and is 1 where a union holds a
        group. In the result, arrangements take the place of words, and unions that of groups.
        """
        transposed = members.swapaxes(1, 2)
        return GroupSums(
            self.metric,
            counts=members @ self.counts[0],
            products=members @ self.products[0] @ transposed,
            distances=members @ self.distances[0] @ transposed,
        )

    @property
    def pairs(self) -> Doubles:
        """|A| |B|, of shape (words, groups, groups), and NaN where a group is empty."""
        pairs = _pair_counts(self.counts)
        return np.where(pairs, pairs, np.nan)

    @property
    def within(self) -> Doubles:
        """The mean distance between two different usages of a group, of shape (words, groups)."""
        pairs = self.counts * (self.counts - 1)
        distances: Doubles = self.distances.diagonal(axis1=1, axis2=2)
        return distances / np.where(pairs, pairs, np.nan)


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
    return _comparison(sums, scores)


def compare_unions(
    vectors: Vectors, counts: Rows, members: Doubles, metric: Metric, measure: Measure
) -> Comparison:
    """Score two unions of one word's groups, for each of many ways to make up the two.

    `counts` has the usages of each group. `members` has the shape (arrangements, 2, groups), and is
    1 where a union holds a group. In the result, arrangements take the place of words.
    """
    sums = GroupSums.of(vectors, counts[None], metric).of_unions(members)
    return _comparison(sums, _FORMULAS[measure](sums))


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
    return float(_apd(sums)[0, 0, 1])


def has_interval(measure: Measure) -> bool:
    """Say whether `compare_unions`, and so the jackknife, can compute a measure."""
    return measure in _FORMULAS


def _apd(sums: GroupSums) -> Doubles:
    """Return the average pairwise distance.

    APD(A, B) = the sum of d(a, b) over all a in A and b in B, divided by |A| |B|.
    """
    return sums.distances / sums.pairs


def _distance_between_means(sums: GroupSums) -> Doubles:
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


def _energy_distance(sums: GroupSums) -> Doubles:
    """Return the energy distance, 2 APD(A, B) - W(A) - W(B).

    W is the mean distance between two different usages of one group. This is the unbiased
    estimate, so it falls below zero at times where nothing has changed.
    """
    within = sums.within
    return 2 * _apd(sums) - (within[:, :, None] + within[:, None, :])


def _matching_distances(vectors: Vectors, counts: Rows, metric: Metric, seed: int) -> Doubles:
    """Return the distance between every two groups of each word, as (words, groups, groups).

    match(A, B) = the least mean of d(a, m(a)) over all one-to-one maps m from A onto B

    That is the optimal transport cost between equal samples. A sense that both groups use equally
    often is matched with itself, so a word of many senses does not score high for that alone.
    The distance to an empty group is NaN.
    """
    words, groups = counts.shape
    slices = _slices(counts.ravel())
    distances = np.zeros((words, groups, groups))
    for word in range(words):
        its_slices = slices[word * groups : (word + 1) * groups]
        samples = [_shuffled_sample(vectors[rows], seed) for rows in its_slices]
        for first, second in combinations(range(groups), 2):
            distance = _match(samples[first], samples[second], metric)
            distances[word, first, second] = distance
            distances[word, second, first] = distance
    return distances


# Each gives an array of shape (words, groups, groups).
_FORMULAS: dict[Measure, Callable[[GroupSums], Doubles]] = {
    "apd": _apd,
    "means": _distance_between_means,
    "energy": _energy_distance,
}
# Each gives the same shape, from the vectors, the counts, the metric and a seed.
_FROM_VECTORS: dict[Measure, Callable[[Vectors, Rows, Metric, int], Doubles]] = {
    "match": _matching_distances,
}


def _comparison(sums: GroupSums, scores: Doubles) -> Comparison:
    has_enough = sums.counts >= FEWEST_USAGES
    both_have_enough = has_enough[:, :, None] & has_enough[:, None, :]
    scores, apds = np.where(both_have_enough, [scores, _apd(sums)], np.nan)
    return Comparison(scores, apds, sums.within)


def _pair_counts(counts: Rows | Doubles) -> Doubles:
    return np.asarray(counts[:, :, None] * counts[:, None, :], np.float64)


def _slices(counts: Rows) -> list[slice]:
    """Return the slices of consecutive runs of these lengths."""
    bounds = [0, *counts.cumsum().tolist()]
    return [slice(start, stop) for start, stop in pairwise(bounds)]


def _summed_vectors(vectors: Vectors, counts: Rows) -> Doubles:
    """Return each group's sum, of shape (words, groups, axes)."""
    ones = np.ones(counts.max(initial=0), np.float32)
    sums = [ones[: rows.stop - rows.start] @ vectors[rows] for rows in _slices(counts)]
    return np.array(sums, np.float64).reshape(*counts.shape, vectors.shape[1])


def _euclidean_sums(vectors: Vectors, counts: Rows) -> Doubles:
    """Return one word's summed distances, of shape (groups, groups), in one pass over all pairs."""
    sums = np.zeros((len(counts), len(counts)))
    group_of = np.repeat(np.arange(len(counts)), counts)
    one_hot = np.eye(len(counts), dtype=np.float32)
    origin = vectors[:1]  # tiles expand the square, which cancels far from the origin
    for rows, columns, tile in distance_tiles(vectors - origin):
        by_group = one_hot[group_of[rows]].T @ tile @ one_hot[group_of[columns]]
        if rows == columns:
            sums += by_group
        else:
            sums += by_group + by_group.T  # for the mirrored tile too, which is never computed
    return sums


def _shuffled_sample(vectors: Vectors, seed: int) -> Vectors:
    """Draw afresh for each group, so that its sample is the same whatever it is compared with."""
    order = np.random.default_rng(seed).permutation(len(vectors))
    return vectors[order[:MOST_MATCHED]]


def _match(first: Vectors, second: Vectors, metric: Metric) -> float:
    """Match two shuffled samples, of which the larger is cut to the size of the smaller."""
    from scipy.optimize import linear_sum_assignment
    from scipy.spatial.distance import cdist

    checkpoint()
    size = min(len(first), len(second))
    if size == 0:
        return np.nan
    if metric == "cosine":  # the vectors have unit length already
        costs = np.asarray((1 - first[:size] @ second[:size].T).clip(0), np.float64)
    else:
        costs = cdist(first[:size], second[:size])
    return float(costs[linear_sum_assignment(costs)].mean())
