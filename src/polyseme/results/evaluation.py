"""What an evaluation returns, with the data behind its figures."""

from dataclasses import dataclass, field
from typing import Literal

from polyseme.errors import InputError, listing
from polyseme.reprs import ShortRepr
from polyseme.results.base import Table
from polyseme.text.formatting import counted
from polyseme.types import Doubles, EncoderSpec, Mask, Metric, Rows, Vectors

RESAMPLES = 1000  # of the bootstrap behind each interval
FREQUENT_USAGES = 100  # a sense is frequent if it has more usages than this
NOT_QUALITY = (
    "This measures agreement with the full vectors, and not quality. A view that differs from "
    "them may do better on gold, as sense axes often do."
)
# How tables, figures and sentences name each value of `Evaluation.measure`.
TASK_MEASURE_NAMES = {
    "f1": "F1",
    "auc": "AUC",
    "spearman": "Spearman",
    "overlap": "overlap",
    "ari": "ARI",
}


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


@dataclass(frozen=True, kw_only=True)
class Score(ShortRepr):
    """How well one view does on the task, under one metric.

    Attributes:
        view: The name of a saved view, or a setting such as "pca:10%".
        method: The compression method, or "full".
        dtype: The type in which each axis is stored.
        saved: Whether the store holds this view. Otherwise it was made only to be scored.
        layer: The one encoder layer that was scored, in a sweep over layers.
        axes: The number of axes kept. For sense masks, the mean over the senses.
        cut_to_rank: Whether the fitted vectors differed along fewer axes than were asked for.
        bytes_per_vector: The space that one vector takes.
        index_bytes_per_vector: What the search index of a large store adds to that, if it has one.
        metric: The distance that was used.
        score: The task's main measure, or None where it is undefined.
        difference: `score` minus the score of `full` under the same metric.
        interval: The 95% interval of `difference`, from a paired bootstrap over the task's items.
        query_seconds: The time that the task's distances took, with the vectors in memory.
        fitted_on: The data on which the view was fitted.
        precision: For WSD, the share of the answers that are right.
        recall: For WSD, the share of the instances that are answered rightly.
        accuracy: For WiC with development pairs, the share of pairs that `threshold` gets right.
        threshold: The distance up to which two usages count as having the same sense.
        auc: For WiC, and for change with binary gold, the area under the ROC curve.
        change_agreement: For fidelity, Spearman's correlation with the change scores of `full`.
        by_set: For WSD, F1 on each data set.
        by_pos: For WSD, F1 on each part of speech.
        b_cubed: For senses, the words' mean B-cubed F1.
        clusters: For senses, the mean number of clusters that a word gets.
        gain_interval: For senses, the 95% interval of `score` minus the score of one cluster.
        b_cubed_gain_interval: The same for `b_cubed`.
    """

    view: str
    method: str
    dtype: str
    saved: bool
    layer: int | None
    axes: int
    cut_to_rank: bool
    bytes_per_vector: int
    index_bytes_per_vector: int | None = None
    metric: Metric
    score: float | None
    difference: float | None
    interval: tuple[float, float] | None
    query_seconds: float = field(compare=False)
    fitted_on: str | None
    precision: float | None = None
    recall: float | None = None
    accuracy: float | None = None
    threshold: float | None = None
    auc: float | None = None
    change_agreement: float | None = None
    by_set: dict[str, float] | None = None
    by_pos: dict[str, float] | None = None
    b_cubed: float | None = None
    clusters: float | None = None
    gain_interval: tuple[float, float] | None = None
    b_cubed_gain_interval: tuple[float, float] | None = None


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """The score of a way to do the task that uses no vectors.

    Attributes:
        name: "first sense" (WordNet's), "most frequent sense" (among the store's labels), or
            "one cluster" (for all of a word's usages).
        score: The task's main measure.
        by_set: For WSD, F1 on each data set.
        by_pos: For WSD, F1 on each part of speech.
        b_cubed: For senses, the words' mean B-cubed F1.
    """

    name: str
    score: float
    by_set: dict[str, float]
    by_pos: dict[str, float]
    b_cubed: float | None = None


