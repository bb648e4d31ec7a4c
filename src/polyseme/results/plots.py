"""The data behind an evaluation's figures, which `reports.evaluation` draws."""

from dataclasses import dataclass

from polyseme.types import Doubles, Mask, Metric, Rows, Vectors


@dataclass(frozen=True, kw_only=True)
class RocCurve:
    """One view's ranking of the items, under one metric.

    Attributes:
        view: The view's name.
        method: Its compression method.
        axes: Its number of axes.
        scores: A score for each item. Higher means more likely positive.
        auc: The area under the curve.
    """

    view: str
    method: str
    axes: int
    scores: Doubles
    auc: float


@dataclass(frozen=True, kw_only=True)
class Roc:
    """How well each view tells positive items from negative ones.

    Attributes:
        positives: What the curves detect, such as "words that changed".
        gold: For each item, whether it is positive.
        curves: For each metric, a curve for each view.
    """

    positives: str
    gold: Mask
    curves: dict[Metric, list[RocCurve]]


@dataclass(frozen=True, kw_only=True)
class CumulativeCurve:
    """Spearman's correlation with the gold when only the first n axes of one view are used.

    Attributes:
        axis_counts: The values of n, rising.
        correlations: For each metric, the correlation at each n.
    """

    axis_counts: list[int]
    correlations: dict[Metric, list[float]]


@dataclass(frozen=True, kw_only=True)
class Cumulative:
    """How the ranking of changed words improves as axes are added.

    Attributes:
        curves: A curve for each method. That of `full` has one point, at all of its axes.
        sample_size: The most usages of a word in one period that a Euclidean curve uses.
        sampled_words: How many words had more, and so were sampled.
    """

    curves: dict[str, CumulativeCurve]
    sample_size: int
    sampled_words: int


@dataclass(frozen=True, kw_only=True)
class PairDifferences:
    """How far the two usages of each pair lie apart on each of the first axes.

    Attributes:
        same: For each pair, whether its usages have the same sense.
        by_method: For each method, the absolute differences, as pairs by axes.
    """

    same: Mask
    by_method: dict[str, Vectors]


@dataclass(frozen=True, kw_only=True)
class SensePicture:
    """Usages of frequent senses in two dimensions, before and after masking.

    Attributes:
        senses: The senses' names.
        labels: For each usage, the position of its sense in `senses`.
        points: For "unmasked" and for the view with the masks, the usages' two coordinates.
    """

    senses: list[str]
    labels: Rows
    points: dict[str, Doubles]


Plot = Roc | Cumulative | PairDifferences | SensePicture
