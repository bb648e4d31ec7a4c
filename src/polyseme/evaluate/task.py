"""What the sweep needs of a task, and the measures that tasks use. To add one, subclass `Task`.

`f1`, `spearman` and `roc_auc` work along the last axis: arrays of shape (..., items) give a result
of shape (...). That lets the bootstrap score many resamples in one call. A result is NaN where the
measure is undefined.

For the bootstrap, a task's items are drawn with replacement many times. A view and `full` are both
scored on each resample, and the middle 95% of the differences is the interval.
"""

import hashlib
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from polyseme.compress.fitting import FitData
from polyseme.compress.methods import SWT
from polyseme.encoder.base import Encoded
from polyseme.encoder.factory import load_encoder
from polyseme.evaluate.settings import masks_not_scorable
from polyseme.results.evaluation import RESAMPLES, Baseline, MaskAnalysis, Plot, Roc, RocCurve
from polyseme.runtime.progress import Progress
from polyseme.store.cache import Arrays, cached
from polyseme.store.manifest import ViewSpec
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.store.vectors import to_float16
from polyseme.text.words import plain_targets
from polyseme.types import Device, Doubles, EncoderSpec, Mask, Metric, Rows, Target

_RESAMPLES_AT_ONCE = 50  # bounds the memory
_PERCENTILES = (2.5, 97.5)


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


@dataclass(frozen=True, kw_only=True)
class TaskInfo:
    """What a task scores. Attributes that are not listed here go into `Evaluation` as they are.

    Attributes:
        fewest_items: With fewer items than this, a bootstrap interval says nothing.
        shortage: How the recommendation begins when the items are too few to decide.
    """

    task: str
    measure: str
    data: str
    items: int
    item_name: str
    fewest_items: int
    shortage: str = "Too little gold"
    missing: tuple[str, ...] = ()
    baselines: tuple[Baseline, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Measurement:
    """What a task found for one view under one metric.

    The attributes from `precision` on are the task's secondary measures, as `Score` describes them.

    Attributes:
        values: A value, or a row of them, for each item. `Task.score` makes the main measure of
            these, on all the items and on each bootstrap resample.
        seconds: The time that the distances took.
        predictions: For WSD, the sense that each answered instance got, by id.
    """

    values: Doubles
    seconds: float
    predictions: dict[str, str] | None = None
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

    def secondary(self) -> dict[str, Any]:
        """Return the secondary measures, by name."""
        others = ("values", "seconds", "predictions")
        return {name: value for name, value in vars(self).items() if name not in others}


@dataclass(frozen=True)
class MeasuredView:
    """A view's vectors, and what a task found for them under each metric."""

    space: VectorSpace
    measurements: dict[Metric, Measurement]

    @property
    def spec(self) -> ViewSpec:
        """The view's name, method and size."""
        return self.space.spec

    @property
    def metrics(self) -> list[Metric]:
        """The metrics under which it was measured."""
        return list(self.measurements)


class Task(ABC):
    """Something to score views on. It has items, such as words or pairs, that can be resampled."""

    info: TaskInfo

    @abstractmethod
    def scored_vectors(self) -> FitData:
        """Return the full vectors that the task scores, to fit on. They come without labels."""

    @abstractmethod
    def measure(self, space: VectorSpace, metrics: Sequence[Metric]) -> dict[Metric, Measurement]:
        """Do the task with one view, under each metric. Views may come in any order."""

    def score(self, values: Doubles, items: Rows) -> Doubles:
        """Return the main measure of a measurement's `values`, on the items at these positions.

        `items` has the shape (items,) for one score, or (resamples, items) for one a resample.
        Unless a task has another measure, it is the mean.
        """
        return np.asarray(values[items].mean(axis=-1))

    def masked_space(self, base: VectorSpace, method: SWT, name: str) -> VectorSpace:
        """Train sense masks for the vectors of `base`, if the task can score such masks."""
        raise masks_not_scorable(name)

    def analyses(self, views: Sequence[MeasuredView]) -> tuple[MaskAnalysis, ...]:
        """Return any analyses of the views that go beyond their scores."""
        return ()

    def plots(self, views: Sequence[MeasuredView]) -> tuple[Plot, ...]:
        """Return the data of the task's own figures. Every evaluation pays for computing it."""
        return ()


class Stopwatch:
    """The time spent on a task's distances, apart from reading the vectors."""

    def __init__(self) -> None:
        self.seconds = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        """Add the time of the work inside to `seconds`."""
        start = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - start


def resampled_scores(task: Task, values: Doubles) -> Doubles:
    """Return the task's measure on each resample, in an array of shape (RESAMPLES,).

    The seed is fixed, so every view gets the same resamples. That is what pairs them.
    """
    rng = np.random.default_rng(0)
    items = task.info.items
    scores = []
    for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE):
        resamples = rng.integers(items, size=(_RESAMPLES_AT_ONCE, items))
        scores.append(task.score(values, resamples))
    return np.concatenate(scores)


