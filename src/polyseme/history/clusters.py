"""A word's usages as k-means clusters."""

import warnings
from typing import Any

import numpy as np

from polyseme.runtime.supervision import checkpoint
from polyseme.types import Rows, Vectors

_MOST_SENSES, _USAGES_PER_SENSE = 8, 5
_USAGES_TO_CHOOSE_BY = 1000
_LEAST_GAIN = 0.02
_STARTS = 4
_MOST_ITERATIONS = 300  # of a start, as in scikit-learn
_FEW_VALUES = 1 << 20
_VALUES_PER_STAGE = 1 << 30  # summed over its iterations: a second or two
_FEWEST_ITERATIONS_PER_STAGE = 30  # resuming costs a few


def cluster(vectors: Vectors, count: int | None, seed: int) -> Rows:
    """Each usage's cluster, numbered from the largest."""
    vectors = vectors - vectors.mean(axis=0)
    labels = _k_means(vectors, count or _best_count(vectors, seed), seed)
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def _best_count(vectors: Vectors, seed: int) -> int:
    """By silhouette, among the counts that beat one Gaussian cloud of the same shape."""
    rng = np.random.default_rng(seed)
    vectors = vectors[rng.permutation(len(vectors))[:_USAGES_TO_CHOOSE_BY]]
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

    checkpoint()
    rng = np.random.RandomState(seed % 2**32)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # on repeats
        if vectors.size <= _FEW_VALUES:
            best = KMeans(count, n_init=_STARTS, random_state=rng).fit(vectors)
        else:
            fits = (_fit_in_stages(vectors, count, rng) for _ in range(_STARTS))
            best = min(fits, key=lambda fit: fit.inertia_)
    return np.unique(best.labels_, return_inverse=True)[1]


def _fit_in_stages(vectors: Vectors, count: int, rng: np.random.RandomState) -> Any:
    """Run one start of k-means, with checkpoints: scikit-learn can't be stopped within a call."""
    from sklearn.cluster import KMeans

    stage = max(_FEWEST_ITERATIONS_PER_STAGE, _VALUES_PER_STAGE // vectors.size)
    centres = "k-means++"
    for done in range(0, _MOST_ITERATIONS, stage):
        checkpoint()
        iterations = min(stage, _MOST_ITERATIONS - done)
        fit = KMeans(count, init=centres, n_init=1, max_iter=iterations, random_state=rng)
        centres = fit.fit(vectors).cluster_centers_
        if fit.n_iter_ < iterations:
            break
    return fit
