"""A word's senses without a dictionary: clusters of its usages."""

from dataclasses import dataclass

import numpy as np

from polyseme.encoder.models.shipped import FAST, is_version_of
from polyseme.query.backend import unit
from polyseme.query.senses.k_means import best_count, k_means
from polyseme.query.senses.linkage import linked, with_gaps_only
from polyseme.runtime.supervision import checkpoint
from polyseme.store.manifest import SENSE
from polyseme.store.space import VectorSpace
from polyseme.types import EncoderSpec, Mask, Metric, Rows, Vectors

FEWEST_TO_CLUSTER = 5  # usages

_CUT = 0.45
_CUT_OF_FAST = 0.35  # the small models draw a word's usages closer together

# A usage is confidently in its cluster if its squared distance from the centre is at most
_CLEAR_RATIO = 0.5  # times that from the next centre, and
_FAR_RATIO = 3.0  # times the mean of the cluster's members.
_TINY = 1e-6


@dataclass(frozen=True)
class Clusters:
    """One word's clusters, numbered from 0 for the largest in the sample.

    Attributes:
        sample: The vectors that were clustered.
        labels: The cluster of each.
        is_by_cosine: Whether vectors are scaled to unit length, as those of the sample are.
    """

    sample: Vectors
    labels: Rows
    is_by_cosine: bool

    def __len__(self) -> int:
        return int(self.labels.max()) + 1

    def assign(self, vectors: Vectors) -> tuple[Rows, Mask]:
        """Return the cluster of each vector, and whether it is confidently in it.

        A vector goes where its nearest in the sample is, since a sense need not be round.
        """
        points = unit(vectors) if self.is_by_cosine else vectors
        labels = np.zeros(len(points), np.int64)
        if len(self) > 1:
            labels = self.labels[_squared_distances(points, self.sample).argmin(axis=1)]

        members = [self.sample[self.labels == label] for label in range(len(self))]
        centres = np.stack([each.mean(axis=0) for each in members])
        spreads = np.array([each.var(axis=0).sum() for each in members])
        distances = _squared_distances(points, centres)
        is_own = labels[:, None] == np.arange(len(self))
        own = distances[is_own]
        next_nearest = np.where(is_own, np.inf, distances).min(axis=1)
        is_near = own <= _FAR_RATIO * spreads[labels] + _TINY
        return labels, is_near & (own <= _CLEAR_RATIO * next_nearest)


def fit_clusters(
    space: VectorSpace, sample: Vectors, metric: Metric, seed: int, count: int | None = None
) -> Clusters:
    """Cluster a sample of one word's usages.

    Args:
        space: Where the vectors are from. Pass a view through `clustering_space` first.
        sample: The vectors at `fitted_places`, in that order. There must be at least one.
        metric: The distance between two vectors. Linkage in sense axes always goes by cosine.
        seed: The seed of every random draw.
        count: The number of clusters, or None to let the data decide.
    """
    checkpoint()
    is_linked = count is None and space.spec.method == SENSE
    is_by_cosine = is_linked or metric == "cosine"
    points = unit(sample) if is_by_cosine else sample
    if is_linked:
        labels = linked(points, cut_for(space.snapshot.manifest.encoder))
    elif count:
        labels = k_means(points, count, seed)
    else:
        labels = with_gaps_only(points, k_means(points, best_count(points, seed), seed))
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    return Clusters(points, ranks[labels], is_by_cosine)


def cut_for(encoder: EncoderSpec) -> float:
    """Return the cosine distance up to which an encoder's usages are linked."""
    return _CUT_OF_FAST if is_version_of(FAST, encoder.model) else _CUT


def _squared_distances(points: Vectors, others: Vectors) -> Vectors:
    """Return an array of shape (points, others)."""
    origin = others.mean(axis=0)  # the square is expanded, which cancels far from the origin
    points = points - origin
    others = others - origin
    lengths = (points**2).sum(axis=1)[:, None] + (others**2).sum(axis=1)
    return np.asarray(lengths - 2 * points @ others.T)
