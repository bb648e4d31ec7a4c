"""A word's senses without a dictionary: clusters of its usages.

docs/methods/senses.md says how the figures were chosen.
"""

import warnings
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from polyseme.query.distances import unit
from polyseme.query.senses.calibration import calibration_of
from polyseme.runtime.executor import mixed
from polyseme.runtime.supervision import checkpoint
from polyseme.store.manifest import SENSE
from polyseme.store.space import VectorSpace
from polyseme.store.tables import sentence_hashes
from polyseme.types import NO_MODEL, Doubles, Mask, Metric, Rows, Vectors

FEWEST_TO_CLUSTER = 5  # usages
_MOST_FITTED = 500

# A word with many usages has its clusters cut again, into kinds that lie nearer to each other.
_USAGES_FOR_KINDS = (200, _MOST_FITTED)
_PART_OF_THE_CUT = (1, 0.3)  # at those numbers of usages
_LEAST_SHARE_OF_A_KIND = 0.05

# Groups that are finer than any gap shows, which are senses only if they come or go in time.
_PARTS_OF_THE_CUT = (0.85, 0.57, 0.43)
_ROUGH_PARTS_OF_THE_CUT = (1.3, 1, *_PARTS_OF_THE_CUT)  # which stand in for the clusters too
_FEWEST_OF_A_GROUP = 3

_FEWEST_MEMBERS = 2
_LEAST_SHARE = 0.01
# Wherever one Gaussian cloud is cut, its two parts have a separation of about 2.7.
_LEAST_SEPARATION = 3.0
_SEPARATION_OF_KINDS = 3.2  # since a second search is a second chance to find a gap in noise
_SMALL_SAMPLE_MARGIN = 5  # over the root of the usages, since few of them leave gaps by chance
_NOISE_MARGIN = 1.1  # over the variance that the widest axis of a round cloud has by chance
_LEAST_SPREAD = 1e-9

# For k-means.
_MOST_SENSES = 8
_USAGES_PER_SENSE = 5  # at least, on average
_LEAST_GAIN = 0.02  # in silhouette, over a cloud without clusters
_STARTS = 4


@dataclass(frozen=True)
class Clusters:
    """One word's clusters, numbered from 0 for the largest in the sample.

    Attributes:
        sample: The vectors that were clustered.
        labels: The cluster of each.
        finer: Marks the members of some other groups, which may overlap.
        is_by_cosine: Whether vectors are scaled to unit length, as those of the sample are.
    """

    sample: Vectors
    labels: Rows
    finer: Mask
    is_by_cosine: bool

    def __len__(self) -> int:
        return int(self.labels.max()) + 1

    def assign(self, vectors: Vectors) -> Rows:
        """Return the cluster of each vector, which is that of its nearest in the sample."""
        return np.asarray(self.labels[self.nearest(vectors)])

    def nearest(self, vectors: Vectors) -> Rows:
        """Return the place in the sample of the nearest to each vector."""
        if self.is_by_cosine:
            return np.asarray((vectors @ self.sample.T).argmax(axis=1))
        return np.asarray(squared_distances(vectors, self.sample).argmin(axis=1))


def fitted_places(space: VectorSpace, rows: Rows, seed: int, sentences: Rows | None = None) -> Rows:
    """Return the places in `rows` of the usages to cluster, each of another sentence.

    Both the choice and its order follow a hash of the sentence and the seed. So they are the same
    however the store is laid out, and a sentence counts once however often it is repeated.

    Args:
        space: The vectors that will be clustered.
        rows: All of the word's usages.
        seed: The seed of the draw.
        sentences: The rows' `sentence_hashes`, if the caller has read them already.
    """
    if space.snapshot.manifest.encoder.model == NO_MODEL:
        # Vectors made elsewhere may all have come with the same stand-in for a text.
        hashes = []
        for vectors in space.blocks(rows):
            checkpoint()
            hashes += [zlib.crc32(vector.tobytes()) for vector in vectors]
        sentences = np.array(hashes, np.int64)
    elif sentences is None:
        sentences = sentence_hashes(space.snapshot.table(rows, ["digest", "start"]))
    seeded = mixed(np.zeros(1, np.uint64), np.array([seed % 2**63]))
    _, places = np.unique(mixed(seeded, sentences), return_index=True)
    return places[:_MOST_FITTED]


def fit_clusters(
    space: VectorSpace,
    sample: Vectors,
    metric: Metric,
    seed: int,
    count: int | None = None,
    *,
    rough: bool = False,
) -> Clusters:
    """Cluster a sample of one word's usages.

    Args:
        space: Where the vectors are from. Pass a view through `clustering_space` first.
        sample: The vectors at `fitted_places`, in that order. There must be at least one.
        metric: The distance between two vectors. Linkage in sense axes always goes by cosine.
        seed: The seed of every random draw.
        count: The number of clusters, or None to let the data decide.
        rough: Whether linkage may skip its search for gaps, and give only finer groups.
    """
    checkpoint()
    is_linked = count is None and space.spec.method == SENSE
    is_by_cosine = is_linked or metric == "cosine"
    points = unit(sample) if is_by_cosine else sample
    finer = np.empty((0, len(points)), np.bool_)
    if is_linked:
        labels, finer = linked(points, calibration_of(space).cut, rough)
    elif count:
        labels = _k_means(points, count, seed)
    else:
        labels = _with_gaps_only(points, _k_means(points, _best_count(points, seed), seed))
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    return Clusters(points, ranks[labels], finer, is_by_cosine)


