"""Sums over groups of usages, such as a word's periods, from which change measures follow."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from polyseme.query.backend import distance_tiles, normalise_if_cosine
from polyseme.types import Doubles, Metric, Rows, Vectors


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
