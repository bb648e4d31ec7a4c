"""Semantic change, scored against graded and binary gold."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from polyseme.compress.fitting import FitData
from polyseme.errors import InputError, listing, option
from polyseme.evaluate.task import (
    MeasuredView,
    Measurement,
    Stopwatch,
    Task,
    TaskInfo,
    defined,
    roc_auc,
    roc_plot,
    spearman,
    widest_by_method,
)
from polyseme.query.change.measures import FEWEST_USAGES, average_pairwise_distance, compare_two
from polyseme.query.change.samples import rows_by_period
from polyseme.query.subsets import Subset, find_subset
from polyseme.readers.gold import ChangeGold, read_change_gold
from polyseme.results.evaluation import Cumulative, CumulativeCurve, Plot
from polyseme.store.manifest import FULL
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.text.formatting import CHANGE_MEASURE_NAMES, counted
from polyseme.types import Doubles, Measure, Metric, Rows, Vectors

_SEED = 0  # the same for every view, so that all are compared on the same samples

# Euclidean APD needs every pair of usages, so a curve samples a period with more than this.
SAMPLE_SIZE = 500

_FEWEST_WORDS = 3
_CURVE_POINTS = 20  # besides the sizes that were scored


class PeriodUsages(NamedTuple):
    """The rows of one word's usages in the first period and in the second."""

    first: Rows
    second: Rows


class ChangeTask(Task):
    """Ranking words by a measure of their change between two periods.

    The items are the gold words, and their values are their scores. The main measure is Spearman's
    correlation with the graded gold. Binary gold adds the area under the ROC curve.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        gold_path: Path,
        binary_path: Path | None,
        between: tuple[str, str],
        allow_missing: bool,
        change_measure: Measure = "apd",
    ) -> None:
        first, second = (find_subset(snapshot, name) for name in between)
        gold = read_change_gold(gold_path, binary_path, (first.name, second.name))
        least = 1 if change_measure == "apd" else FEWEST_USAGES
        usages = _usages_of_gold_words(snapshot, gold, [first, second], least)

        notes = gold.notes
        missing = sorted(gold.graded.keys() - usages.keys())
        if missing:
            note = (
                f"{len(missing)} of {counted(len(gold.graded), 'gold word')} lack usages in one "
                f"period or both: {listing(missing)}."
            )
            if not allow_missing:
                remedy = f"Index them, or score the rest with {option('allow_missing', True)}."
                raise InputError(f"{note} {remedy}")
            notes += (note,)
        if len(usages) < _FEWEST_WORDS:
            raise InputError(
                f"A ranking needs {_FEWEST_WORDS} gold words with usages, not {len(usages)}."
            )

        data = f"{gold_path.absolute().name}, from {between[0]} to {between[1]}"
        if change_measure != "apd":
            data += f", by the {CHANGE_MEASURE_NAMES[change_measure]}"
        self._snapshot = snapshot
        self._change_measure = change_measure
        self._words = list(usages.values())
        self._graded = np.array([gold.graded[word] for word in usages])
        self._changed = np.array([bool(gold.binary.get(word)) for word in usages])
        self.info = TaskInfo(
            task="change",
            measure="spearman",
            data=data,
            items=len(usages),
            item_name="words",
            fewest_items=20,
            missing=tuple(missing),
            notes=notes,
        )

    def scored_vectors(self) -> FitData:
        rows = np.unique(np.concatenate([rows for usages in self._words for rows in usages]))
        full = VectorSpace(self._snapshot, FULL)
        return FitData(f"the {counted(len(rows), 'scored vector')}", rows, full.vectors)

    def measure(self, space: VectorSpace, metrics: Sequence[Metric]) -> dict[Metric, Measurement]:
        by_metric = measure_change(space, self._words, metrics, self._change_measure)
        return {
            metric: replace(scores, auc=defined(roc_auc(scores.values, self._changed)))
            for metric, scores in by_metric.items()
        }

    def score(self, values: Doubles, items: Rows) -> Doubles:
        return spearman(values[items], self._graded[items])

    def plots(self, views: Sequence[MeasuredView]) -> tuple[Plot, ...]:
        plots: list[Plot] = []
        has_both_classes = self._changed.any() and not self._changed.all()
        if has_both_classes:
            plots.append(roc_plot("words that changed", self._changed, views))
        if self._change_measure == "apd":  # the others visit more pairs, and would take too long
            plots.append(self._cumulative_plot(views))
        return tuple(plots)

    def _cumulative_plot(self, views: Sequence[MeasuredView]) -> Cumulative:
        curves = {}
        sampled_words = 0
        for method, widest in widest_by_method(views).items():
            if method == FULL:  # its axes are in no order, so its first few mean nothing
                apds = {metric: each.values[None] for metric, each in widest.measurements.items()}
                curves[method] = self._curve([widest.spec.axes], apds)
                continue
            # Even steps of log n, and each size that has a row in the table.
            steps = np.geomspace(min(2, widest.spec.axes), widest.spec.axes, _CURVE_POINTS)
            scored = {view.spec.axes for view in views if view.spec.method == method}
            axis_counts = sorted({n for n in {*map(round, steps), *scored} if n <= steps[-1]})
            curves[method] = self._curve(axis_counts, self._cumulative_apds(widest, axis_counts))
            if "euclidean" in widest.metrics:
                sampled_words = sum(max(map(len, usages)) > SAMPLE_SIZE for usages in self._words)
        return Cumulative(curves=curves, sample_size=SAMPLE_SIZE, sampled_words=sampled_words)

    def _cumulative_apds(self, view: MeasuredView, axis_counts: list[int]) -> dict[Metric, Doubles]:
        """Return the APDs on the view's first n axes, in the shape (axis counts, words)."""
        apds = {metric: np.empty((len(axis_counts), len(self._words))) for metric in view.metrics}
        for position, (first, second) in enumerate(_period_vectors(view.space, self._words)):
            for metric in view.metrics:
                apds[metric][:, position] = cumulative_apd(first, second, axis_counts, metric)
        return apds

    def _curve(self, axis_counts: list[int], apds: dict[Metric, Doubles]) -> CumulativeCurve:
        correlations = {metric: spearman(apds[metric], self._graded).tolist() for metric in apds}
        return CumulativeCurve(axis_counts=axis_counts, correlations=correlations)