def linked(points: Vectors, cut: float, rough: bool = False) -> tuple[Rows, Mask]:
    """Return the cluster of each unit vector, and finer groups.

    Few usages are linked up to the distance `cut`.
    """
    count = len(points)
    tree = _tree(points)
    if tree is None:
        return np.zeros(count, np.int64), np.empty((0, count), np.bool_)
    if rough:
        return np.zeros(count, np.int64), _finer_groups(tree, cut, _ROUGH_PARTS_OF_THE_CUT)
    senses = _cut(points, tree, cut, _LEAST_SHARE * count, _LEAST_SEPARATION)
    finer_cut = cut * np.interp(count, _USAGES_FOR_KINDS, _PART_OF_THE_CUT)
    fewest = _LEAST_SHARE_OF_A_KIND * count
    kinds = np.zeros_like(senses)
    for sense in np.unique(senses) if finer_cut < cut else ():
        is_member = senses == sense
        members = points[is_member]
        if len(members) >= 2 * fewest:
            own = tree if is_member.all() else _tree(members)
            if own is not None:
                kinds[is_member] = _cut(members, own, finer_cut, fewest, _SEPARATION_OF_KINDS)
    labels = np.asarray(senses * (kinds.max() + 1) + kinds)
    return labels, _finer_groups(tree, cut, _PARTS_OF_THE_CUT)


def _tree(points: Vectors) -> Doubles | None:
    """Link the points by their average cosine distance, unless they are one round cloud."""
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    if len(points) < 2 * _FEWEST_MEMBERS or _is_round(points):
        return None
    distances = 1 - squareform(points @ points.T, checks=False)
    return np.asarray(linkage(distances.clip(0), "average"))


def _branches(tree: Doubles, cut: float) -> Rows:
    """Number the branch of each point, where the tree is cut at a distance."""
    count = len(tree) + 1
    joined = tree[: np.searchsorted(tree[:, 2], cut, side="right"), :2].astype(np.int64)
    tops = np.arange(2 * count)
    tops[joined] = count + np.arange(len(joined))[:, None]
    # Each pass doubles how far up the tree a point has looked.
    for _ in range(count.bit_length()):
        tops = tops[tops]
    return tops[:count]


def _finer_groups(tree: Doubles, cut: float, parts: Sequence[float]) -> Mask:
    levels = np.array([_branches(tree, part * cut) for part in parts])
    sizes = np.max([np.bincount(level, minlength=2 * len(level)) for level in levels], axis=0)
    branches = np.flatnonzero((sizes >= _FEWEST_OF_A_GROUP) & (sizes < levels.shape[1]))
    return np.asarray((levels == branches[:, None, None]).any(axis=1))


def _cut(points: Vectors, tree: Doubles, cut: float, fewest: float, separation: float) -> Rows:
    """Cut the points' tree at a cosine distance. A cluster of under `fewest` joins the nearest."""
    fewest = max(fewest, _FEWEST_MEMBERS)
    one_cluster = np.zeros(len(points), np.int64)
    labels = _branches(tree, cut)
    large = np.flatnonzero(np.bincount(labels) >= fewest)
    if len(large) < 2:
        return one_cluster
    means = np.stack([points[labels == label].mean(axis=0) for label in large])
    nearest = large[(points @ means.T).argmax(axis=1)]
    return _with_gaps_only(points, np.where(np.isin(labels, large), labels, nearest), separation)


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


def _with_gaps_only(points: Vectors, labels: Rows, least: float = _LEAST_SEPARATION) -> Rows:
    """Merge the two least separated clusters, until every two have the `least` separation."""
    members = {label: points[labels == label] for label in np.unique(labels).tolist()}
    separations: dict[tuple[int, int], float] = {}
    while len(members) > 1:
        for first, second in combinations(members, 2):
            if (first, second) not in separations:
                separations[first, second] = _separation(members[first], members[second])
        first, second = min(separations, key=separations.__getitem__)
        if separations[first, second] >= least:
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
    deviation = np.sqrt(squares / (len(ours) + len(theirs) - 2) + _LEAST_SPREAD)
    margin = _SMALL_SAMPLE_MARGIN / np.sqrt(len(ours) + len(theirs))
    return float((ours.mean() + theirs.mean()) / deviation - margin)


def _distances_from_border(cluster: Vectors, other: Vectors) -> Vectors:
    """Return how far each member lies on its own side. It has no say in where its border is."""
    means_of_rest = (cluster.sum(axis=0) - cluster) / (len(cluster) - 1)
    other_mean = other.mean(axis=0)
    directions = unit(means_of_rest - other_mean)
    return np.asarray((directions * (cluster - (means_of_rest + other_mean) / 2)).sum(axis=1))


def squared_distances(points: Vectors, others: Vectors) -> Vectors:
    """Return an array of shape (points, others)."""
    origin = others.mean(axis=0)  # the square is expanded, which cancels far from the origin
    points = points - origin
    others = others - origin
    lengths = (points**2).sum(axis=1)[:, None] + (others**2).sum(axis=1)
    return np.asarray(lengths - 2 * points @ others.T)
