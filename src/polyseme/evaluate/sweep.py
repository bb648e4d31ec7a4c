"""Scoring every setting on a task, each against `full`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from polyseme.compress.fitting import NOT_CONVERGED, FitData, Fitter
from polyseme.compress.methods import Method
from polyseme.evaluate.measures import defined
from polyseme.evaluate.recommend import recommend
from polyseme.evaluate.result import Evaluation, Score
from polyseme.evaluate.task import Outcome, Run, Task
from polyseme.progress import Progress
from polyseme.store.manifest import FULL
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import Space, UnsavedSpace
from polyseme.types import Doubles, FitOn, Metric

RESAMPLES = 1000
_RESAMPLES_AT_ONCE = 50


@dataclass(frozen=True, kw_only=True)
class Sweep:
    snapshot: Snapshot
    settings: dict[str, Method | None]
    metrics: Sequence[Metric]
    fit_on: FitOn
    tolerance: float
    progress: Progress

    def run(self, task: Task) -> Evaluation:
        full = Space(self.snapshot, FULL)
        data = FitData.of_store(full) if self.fit_on == "store" else task.scored_vectors()
        fitter = Fitter(data, full, self.progress)
        fitted = {name: fitter.fit(how, name) for name, how in self.settings.items() if how}
        cut = {name for name, fit in fitted.items() if fit.is_cut}

        runs = []
        with self.progress.bar("Scoring", len(self.settings)) as advance:
            for name in self.settings:
                fit = fitted.get(name)
                space = (
                    UnsavedSpace(full, fit.spec, fit.transform)
                    if fit
                    else Space(self.snapshot, name)
                )
                runs.append(Run(space, {metric: Outcome() for metric in self.metrics}))
                task.run(space, runs[-1].outcomes)
                advance(1)
        rows = tuple(row for metric in self.metrics for row in self._rows(task, runs, metric, cut))

        about = task.about
        return Evaluation(
            task=about.task,
            measure=about.measure,
            store=self.snapshot.root.name,
            data=about.data,
            missing=about.missing,
            items=about.items,
            item_name=about.item_name,
            encoder=self.snapshot.manifest.encoder,
            rows=rows,
            notes=about.notes + (() if fitter.converged else (NOT_CONVERGED,)),
            recommendation=recommend(rows, about, self.tolerance, self.snapshot, self.fit_on),
            _plots=partial(task.plots, runs),
        )

    def _rows(self, task: Task, runs: list[Run], metric: Metric, cut: set[str]) -> list[Score]:
        everything, full = np.arange(task.about.items), runs[0].outcomes[metric]
        full_score, full_draws = task.score(full.values, everything), _draws(task, full)
        rows = []
        for run in runs:
            spec, outcome = run.space.spec, run.outcomes[metric]
            score = task.score(outcome.values, everything)
            rows.append(
                Score(
                    view=spec.name,
                    method=spec.method,
                    dtype=spec.dtype,
                    saved=self.settings[spec.name] is None,
                    axes=spec.axes,
                    cut_to_rank=spec.name in cut,
                    bytes_per_vector=spec.bytes_per_vector,
                    metric=metric,
                    score=defined(score),
                    difference=defined(score - full_score),
                    interval=_interval(_draws(task, outcome) - full_draws),
                    query_seconds=outcome.seconds,
                    fitted_on=spec.fitted_on,
                    **outcome.others,
                )
            )
        return rows


def _draws(task: Task, outcome: Outcome) -> Doubles:
    """The score of each resample. The seed is fixed, so the draws of two views are paired."""
    rng, items = np.random.default_rng(0), task.about.items
    batches = range(RESAMPLES // _RESAMPLES_AT_ONCE)
    resamples = (rng.integers(items, size=(_RESAMPLES_AT_ONCE, items)) for _ in batches)
    return np.concatenate([task.score(outcome.values, resample) for resample in resamples])


def _interval(differences: Doubles) -> tuple[float, float] | None:
    usable = differences[~np.isnan(differences)]
    if len(usable) < len(differences) / 2:
        return None
    low, high = np.percentile(usable, [2.5, 97.5])
    return float(low), float(high)