def measure_change(
    space: VectorSpace,
    words: Sequence[PeriodUsages],
    metrics: Sequence[Metric],
    measure: Measure = "apd",
) -> dict[Metric, Measurement]:
    """Score each word's change between the periods, under each metric."""
    scores = {metric: np.empty(len(words)) for metric in metrics}
    stopwatches = {metric: Stopwatch() for metric in metrics}
    for position, (first, second) in enumerate(_period_vectors(space, words)):
        for metric in metrics:
            with stopwatches[metric].running():
                scores[metric][position] = compare_two(first, second, metric, measure, _SEED)
    return {
        metric: Measurement(values=scores[metric], seconds=stopwatches[metric].seconds)
        for metric in metrics
    }


def cumulative_apd(
    first: Vectors, second: Vectors, axis_counts: Sequence[int], metric: Metric
) -> list[float]:
    """Return the APD on the first n axes, for each n. Only a Euclidean one may be of a sample.

    Each is computed as a score is. Sums carried from one n to the next would round otherwise, and
    so rank words that nearly tie otherwise than the table does.
    """
    if metric == "euclidean":
        rng = np.random.default_rng(_SEED)
        first = _sample(first, rng)
        second = _sample(second, rng)
    return [average_pairwise_distance(first[:, :n], second[:, :n], metric) for n in axis_counts]


def _period_vectors(
    space: VectorSpace, words: Sequence[PeriodUsages]
) -> Iterator[tuple[Vectors, Vectors]]:
    """Yield each word's vectors in the first period and in the second."""
    for usages, vectors in space.grouped((usages, np.concatenate(usages)) for usages in words):
        boundary = len(usages.first)
        yield vectors[:boundary], vectors[boundary:]


def _usages_of_gold_words(
    snapshot: Snapshot, gold: ChangeGold, periods: Sequence[Subset], least: int
) -> dict[str, PeriodUsages]:
    """Return the usages of each gold word with `least` in each period, by the gold's spelling."""
    gold_spellings = {}
    for word in gold.graded:
        stored = snapshot.vocabulary.find(word)
        if stored:
            gold_spellings[stored] = word
    return {
        gold_spellings[word]: PeriodUsages(first, second)
        for word, first, second in rows_by_period(snapshot, sorted(gold_spellings), periods)
        if min(len(first), len(second)) >= least
    }


def _sample(vectors: Vectors, rng: np.random.Generator) -> Vectors:
    if len(vectors) <= SAMPLE_SIZE:
        return vectors
    return vectors[rng.choice(len(vectors), SAMPLE_SIZE, replace=False)]
