"""The measures by which tasks score a view.

`f1`, `spearman` and `roc_auc` work along the last axis: arrays of shape (..., items) give a result
of shape (...). That lets the bootstrap score many resamples in one call. A result is NaN where the
measure is undefined.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from polyseme.types import Doubles, Mask, Rows


def f1(correct: NDArray[Any], answered: NDArray[Any]) -> Doubles:
    """Return F1 as the official WSD scorer has it: an unanswered instance lowers only recall.

    Both arrays hold 1 or 0 for each of n instances. With c correct answers among a answers,
    precision is P = c / a, recall is R = c / n, and

        F1 = 2 P R / (P + R) = 2 c / (a + n).
    """
    instances = correct.shape[-1]
    return _ratio(2 * correct.sum(axis=-1), answered.sum(axis=-1) + instances)


def spearman(scores: Doubles, gold: Doubles) -> Doubles:
    """Return Spearman's rank correlation, which is Pearson's correlation of the ranks.

    With x and y the ranks of the n scores and gold values, less their mean of (n + 1) / 2,

        rho = sum(x y) / sqrt(sum(x^2) sum(y^2)).

    It is undefined if either side is constant.
    """
    mean_rank = (scores.shape[-1] + 1) / 2
    x = _ranks(scores) - mean_rank
    y = _ranks(gold) - mean_rank
    spread = np.sqrt((x * x).sum(axis=-1) * (y * y).sum(axis=-1))
    return _ratio((x * y).sum(axis=-1), spread)


def roc_auc(scores: Doubles, gold: Mask) -> Doubles:
    """Return the area under the ROC curve: how often a positive item outscores a negative one.

    With p positives, q negatives and r the sum of the positives' ranks, the Mann-Whitney statistic
    U = r - p (p + 1) / 2 counts the pairs that a positive wins, with a tie as a half, and

        AUC = U / (p q).

    It is undefined unless there are both positives and negatives.
    """
    positives = gold.sum(axis=-1)
    negatives = gold.shape[-1] - positives
    rank_sum = np.where(gold, _ranks(scores), 0).sum(axis=-1)
    wins = rank_sum - positives * (positives + 1) / 2
    return _ratio(wins, positives * negatives)


def adjusted_rand_index(senses: Rows, clusters: Rows) -> float:
    """Return how far two groupings of n usages agree on pairs: 1 if wholly, and 0 if by chance.

    With s pairs together in a sense, c in a cluster, b in both, and e = s c / (n (n - 1) / 2),

        ARI = (b - e) / ((s + c) / 2 - e).
    """
    from sklearn.metrics import adjusted_rand_score

    return float(adjusted_rand_score(senses, clusters))


def b_cubed(senses: Rows, clusters: Rows) -> float:
    """Return B-cubed F1, which is 2 P R / (P + R).

    P is the mean over the usages of the share of their cluster that has their sense, and R that of
    the share of their sense that is in their cluster. Both groupings are numbered from 0.
    """
    pairs = senses * (clusters.max() + 1) + clusters
    _, places, sizes = np.unique(pairs, return_inverse=True, return_counts=True)
    in_both = sizes[places]
    precision = np.mean(in_both / np.bincount(clusters)[clusters])
    recall = np.mean(in_both / np.bincount(senses)[senses])
    return float(2 * precision * recall / (precision + recall))


def best_threshold(distances: Doubles, same: Mask) -> float:
    """Return the threshold t that makes "the same sense if distance <= t" most accurate.

    Both arrays have one value for each pair. The number of pairs that the rule gets right is

        (same pairs up to t) - (other pairs up to t) + (all other pairs),

    whose last term does not depend on t. Of equally good thresholds, the lowest is returned.
    """
    values = np.unique(distances)
    below_all = values[:1] - 1
    midpoints = (values[:-1] + values[1:]) / 2
    candidates = np.concatenate([below_all, midpoints, values[-1:]])
    same_accepted = np.searchsorted(np.sort(distances[same]), candidates, side="right")
    others_accepted = np.searchsorted(np.sort(distances[~same]), candidates, side="right")
    return float(candidates[np.argmax(same_accepted - others_accepted)])


def defined(value: float | Doubles) -> float | None:
    """Return a single measure as results hold it: a float, or None in place of NaN."""
    return None if np.isnan(value) else float(value)


def _ranks(values: Doubles) -> Doubles:
    """Rank from 1, giving tied values the mean of their ranks."""
    from scipy.stats import rankdata  # a second to import, which queries should not pay

    return np.asarray(rankdata(values, axis=-1))


def _ratio(numerator: Any, denominator: Any) -> Doubles:
    """Divide, with NaN and no warning where the denominator is zero."""
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.nan))
