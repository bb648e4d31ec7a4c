"""Clusters by k-means: for a given number, and for vectors whose distances have no known scale."""

import warnings

import numpy as np

from polyseme.types import Rows, Vectors

_MOST_SENSES = 8
_USAGES_PER_SENSE = 5  # at least, on average
_LEAST_GAIN = 0.02  # in silhouette, over a cloud without clusters
_STARTS = 4


def best_count(points: Vectors, seed: int) -> int:
    """Return the number of clusters that has the best silhouette, or 1 if none beats chance.

    k-means cuts even a single cloud into pieces that have a fair silhouette. So a number counts
    only if it does better on the usages than on one Gaussian cloud of the same shape.
    """
    rng = np.random.default_rng(seed)
    sample = points - points.mean(axis=0)
    # Along its principal axes the sample has the same distances, and its shape is easy to copy.
    coordinates, spreads, _ = np.linalg.svd(sample, full_matrices=False)
    usages = coordinates * spreads
    cloud = rng.standard_normal(usages.shape, np.float32) * spreads

    counts = range(2, min(_MOST_SENSES, len(sample) // _USAGES_PER_SENSE) + 1)
    observed = _silhouettes(usages, counts, seed)
    by_chance = _silhouettes(cloud, counts, seed)
    candidates = [count for count in counts if observed[count] > by_chance[count] + _LEAST_GAIN]
    return max(candidates, key=lambda count: observed[count], default=1)


def _silhouettes(vectors: Vectors, counts: range, seed: int) -> dict[int, float]:
    """Return the mean silhouette of k-means for each of `counts`.

    A vector's silhouette is (b - a) / max(a, b), where a is its mean distance to the rest of its
    cluster, and b that to the nearest other cluster.
    """
    from sklearn.metrics import euclidean_distances, silhouette_score

    distances = euclidean_distances(vectors)
    silhouettes = dict.fromkeys(counts, 0.0)
    for count in counts:
        labels = k_means(vectors, count, seed)
        if labels.max() > 0:  # equal vectors all fall into one cluster, which has no silhouette
            silhouettes[count] = silhouette_score(distances, labels, metric="precomputed")
    return silhouettes


def k_means(points: Vectors, count: int, seed: int) -> Rows:
    """Return the labels of the best of several starts, numbered without gaps for empty clusters."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    model = KMeans(min(count, len(points)), n_init=_STARTS, random_state=seed % 2**32)
    # scikit-learn warns if there are fewer distinct vectors than clusters.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(points - points.mean(axis=0))
    _, labels = np.unique(model.labels_, return_inverse=True)
    return labels