@dataclass(frozen=True, kw_only=True)
class MaskAnalysis(ShortRepr):
    """What one view's sense masks do to the senses. A figure that can't be measured is None.

    Attributes:
        view: The view or setting that has the masks.
        frequent_senses: How many senses have over 100 usages. The cosines are of these alone.
        cosine: The mean cosine between two usages of one sense: "unmasked", "masked", and with
            "random" masks of the same size.
        held_out_cosine: The same, with masks trained on one half of each sense's usages and
            applied to the other half.
        path_correlation: Spearman's correlation between the cosine of two senses' mean vectors
            and their path similarity in WordNet: "unmasked" and "masked".
        masked_by_pos: The mean number of axes that a sense loses, for each part of speech.
        masked_by_sense: The number of axes that each frequent sense loses.
        discarded_only_score: F1 when each sense keeps only the axes that its mask discards.
    """

    view: str
    frequent_senses: int
    cosine: dict[str, float | None]
    held_out_cosine: dict[str, float | None]
    path_correlation: dict[str, float | None]
    masked_by_pos: dict[str, float]
    masked_by_sense: dict[str, int]
    discarded_only_score: float | None


@dataclass(frozen=True, kw_only=True)
class Recommendation:
    """The smallest setting that is shown to score within a tolerance of `full`.

    Attributes:
        status: "found", "keep full" if every smaller setting loses too much, or "undecided".
        tolerance: The loss of score that was accepted.
        summary: The advice in words.
        view: The setting, if one was found.
        metric: The distance to use with it.
        command: The command that makes it the store's default view.
    """

    status: Literal["found", "keep full", "undecided"]
    tolerance: float
    summary: str
    view: str | None = None
    metric: Metric | None = None
    command: str | None = None


@dataclass(frozen=True, kw_only=True)
class Evaluation(Table[Score]):
    """The scores of every view on one task.

    Attributes:
        rows: A score for each metric and view.
        task: "wsd", "wic", "change", "senses" or "fidelity".
        measure: What a row's `score` is: "f1", "auc", "spearman", "ari" or "overlap".
        store: The name of the store's folder.
        data: What was scored, such as the name of the gold file.
        items: How many instances, pairs, words or queries were scored.
        item_name: Which of these they are.
        encoder: The encoder that made the vectors.
        missing: The gold that could not be scored, and was left out on request.
        notes: What else a reader of the scores should know.
        recommendation: The smallest setting that is good enough.
        baselines: For WSD and senses, the scores that can be had without vectors.
        analyses: For WSD on request, an analysis of each view that has sense masks.
    """

    task: str
    measure: str
    store: str
    data: str
    items: int
    item_name: str
    encoder: EncoderSpec
    missing: tuple[str, ...]
    notes: tuple[str, ...]
    recommendation: Recommendation
    baselines: tuple[Baseline, ...] = ()
    analyses: tuple[MaskAnalysis, ...] = ()
    # For each "view.metric", the sense that each instance got.
    _predictions: dict[str, dict[str, str]] = field(default_factory=dict, repr=False, hash=False)
    # Plots hold arrays, which `==` can't compare as a whole.
    _plots: tuple[Plot, ...] = field(default=(), repr=False, compare=False)

    @property
    def metrics(self) -> list[Metric]:
        """The metrics that were scored, in the order of the rows."""
        return list(dict.fromkeys(row.metric for row in self.rows))

    def require_same_data(self, other: "Evaluation") -> None:
        """Refuse an evaluation that can't be shown beside this one.

        Raises:
            InputError: If the two differ in their task, their metrics or what they scored.
        """
        if self._basis() != other._basis() or self.missing != other.missing:
            raise InputError(
                f"{self._basis()} can't be shown beside {other._basis()}. "
                "Score both on the same data."
            )

    def _basis(self) -> str:
        """Say what was scored, as in "change (cosine) on 46 words without ounce"."""
        metrics = " and ".join(sorted(self.metrics))
        basis = f"{self.task} ({metrics})"
        # Fidelity has no gold to share: each store is compared with itself.
        if self.task != "fidelity":
            basis += f" on {counted_items(self.items, self.item_name)}"
        if self.missing:
            basis += f" without {listing(self.missing)}"
        return basis


def counted_items(count: int, item_name: str) -> str:
    """Return a count of a task's items, whose name is given in the plural: "500 queries"."""
    if count == 1:  # only the gold of WSD or of senses can be so small
        return counted(count, item_name.removesuffix("s"))
    return f"{count:,} {item_name}"
