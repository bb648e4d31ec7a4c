"""The measures that, under a control, are taken once between two reweighted periods.

The distance between means and the energy distance both measure a difference, and a stratum's own is
mostly chance where it has few usages. So the differences are averaged first, which lets chance
cancel. With weights w_s that sum to 1, a usage of stratum s weighs w_s / n_s in the first period
and w_s / m_s in the second. Both periods then have the same mix of values. With u for those
weights, negated in the second period, and D for the distances between all usages,

    energy = -u'Du - the sum of w_s^2 (W(A_s) / n_s + W(B_s) / m_s)

The last term removes the pairs of a usage with itself, as `measures.energy_distance` does.
"""

from typing import NamedTuple

import numpy as np

from polyseme.query.backend import distance_tiles, paired_distances
from polyseme.query.change.measures import FEWEST_USAGES
from polyseme.query.change.strata import stratum_weights
from polyseme.types import Doubles, Mask, Measure, Metric, Rows, Vectors

POOLED_MEASURES: tuple[Measure, ...] = ("means", "energy")


class Arrangements(NamedTuple):
    """One word's usages in two periods, and one or more ways of leaving some of them out.

    Attributes:
        strata: Each usage's stratum, numbered from 0.
        first_count: How many of the usages are of the first period. They come first.
        is_kept: Which usages take part, in the shape (arrangements, usages).
        counts: Their number, in the shape (arrangements, strata, 2 periods).
        within: W, the mean distance between two of them, in the same shape.
    """

    strata: Rows
    first_count: int
    is_kept: Mask
    counts: Rows | Doubles
    within: Doubles


def pooled_scores(
    vectors: Vectors, arrangements: Arrangements, metric: Metric, measure: Measure
) -> Doubles:
    """Return the score of each arrangement, or NaN if none of its strata has enough usages."""
    strata, first_count, is_kept, counts, within = arrangements
    has_enough = counts.min(axis=2) >= FEWEST_USAGES
    weights = stratum_weights(counts[:, :, 0], counts[:, :, 1]) * has_enough
    totals = weights.sum(axis=1)
    weights /= np.where(totals, totals, 1)[:, None]
    per_usage = (weights[:, :, None] / counts.clip(1)).astype(np.float32)

    first, second = np.split(strata, [first_count])
    signed = np.hstack([per_usage[:, first, 0], -per_usage[:, second, 1]])
    signed *= is_kept
    if measure == "means":
        first_mean = signed[:, :first_count] @ vectors[:first_count]
        second_mean = -signed[:, first_count:] @ vectors[first_count:]
        scores = paired_distances(first_mean, second_mean, metric).clip(0)
    else:
        with_themselves = (weights[:, :, None] * per_usage * np.nan_to_num(within)).sum(axis=(1, 2))
        scores = _energy_of_all_pairs(vectors, signed, metric) - with_themselves
    return np.where(totals, scores, np.nan)


def _energy_of_all_pairs(vectors: Vectors, signed: Vectors, metric: Metric) -> Doubles:
    """Return -u'Du for each row u of `signed`, which sums to zero."""
    near_origin = vectors - vectors[:1]  # where float32 is most exact
    if metric == "cosine":
        # For unit vectors D = 1 - XX', and the ones cancel.
        return np.asarray(((signed @ near_origin) ** 2).sum(axis=1, dtype=np.float64))
    energy = np.zeros(len(signed))
    for rows, columns, tile in distance_tiles(near_origin):
        copies = 1 if rows == columns else 2  # the mirrored tile is never computed
        products = (signed[:, rows] @ tile) * signed[:, columns]
        energy -= copies * products.sum(axis=1, dtype=np.float64)
    return energy
