"""Semantic change, scored against graded and binary gold."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from polyseme.compress.fitting import FitData
from polyseme.errors import InputError
from polyseme.errors.wording import listing, option
from polyseme.evaluate.measures import defined, roc_auc, spearman
from polyseme.evaluate.tasks.base import MeasuredView, Measurement, Task, TaskInfo
from polyseme.evaluate.tasks.cumulative_apd import SAMPLE_SIZE, cumulative_apd
from polyseme.evaluate.tasks.period_usages import (
    PeriodUsages,
    measure_change,
    period_vectors,
    split_by_period,
)
from polyseme.evaluate.tasks.plot_data import roc_plot, widest_by_method
from polyseme.query.change.measures import FEWEST_USAGES
from polyseme.query.subset_names import find_subset
from polyseme.query.subsets import Subset
from polyseme.readers.gold.change import ChangeGold, read_change_gold
from polyseme.results.plots import Cumulative, CumulativeCurve, Plot
from polyseme.store.manifest import FULL
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.text.formatting import CHANGE_MEASURE_NAMES, counted
from polyseme.types import Doubles, Measure, Metric, Rows

_FEWEST_WORDS = 3
_CURVE_POINTS = 40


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
        rows = np.unique(np.concatenate([usages.rows for usages in self._words]))
        full = VectorSpace(self._snapshot, FULL)
        return FitData(f"the {counted(len(rows), 'scored vector')}", rows, full.vectors)

    def measure(self, space: VectorSpace, metrics: Sequence[Metric]) -> dict[Metric, Measurement]:
        measurements = {}
        by_metric = measure_change(space, self._words, metrics, self._change_measure)
        for metric, scores in by_metric.items():
            auc = defined(roc_auc(scores.values, self._changed))
            measurements[metric] = replace(scores, auc=auc)
        return measurements

    def score(self, values: Doubles, items: Rows) -> Doubles:
        return spearman(values[items], self._graded[items])

    def plots(self, views: Sequence[MeasuredView]) -> tuple[Plot, ...]:
        plots: list[Plot] = []
        has_both_classes = self._changed.any() and not self._changed.all()
        if has_both_classes:
            plots.append(roc_plot("words that changed", self._changed, views))
        if self._change_measure == "apd":  # the only one whose sums carry over from axis to axis
            plots.append(self._cumulative_plot(views))
        return tuple(plots)

    def _cumulative_plot(self, views: Sequence[MeasuredView]) -> Cumulative:
        curves = {}
        sampled_words = 0
        for method, view in widest_by_method(views).items():
            if method == FULL:  # its axes are in no order, so its first few mean nothing
                curves[method] = self._single_point(view)
                continue
            curves[method] = self._curve(view)
            if "euclidean" in view.metrics:
                sampled_words = sum(usages.larger_count > SAMPLE_SIZE for usages in self._words)
        return Cumulative(curves=curves, sample_size=SAMPLE_SIZE, sampled_words=sampled_words)

    def _single_point(self, view: MeasuredView) -> CumulativeCurve:
        correlations = {
            metric: [float(spearman(measurement.values, self._graded))]
            for metric, measurement in view.measurements.items()
        }
        return CumulativeCurve(axis_counts=[view.spec.axes], correlations=correlations)

    def _curve(self, view: MeasuredView) -> CumulativeCurve:
        """Correlate the gold with the APDs on the first n axes, at even steps of log n."""
        axes = view.spec.axes
        axis_counts = sorted({round(n) for n in np.geomspace(min(2, axes), axes, _CURVE_POINTS)})
        apds = {metric: np.empty((len(axis_counts), len(self._words))) for metric in view.metrics}
        for position, (first, second) in enumerate(period_vectors(view.space, self._words)):
            for metric in view.metrics:
                apds[metric][:, position] = cumulative_apd(first, second, axis_counts, metric)
        correlations = {metric: spearman(apds[metric], self._graded).tolist() for metric in apds}
        return CumulativeCurve(axis_counts=axis_counts, correlations=correlations)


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
        gold_spellings[usages.word]: usages
        for usages in split_by_period(snapshot, sorted(gold_spellings), periods)
        if usages.smaller_count >= least
    }
