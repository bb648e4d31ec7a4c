"""The parts of a word's clusters that come or go in time, and so are senses without a gap."""

import math
from collections.abc import Sequence

import numpy as np

from polyseme.query.change.chronology import NOWHERE, Chronology
from polyseme.query.change.turns import STANDS_OUT, Lines, evidence_of, likelihood_ratios
from polyseme.query.senses.clusters import Clusters
from polyseme.query.senses.usages import WordUsages
from polyseme.query.subsets import Subset
from polyseme.text.dates import DateRange
from polyseme.types import Mask, Rows

ANY_DATE = Subset("any date", dates=DateRange((-math.inf,), (math.inf,)))
FEWEST_ON_A_SIDE = 10  # lines

_MOST_LINES = 2000
_MOST_PARTS = 3
_LEAST_GAIN = 0.5  # in evidence, over the cluster that a part is most like
_LEAST_LEFT = 0.2  # of a cluster, for the rest of it to be a sense still


def dated_lines(usages: WordUsages, is_counted: Mask) -> Rows:
    """Return the places of the lines that a search in time looks at. A sentence comes once."""
    return usages.sample(np.flatnonzero(is_counted), _MOST_LINES)


def candidates(clusters: Clusters) -> Mask:
    """Mark the sample's members of each cluster, and then of each finer group."""
    return np.vstack([np.eye(len(clusters), dtype=np.bool_)[:, clusters.labels], clusters.finer])


def with_dated_parts(clusters: Clusters, usages: WordUsages) -> Rows:
    """Return the clusters' labels, with a new one for each finer group that stands out in time."""
    snapshot = usages.space.snapshot
    labels = clusters.labels
    if not len(clusters.finer) or snapshot.year_span is None:
        return labels
    chronology = snapshot.memoised("dates", lambda: Chronology(snapshot, [ANY_DATE]), lasting=True)
    units = chronology.units_at(snapshot, usages.rows)
    places = dated_lines(usages, usages.is_core & (units != NOWHERE))
    if not len(chronology.cuts) or len(places) < 2 * FEWEST_ON_A_SIDE:
        return labels

    groups = candidates(clusters)
    members = groups[:, clusters.nearest(usages.vectors_at(places))]
    lines = Lines(units[places], usages.weights[places])
    ratios = likelihood_ratios(chronology, chronology.sides(), lines, members, FEWEST_ON_A_SIDE)
    evidence = evidence_of(ratios)[:, 0]
    evidence[: len(clusters)] += _LEAST_GAIN
    standing_out = np.flatnonzero(np.abs(ratios).max(axis=(1, 2)) >= STANDS_OUT)
    return _divided(clusters, groups, standing_out[np.argsort(-evidence[standing_out])].tolist())


def _divided(clusters: Clusters, groups: Mask, best_first: Sequence[int]) -> Rows:
    """Give labels to the groups that overlap no better one, be that a cluster already."""
    labels = clusters.labels.copy()
    is_taken = np.zeros(len(labels), np.bool_)
    for number in best_first:
        if not (groups[number] & is_taken).any() and labels.max() + 1 < len(clusters) + _MOST_PARTS:
            is_taken |= groups[number]
            labels[groups[number]] = labels.max() + 1 if number >= len(clusters) else number

    left = np.bincount(clusters.labels, labels == clusters.labels) / np.bincount(clusters.labels)
    is_scrap = ~is_taken & (left < _LEAST_LEFT)[clusters.labels]
    if (is_whole := ~(is_taken | is_scrap)).any():
        nearness = clusters.sample[is_scrap] @ clusters.sample[is_whole].T
        labels[is_scrap] = labels[is_whole][nearness.argmax(axis=1)]
    return np.unique(labels, return_inverse=True)[1]
