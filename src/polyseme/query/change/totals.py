"""The sums over groups of usages from which every change measure follows, and its interval."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from polyseme.query.backend import distance_tiles, normalise
from polyseme.runtime.supervision import checkpoint
from polyseme.types import Doubles, Mask, Measure, Metric, Rows, Vectors

FEWEST_USAGES = 2  # in a period, for any score
_JACKKNIFE_GROUPS = 32  # in each period


@dataclass(frozen=True)
class GroupSums:
    """The last axes of each array run over groups. Those before them are for many at once."""

    metric: Metric
    counts: Doubles
    products: Doubles  # between the groups' summed vectors
    distances: Doubles  # summed over all pairs with one usage from each group

    @classmethod
    def of(cls, vectors: Vectors, counts: Rows, metric: Metric) -> "GroupSums":
        """`counts` is words by groups, in the order of `vectors`, which are `comparable`."""
        bounds, ones = [0, *np.cumsum(counts).tolist()], np.ones(counts.max(initial=0), np.float32)
        sums = np.array([ones[: b - a] @ vectors[a:b] for a, b in pairwise(bounds)], np.float64)
        sums = sums.reshape(*counts.shape, vectors.shape[1])
        products = sums @ sums.swapaxes(1, 2)
        if metric == "cosine":
            distances = (counts[:, :, None] * counts[:, None, :] - products).clip(0)
        else:
            words = zip(pairwise(bounds[:: counts.shape[1]]), counts, strict=True)
            found = [_euclidean_totals(vectors[a:b], own) for (a, b), own in words]
            distances = np.reshape(found, products.shape)
        return cls(metric, counts.astype(np.float64), products, distances)

    def merged(self, members: Doubles) -> "GroupSums":
        """Of one word. `members` is trials by new groups by old groups."""
        products, distances = (
            members @ own[0] @ members.swapaxes(1, 2) for own in (self.products, self.distances)
        )
        return GroupSums(self.metric, members @ self.counts[0], products, distances)

    @property
    def within(self) -> Doubles:
        """The mean distance between two different usages of a group."""
        pairs = self.counts * (self.counts - 1)
        return _diagonal(self.distances) / np.where(pairs, pairs, np.nan)

    def scores(self, measure: Measure) -> Doubles:
        """Between every two groups, and NaN where one has too few usages."""
        counts = np.where(self.counts < FEWEST_USAGES, np.nan, self.counts)
        pairs = counts[:, :, None] * counts[:, None, :]
        if measure == "apd":
            return np.asarray(self.distances / pairs)
        if measure == "energy":
            within = self.within[:, :, None] + self.within[:, None, :]
            return np.asarray(2 * self.distances / pairs - within)
        means = self.products / pairs
        first, second = _diagonal(means)[:, :, None], _diagonal(means)[:, None, :]
        if self.metric == "cosine":
            return np.asarray((1 - means / np.sqrt(first * second).clip(1e-30)).clip(0))
        return np.asarray(np.sqrt((first + second - 2 * means).clip(0)))


def comparable(vectors: Vectors, metric: Metric) -> Vectors:
    """Under cosine, `vectors` are scaled to unit length in place."""
    if metric == "cosine":
        normalise(vectors)
    return vectors


def interval(
    vectors: Vectors, first: int, starts_document: Mask, metric: Metric, measure: Measure
) -> tuple[float, float] | tuple[None, None]:
    """95% for the score between the `first` vectors and the rest, by a jackknife over documents."""
    from scipy.special import stdtrit

    checkpoint()
    sides = [(np.cumsum(own) - 1) % _JACKKNIFE_GROUPS for own in np.split(starts_document, [first])]
    sizes = [int(side.max()) + 1 for side in sides]
    groups = np.concatenate([sides[0], sides[1] + sizes[0]])
    totals = GroupSums.of(
        vectors[np.argsort(groups, kind="stable")], np.bincount(groups)[None], metric
    )
    kept = 1 - np.eye(sum(sizes) + 1, sum(sizes))  # all but one group, and lastly all
    scores = totals.merged(kept[:, None] * np.repeat(np.eye(2), sizes, 1)).scores(measure)[:, 0, 1]
    if np.isnan(scores).any():
        return None, None
    freedom = np.array(sizes) - 1
    variances = freedom * [own.var() for own in np.split(scores[:-1], sizes[:1])] + 1e-30
    welch = variances.sum() ** 2 / (variances**2 / freedom).sum()
    reach = stdtrit(welch, 0.975) * np.sqrt(variances.sum())
    return float(max(scores[-1] - reach, min(scores[-1], 0))), float(scores[-1] + reach)


def _euclidean_totals(vectors: Vectors, counts: Rows) -> Doubles:
    totals = np.zeros((len(counts), len(counts)))
    groups = np.repeat(np.arange(len(counts)), counts)
    members = np.eye(len(counts), dtype=np.float32)
    # The square is expanded, which cancels far from the origin.
    for rows, columns, tile in distance_tiles(vectors - vectors[:1]):
        found = members[groups[rows]].T @ tile @ members[groups[columns]]
        totals += found if rows == columns else found + found.T
    return totals


def _diagonal(matrices: Doubles) -> Doubles:
    return matrices.diagonal(axis1=1, axis2=2)