def percentile_interval(differences: Doubles) -> tuple[float, float] | None:
    """Return the range of the middle 95% of the differences, or None if most are undefined."""
    usable = differences[~np.isnan(differences)]
    if len(usable) < len(differences) / 2:
        return None
    low, high = np.percentile(usable, _PERCENTILES)
    return float(low), float(high)


def roc_plot(positives: str, gold: Mask, views: Sequence[MeasuredView]) -> Roc:
    """Return a curve for each view and metric. Higher values must speak for a positive item."""
    curves: dict[Metric, list[RocCurve]] = {}
    for view in views:
        for metric, measurement in view.measurements.items():
            curve = RocCurve(
                view=view.spec.name,
                method=view.spec.method,
                axes=view.spec.axes,
                scores=measurement.values,
                auc=float(roc_auc(measurement.values, gold)),
            )
            curves.setdefault(metric, []).append(curve)
    return Roc(positives=positives, gold=gold, curves=curves)


def widest_by_method(views: Sequence[MeasuredView]) -> dict[str, MeasuredView]:
    """Return each method's largest view. Its smaller views are the first axes of that one."""
    widest: dict[str, MeasuredView] = {}
    for view in views:
        so_far = widest.get(view.spec.method, view)
        if view.spec.bytes_per_vector >= so_far.spec.bytes_per_vector:
            widest[view.spec.method] = view
    return widest


@dataclass(frozen=True)
class CachingEncoder:
    """A store's encoder, which is loaded only for data that it has not encoded before."""

    snapshot: Snapshot
    device: Device
    progress: Progress

    def encode(self, targets: Sequence[Target]) -> Encoded:
        """Return the targets' vectors, rounded to float16 as the store's own are."""
        return self.encode_with(self.snapshot.manifest.encoder, targets)

    def encode_with(self, spec: EncoderSpec, targets: Sequence[Target]) -> Encoded:
        """Do the same with another model than the store's, such as one that reads definitions."""

        def compute() -> Arrays:
            encoder = load_encoder(spec, self.device)
            with self.progress.bar("Encoding the evaluation data", len(targets)) as advance:
                vectors, found = encoder.encode(targets, advance)
            return {"vectors": to_float16(vectors), "found": found}

        arrays = cached(self.snapshot.root, "encoded", _cache_key(spec, targets), compute)
        return Encoded(arrays["vectors"].astype(np.float32), arrays["found"])


def _cache_key(spec: EncoderSpec, targets: Sequence[Target]) -> str:
    # A model may move, and its revision says which one it is.
    settings = asdict(replace(spec, model=""))
    # Unset settings stay out of the key, so that a new one does not outdate every cache.
    settings = {name: value for name, value in settings.items() if value is not None}
    return hashlib.sha256(msgspec.json.encode([settings, plain_targets(targets)])).hexdigest()
