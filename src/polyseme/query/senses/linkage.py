"""Clusters in sense axes: average linkage, and then a check that each cluster stands apart.

docs/clusters.md says how the figures were chosen.
"""

from itertools import combinations

import numpy as np

from polyseme.query.backend import unit
from polyseme.types import Rows, Vectors

_FEWEST_MEMBERS = 2
_LEAST_SHARE = 0.01
# Wherever one Gaussian cloud is cut, its two parts have a separation of about 2.7.
_LEAST_SEPARATION = 3.0
_SMALL_SAMPLE_MARGIN = 5  # over the root of the usages, since few of them leave gaps by chance
_NOISE_MARGIN = 1.1  # over the variance that the widest axis of a round cloud has by chance
_TINY = 1e-9


def linked(points: Vectors, cut: float) -> Rows:
    """Return the cluster of each unit vector. Usages are linked up to the cosine distance `cut`."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    one_cluster = np.zeros(len(points), np.int64)
    if len(points) < 2 * _FEWEST_MEMBERS or _is_round(points):
        return one_cluster
    distances = squareform((1 - points @ points.T).clip(0), checks=False)
    labels = fcluster(linkage(distances, "average"), cut, "distance")
    large = np.flatnonzero(np.bincount(labels) >= max(_FEWEST_MEMBERS, _LEAST_SHARE * len(points)))
    if len(large) < 2:
        return one_cluster
    means = np.stack([points[labels == label].mean(axis=0) for label in large])
    nearest = large[(points @ means.T).argmax(axis=1)]
    return with_gaps_only(points, np.where(np.isin(labels, large), labels, nearest))


def _is_round(points: Vectors) -> bool:
    """Say whether the points spread no further along any axis than noise would.

    For n points of noise in d axes, the largest variance is near (1 + sqrt(d / n))^2 times the
    mean one (Marchenko and Pastur).
    """
    centred = points - points.mean(axis=0)
    count, axes = centred.shape
    products = centred.T @ centred if axes < count else centred @ centred.T
    by_chance = np.trace(products) / axes * (1 + np.sqrt(axes / (count - 1))) ** 2
    return bool(np.linalg.eigvalsh(products)[-1] <= _NOISE_MARGIN * by_chance)


def with_gaps_only(points: Vectors, labels: Rows) -> Rows:
    """Merge the two least separated clusters, until there is a gap between every two."""
    members = {label: points[labels == label] for label in np.unique(labels).tolist()}
    separations: dict[tuple[int, int], float] = {}
    while len(members) > 1:
        for first, second in combinations(members, 2):
            if (first, second) not in separations:
                separations[first, second] = _separation(members[first], members[second])
        first, second = min(separations, key=separations.__getitem__)
        if separations[first, second] >= _LEAST_SEPARATION:
            break
        labels = np.where(labels == second, first, labels)
        members[first] = np.concatenate([members[first], members.pop(second)])
        separations = {
            pair: value for pair, value in separations.items() if not {first, second} & set(pair)
        }
    return labels


def _separation(first: Vectors, second: Vectors) -> float:
    """Return how far apart two clusters are along the line between them, in standard deviations."""
    if min(len(first), len(second)) < _FEWEST_MEMBERS:
        return 0
    ours = _distances_from_border(first, second)
    theirs = _distances_from_border(second, first)
    squares = ours.var() * len(ours) + theirs.var() * len(theirs)
    deviation = np.sqrt(squares / (len(ours) + len(theirs) - 2) + _TINY)
    margin = _SMALL_SAMPLE_MARGIN / np.sqrt(len(ours) + len(theirs))
    return float((ours.mean() + theirs.mean()) / deviation - margin)


def _distances_from_border(cluster: Vectors, other: Vectors) -> Vectors:
    """Return how far each member lies on its own side. It has no say in where its border is."""
    means_of_rest = (cluster.sum(axis=0) - cluster) / (len(cluster) - 1)
    other_mean = other.mean(axis=0)
    directions = unit(means_of_rest - other_mean)
    return np.asarray((directions * (cluster - (means_of_rest + other_mean) / 2)).sum(axis=1))
