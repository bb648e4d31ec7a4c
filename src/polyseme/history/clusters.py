"""A word's usages as k-means clusters, with the number of clusters chosen by silhouette."""

import warnings
from typing import Any

import numpy as np

from polyseme.runtime.supervision import checkpoint
from polyseme.types import Rows, Vectors

# Choosing the number of clusters
_MOST_SENSES = 8
_USAGES_PER_SENSE = 5  # at least, on average
_USAGES_TO_CHOOSE_BY = 1000
_LEAST_GAIN = 0.02  # in silhouette, over a cloud without clusters

# Running k-means
_STARTS = 4
_MOST_ITERATIONS = 300  # of a start, as in scikit-learn
_FEW_VALUES = 1 << 20  # up to here, all starts together are too quick to need checkpoints
_VALUES_PER_STAGE = 1 << 30  # summed over its iterations: a second or two
_FEWEST_ITERATIONS_PER_STAGE = 30  # resuming costs a few


def cluster(vectors: Vectors, count: int | None, seed: int) -> Rows:
    """Return the cluster of each vector, numbered from 0 for the largest.

    `vectors` has the shape (usages, axes). Without a `count`, the data decides how many there are.
    """
    centred = vectors - vectors.mean(axis=0)
    labels = _k_means(centred, count or _best_count(centred, seed), seed)
    largest_first = np.argsort(-np.bincount(labels), kind="stable")
    size_ranks = np.argsort(largest_first)
    return size_ranks[labels]


def _best_count(centred: Vectors, seed: int) -> int:
    """Return the number of clusters that has the best silhouette, or 1 if none beats chance.

    k-means cuts even a single cloud into pieces that have a fair silhouette. So a number counts
    only if it does better on the usages than on one Gaussian cloud of the same shape.
    """
    rng = np.random.default_rng(seed)
    sample = centred[rng.permutation(len(centred))[:_USAGES_TO_CHOOSE_BY]]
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
        labels = _k_means(vectors, count, seed)
        if labels.max() > 0:  # equal vectors all fall into one cluster, which has no silhouette
            silhouettes[count] = silhouette_score(distances, labels, metric="precomputed")
    return silhouettes


def _k_means(vectors: Vectors, count: int, seed: int) -> Rows:
    """Return the labels of the best of several starts, numbered without gaps for empty clusters."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    checkpoint()
    rng = np.random.RandomState(seed % 2**32)
    # scikit-learn warns if repeated sentences leave fewer distinct vectors than clusters.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        if vectors.size <= _FEW_VALUES:
            best = KMeans(count, n_init=_STARTS, random_state=rng).fit(vectors)
        else:
            models = (_fit_in_stages(vectors, count, rng) for _ in range(_STARTS))
            best = min(models, key=lambda model: model.inertia_)
    _, labels = np.unique(best.labels_, return_inverse=True)
    return labels


def _fit_in_stages(vectors: Vectors, count: int, rng: np.random.RandomState) -> Any:
    """Run one start of k-means, with checkpoints: scikit-learn can't be stopped within a call."""
    from sklearn.cluster import KMeans

    per_stage = max(_FEWEST_ITERATIONS_PER_STAGE, _VALUES_PER_STAGE // vectors.size)
    centres = "k-means++"
    for done in range(0, _MOST_ITERATIONS, per_stage):
        checkpoint()
        iterations = min(per_stage, _MOST_ITERATIONS - done)
        model = KMeans(count, init=centres, n_init=1, max_iter=iterations, random_state=rng)
        model.fit(vectors)
        if model.n_iter_ < iterations:  # it has converged
            break
        centres = model.cluster_centers_
    return model
