"""The matching distance: how far apart two groups of usages are, once each usage has a partner.

    match(A, B) = the least mean of d(a, m(a)) over all one-to-one maps m from A onto B

That is the optimal transport cost between equal samples. A sense that both groups use equally often
is matched with itself, so a word of many senses does not score high for that alone.
"""

from itertools import combinations, pairwise

import numpy as np

from polyseme.runtime.supervision import checkpoint
from polyseme.types import Doubles, Metric, Rows, Vectors

MOST_MATCHED = 200  # usages of each group. Finding the best map takes cubic time.


def matching_distances(vectors: Vectors, counts: Rows, metric: Metric, seed: int) -> Doubles:
    """Return the distance between every two groups of each word, as (words, groups, groups).

    `vectors` are in order of word and group, and `counts` has the shape (words, groups). The
    distance to an empty group is NaN.
    """
    words, groups = counts.shape
    bounds = list(pairwise([0, *counts.cumsum().tolist()]))
    distances = np.zeros((words, groups, groups))
    for word in range(words):
        its_bounds = bounds[word * groups : (word + 1) * groups]
        samples = [_shuffled_sample(vectors[start:stop], seed) for start, stop in its_bounds]
        for first, second in combinations(range(groups), 2):
            distance = _match(samples[first], samples[second], metric)
            distances[word, first, second] = distance
            distances[word, second, first] = distance
    return distances


def _shuffled_sample(vectors: Vectors, seed: int) -> Vectors:
    """Draw afresh for each group, so that its sample is the same whatever it is compared with."""
    order = np.random.default_rng(seed).permutation(len(vectors))
    return vectors[order[:MOST_MATCHED]]


def _match(first: Vectors, second: Vectors, metric: Metric) -> float:
    """Match two shuffled samples, of which the larger is cut to the size of the smaller."""
    from scipy.optimize import linear_sum_assignment

    checkpoint()
    size = min(len(first), len(second))
    if size == 0:
        return np.nan
    costs = _distances(first[:size], second[:size], metric)
    return float(costs[linear_sum_assignment(costs)].mean())


def _distances(first: Vectors, second: Vectors, metric: Metric) -> Doubles:
    """Return every pair's distance. Under cosine the vectors have unit length already."""
    from scipy.spatial.distance import cdist

    if metric == "cosine":
        return np.asarray((1 - first @ second.T).clip(0), np.float64)
    return np.asarray(cdist(first, second))
