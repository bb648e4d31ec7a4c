"""A word's usages as k-means clusters."""

import warnings

import numpy as np

from polyseme.types import Rows, Vectors

_MOST_SENSES, _USAGES_PER_SENSE = 8, 5
_USAGES_TO_CHOOSE_BY = 1000
_LEAST_GAIN = 0.02


def cluster(vectors: Vectors, count: int | None, seed: int) -> Rows:
    """Each usage's cluster, numbered from the largest."""
    vectors = vectors - vectors.mean(axis=0)
    labels = _k_means(vectors, count or _best_count(vectors, seed), seed)
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def _best_count(vectors: Vectors, seed: int) -> int:
    """By silhouette, among the counts that beat one Gaussian cloud of the same shape."""
    rng = np.random.default_rng(seed)
    vectors = rng.permutation(vectors)[:_USAGES_TO_CHOOSE_BY]
    left, spreads, _ = np.linalg.svd(vectors, full_matrices=False)
    cloud = rng.standard_normal(left.shape, np.float32) * spreads
    counts = range(2, min(_MOST_SENSES, len(vectors) // _USAGES_PER_SENSE) + 1)
    found, by_chance = (_silhouettes(own, counts, seed) for own in (left * spreads, cloud))
    real = [count for count in counts if found[count] > by_chance[count] + _LEAST_GAIN]
    return max(real, key=found.__getitem__, default=1)


def _silhouettes(vectors: Vectors, counts: range, seed: int) -> dict[int, float]:
    from sklearn.metrics import euclidean_distances, silhouette_score

    distances, found = euclidean_distances(vectors), dict.fromkeys(counts, 0.0)
    for count in counts:
        if (labels := _k_means(vectors, count, seed)).any():
            found[count] = silhouette_score(distances, labels, metric="precomputed")
    return found


def _k_means(vectors: Vectors, count: int, seed: int) -> Rows:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # on repeats
        labels = KMeans(count, n_init=4, random_state=seed % 2**32).fit_predict(vectors)
    return np.unique(labels, return_inverse=True)[1]
