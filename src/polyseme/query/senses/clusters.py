"""A word's senses without a dictionary: clusters of its usages."""

import warnings
from dataclasses import dataclass

import numpy as np

from polyseme.query.backend import unit
from polyseme.query.senses.cluster_sample import fitted_places
from polyseme.runtime.supervision import checkpoint
from polyseme.store.manifest import SENSE
from polyseme.store.space import VectorSpace
from polyseme.types import Mask, Metric, Rows, Vectors

FEWEST_TO_CLUSTER = 5  # usages

_CUT = 0.5  # in cosine distance
_MOST_SENSES = 8
_USAGES_PER_SENSE = 5  # at least, on average
_LEAST_GAIN = 0.02  # in silhouette, over a cloud without clusters
_STARTS = 4  # of k-means


@dataclass(frozen=True)
class Clusters:
    """One word's clusters, numbered from 0 for the largest in the sample.

    Attributes:
        centres: The mean of each, in the shape (clusters, axes).
        metric: The distance that they were fitted under.
    """

    centres: Vectors
    metric: Metric

    def __len__(self) -> int:
        return len(self.centres)

    def assign(self, vectors: Vectors) -> tuple[Rows, Mask]:
        """Return the cluster of each vector, and whether it is confidently in it."""
        points = unit(vectors) if self.metric == "cosine" else vectors
        nearness = points @ self.centres.T - (self.centres**2).sum(axis=1) / 2
        return nearness.argmax(axis=1), np.ones(len(vectors), np.bool_)


def fit_clusters(
    space: VectorSpace, sample: Vectors, metric: Metric, seed: int, count: int | None = None
) -> Clusters:
    """Cluster a sample of one word's usages.

    Args:
        space: Where the vectors are from. Pass a view through `clustering_space` first.
        sample: The vectors at `fitted_places`, in that order. There must be at least one.
        metric: The distance between two vectors.
        seed: The seed of every random draw.
        count: The number of clusters, or None to let the data decide.
    """
    checkpoint()
    points = unit(sample) if metric == "cosine" else sample
    if count is None and space.spec.method == SENSE:
        labels = _linked(sample)
    else:
        labels = _k_means(points, count or _best_count(points, seed), seed)
    largest_first = np.argsort(-np.bincount(labels), kind="stable")
    centres = np.stack([points[labels == label].mean(axis=0) for label in largest_first])
    return Clusters(centres, metric)


def clusters_of_rows(
    space: VectorSpace, rows: Rows, metric: Metric, seed: int, count: int | None = None
) -> Clusters:
    """Draw the sample from all of a word's `rows`, and cluster it as `fit_clusters` does."""
    sample = space.vectors(rows[fitted_places(space, rows, seed)])
    return fit_clusters(space, sample, metric, seed, count)


def _linked(vectors: Vectors) -> Rows:
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(vectors) < 2:
        return np.zeros(len(vectors), np.int64)
    tree = linkage(vectors, "average", "cosine")
    return np.asarray(fcluster(tree, _CUT, "distance") - 1, np.int64)


def _best_count(points: Vectors, seed: int) -> int:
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
        labels = _k_means(vectors, count, seed)
        if labels.max() > 0:  # equal vectors all fall into one cluster, which has no silhouette
            silhouettes[count] = silhouette_score(distances, labels, metric="precomputed")
    return silhouettes


def _k_means(points: Vectors, count: int, seed: int) -> Rows:
    """Return the labels of the best of several starts, numbered without gaps for empty clusters."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    model = KMeans(min(count, len(points)), n_init=_STARTS, random_state=seed % 2**32)
    # scikit-learn warns if there are fewer distinct vectors than clusters.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.fit(points - points.mean(axis=0))
    _, labels = np.unique(model.labels_, return_inverse=True)
    return labels
