"""A confidence interval for a change score, by a jackknife over documents.

The method is the stratified delete-a-group jackknife. The documents of period h are put into G_h
groups, and the score is computed again without each group in turn. Then

    v_h = (G_h - 1) * the variance of those G_h scores
    df = (v_1 + v_2)^2 / (v_1^2 / (G_1 - 1) + v_2^2 / (G_2 - 1))    (Welch-Satterthwaite)
    interval = score +- t(0.975, df) * sqrt(v_1 + v_2)
"""

import numpy as np

from polyseme.query.change.measures import Comparison, compare_unions, has_interval
from polyseme.query.change.pooling import POOLED_MEASURES, Arrangements, pooled_scores
from polyseme.query.change.strata import WeightedMean, places_by_value, stratum_weights
from polyseme.runtime.supervision import checkpoint
from polyseme.types import Doubles, Mask, Measure, Metric, Rows, Vectors

_MOST_GROUPS = 32  # in each period
_QUANTILE = 0.975  # of Student's t, for a two-sided 95% interval
_TINY = 1e-30  # keeps the degrees of freedom defined where no score varies


def jackknife_interval(
    vectors: Vectors,
    first_count: int,
    starts_document: Mask,
    metric: Metric,
    measure: Measure,
    values: Rows | None = None,
) -> tuple[float, float] | tuple[None, None]:
    """Return the 95% interval of the score between the first `first_count` vectors and the rest.

    `starts_document` marks the first usage of each document, and `values` are those of a control.
    There is no interval if leaving out a group leaves too few usages, or if the measure has none.
    """
    if not has_interval(measure):
        return None, None
    first_groups = _groups(starts_document[:first_count])
    second_groups = _groups(starts_document[first_count:])
    group_counts = np.array([first_groups.max() + 1, second_groups.max() + 1])
    groups = np.concatenate([first_groups, second_groups + group_counts[0]])

    members = _leave_one_out(group_counts)
    if values is None:
        comparison, _ = _compare(vectors, groups, members, metric, measure)
        scores = comparison.scores[:, 0, 1]
    else:
        scores = _controlled_scores(vectors, first_count, groups, members, values, metric, measure)
    if np.isnan(scores).any():
        return None, None

    score = scores[-1]
    margin = _margin_of_error(scores[:-1], group_counts)
    # The interval stops at zero, unless the score itself is below it, as an energy distance can be.
    low = max(score - margin, min(score, 0))
    return float(low), float(score + margin)


def _compare(
    vectors: Vectors, groups: Rows, members: Doubles, metric: Metric, measure: Measure
) -> tuple[Comparison, Doubles]:
    """Compare the periods in each arrangement, and count their usages: (arrangements, 2)."""
    checkpoint()
    its_groups, counts = np.unique(groups, return_counts=True)
    its_members = members[:, :, its_groups]
    by_group = vectors[np.argsort(groups, kind="stable")]
    return compare_unions(by_group, counts, its_members, metric, measure), its_members @ counts


def _controlled_scores(
    vectors: Vectors,
    first_count: int,
    groups: Rows,
    members: Doubles,
    values: Rows,
    metric: Metric,
    measure: Measure,
) -> Doubles:
    """Return the score of each arrangement, with the weights that its own counts give."""
    numbers = np.arange(len(members))
    over_strata = WeightedMean((len(members),))
    counts = []
    within = []
    for places in places_by_value(values):
        comparison, sizes = _compare(vectors[places], groups[places], members, metric, measure)
        weights = stratum_weights(sizes[:, 0], sizes[:, 1])
        over_strata.add(comparison.scores[:, 0, 1], weights, at=numbers)
        counts.append(sizes)
        within.append(comparison.within)
    if measure not in POOLED_MEASURES:
        return over_strata.result()

    _, strata = np.unique(values, return_inverse=True)
    arrangements = Arrangements(
        strata=strata,
        first_count=first_count,
        is_kept=np.asarray(members.any(axis=1))[:, groups],
        counts=np.stack(counts, axis=1),
        within=np.stack(within, axis=1),
    )
    return pooled_scores(vectors, arrangements, metric, measure)


def _groups(starts_document: Mask) -> Rows:
    """Return the group of each usage of one period. Documents go to the groups in turn."""
    documents = np.cumsum(starts_document) - 1
    return documents % _MOST_GROUPS


def _leave_one_out(group_counts: Rows) -> Doubles:
    """Return which groups make up each period, in the shape (groups + 1, periods, groups).

    Arrangement g leaves out group g, and the last one leaves out nothing.
    """
    groups = group_counts.sum()
    is_kept = 1 - np.eye(groups + 1, groups)
    is_in_period = np.repeat(np.eye(2), group_counts, axis=1)
    return np.asarray(is_kept[:, None] * is_in_period)


def _margin_of_error(replicates: Doubles, group_counts: Rows) -> float:
    """Return half the interval's width. `replicates` has the score without each group."""
    from scipy.special import stdtrit

    freedom = group_counts - 1
    by_period = np.split(replicates, [group_counts[0]])
    variances = freedom * [scores.var() for scores in by_period] + _TINY
    welch_freedom = variances.sum() ** 2 / (variances**2 / freedom).sum()
    return float(stdtrit(welch_freedom, _QUANTILE) * np.sqrt(variances.sum()))
