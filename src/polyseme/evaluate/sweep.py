"""Scoring every setting on a task, each against `full`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polyseme.evaluate.measures import defined
from polyseme.evaluate.recommend import recommend
from polyseme.evaluate.settings import Setting
from polyseme.evaluate.spaces import make_spaces
from polyseme.evaluate.tasks.base import MeasuredView, Task
from polyseme.evaluate.tasks.bootstrap import percentile_interval, resampled_scores
from polyseme.results.evaluation import Evaluation, Score
from polyseme.runtime.progress import Progress
from polyseme.store.manifest import FULL
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import VectorSpace
from polyseme.types import FitOn, Metric


@dataclass(frozen=True, kw_only=True)
class Sweep:
    """The settings to score, and how. It can run any task.

    Attributes:
        snapshot: The store.
        settings: The saved views and other settings, by name.
        metrics: The distances under which each is scored.
        fit_on: Whether settings are fitted on the store's vectors or on those that are scored.
        tolerance: The loss of score that the recommendation may accept.
        progress: Where to show progress.
    """

    snapshot: Snapshot
    settings: dict[str, Setting]
    metrics: Sequence[Metric]
    fit_on: FitOn
    tolerance: float
    progress: Progress

    def run(self, task: Task) -> Evaluation:
        """Score every setting on `task`. The result is plain data that needs no store."""
        made = make_spaces(self.snapshot, self.settings, task, self.fit_on, self.progress)
        views = self._measure(task, made.spaces)
        rows = []
        for metric in self.metrics:
            rows += self._scores(task, views, metric, made.cut_to_rank)

        info = task.info
        return Evaluation(
            task=info.task,
            measure=info.measure,
            store=self.snapshot.root.name,
            data=info.data,
            missing=info.missing,
            items=info.items,
            item_name=info.item_name,
            encoder=self.snapshot.manifest.encoder,
            rows=tuple(rows),
            notes=info.notes + made.warnings,
            recommendation=recommend(rows, info, self.tolerance, self.snapshot, self.fit_on),
            baselines=info.baselines,
            analyses=task.analyses(views),
            _predictions=_predictions(views),
            _plots=task.plots(views),
        )

    def _measure(self, task: Task, spaces: Sequence[VectorSpace]) -> list[MeasuredView]:
        views = []
        with self.progress.bar("Scoring", len(spaces)) as advance:
            for space in spaces:
                views.append(MeasuredView(space, task.measure(space, self.metrics)))
                advance(1)
        return views

    def _scores(
        self, task: Task, views: Sequence[MeasuredView], metric: Metric, cut_to_rank: set[str]
    ) -> list[Score]:
        """Return each view's row under one metric."""
        all_items = np.arange(task.info.items)
        values = {view.spec.name: view.measurements[metric].values for view in views}
        scores = {name: task.score(values[name], all_items) for name in values}
        resampled = {name: resampled_scores(task, values[name]) for name in values}

        rows = []
        for view in views:
            name = view.spec.name
            difference = None
            interval = None
            if FULL in values:  # without full vectors there is nothing to differ from
                difference = defined(scores[name] - scores[FULL])
                interval = percentile_interval(resampled[name] - resampled[FULL])
            measurement = view.measurements[metric]
            row = Score(
                view=name,
                method=view.spec.method,
                dtype=view.spec.dtype,
                saved=self.settings[name].is_saved,
                layer=self.settings[name].layer,
                axes=view.spec.axes,
                cut_to_rank=name in cut_to_rank,
                bytes_per_vector=view.spec.bytes_per_vector,
                metric=metric,
                score=defined(scores[name]),
                difference=difference,
                interval=interval,
                query_seconds=measurement.seconds,
                fitted_on=view.spec.fitted_on,
                precision=measurement.precision,
                recall=measurement.recall,
                accuracy=measurement.accuracy,
                threshold=measurement.threshold,
                auc=measurement.auc,
                change_agreement=measurement.change_agreement,
                by_set=measurement.by_set,
                by_pos=measurement.by_pos,
                b_cubed=measurement.b_cubed,
                clusters=measurement.clusters,
                gain_interval=measurement.gain_interval,
                b_cubed_gain_interval=measurement.b_cubed_gain_interval,
            )
            rows.append(row)
        return rows


def _predictions(views: Sequence[MeasuredView]) -> dict[str, dict[str, str]]:
    """Return the answers for each "view.metric", if the task gives any."""
    predictions = {}
    for view in views:
        for metric, measurement in view.measurements.items():
            if measurement.predictions is not None:
                predictions[f"{view.spec.name}.{metric}"] = measurement.predictions
    return predictions
