"""Scoring every setting on a task, each against `full`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from polyseme.compress.dispatch import fit_view
from polyseme.compress.fitting import FitContext, FitData
from polyseme.compress.methods import SWT
from polyseme.errors import StoreError
from polyseme.evaluate.measures import defined
from polyseme.evaluate.recommend import recommend
from polyseme.evaluate.settings import Setting, layer_columns
from polyseme.evaluate.tasks.base import Outcome, Run, Task
from polyseme.evaluate.tasks.wsd import WsdTask
from polyseme.results.evaluation import Evaluation, Score
from polyseme.results.plots import Plot
from polyseme.runtime.progress import Progress
from polyseme.store.manifest import FULL, ViewSpec, read_manifest
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import UnsavedVectorSpace, VectorSpace
from polyseme.types import Doubles, FitOn, Metric

RESAMPLES = 1000
_RESAMPLES_AT_ONCE = 50


@dataclass(frozen=True, kw_only=True)
class Sweep:
    snapshot: Snapshot
    settings: dict[str, Setting]
    metrics: Sequence[Metric]
    fit_on: FitOn
    tolerance: float
    progress: Progress

    def run(self, task: Task) -> Evaluation:
        spaces, cut, notes = self._spaces(task)
        runs = [Run(space, {metric: Outcome() for metric in self.metrics}) for space in spaces]
        with self.progress.bar("Scoring", len(runs)) as advance:
            for run in runs:
                task.run(run.space, run.outcomes)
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
            notes=about.notes + notes,
            recommendation=recommend(rows, about, self.tolerance, self.snapshot, self.fit_on),
            baselines=about.baselines,
            analyses=task.analyses(runs) if isinstance(task, WsdTask) else (),
            _predictions={
                f"{run.space.spec.name}.{metric}": outcome.answers
                for run in runs
                for metric, outcome in run.outcomes.items()
                if outcome.answers is not None
            },
            _plots=partial(self._plots, task, runs),
        )

    def _plots(self, task: Task, runs: list[Run]) -> list[Plot]:
        try:
            return task.plots(runs)
        except StoreError as error:
            root, then = self.snapshot.root, self.snapshot.manifest.generation
            if read_manifest(root).generation == then:
                raise
            raise StoreError(
                f"{root} has changed since it was evaluated. Evaluate it again for the figures."
            ) from error

    def _spaces(self, task: Task) -> tuple[list[VectorSpace], set[str], tuple[str, ...]]:
        """Each setting's vectors, the names of those cut to the rank, and notes on the fit."""
        if all(setting.is_saved for setting in self.settings.values()):
            return [VectorSpace(self.snapshot, name) for name in self.settings], set(), ()
        full = VectorSpace(self.snapshot, FULL)
        data = FitData.of_store(full) if self.fit_on == "store" else task.scored_vectors()
        context = FitContext(data, full, self.progress)
        notes = []
        spaces, cut = [], set[str]()
        for name, setting in self.settings.items():
            base = full if setting.layer is None else _layer_space(full, setting.layer)
            if (method := setting.method) is None:
                spaces.append(VectorSpace(self.snapshot, name) if setting.is_saved else base)
            elif isinstance(method, SWT) and isinstance(task, WsdTask):
                spaces.append(task.masked_space(base, method, name))
            else:
                fitted = fit_view(method, name, context)
                if fitted.warning and fitted.warning not in notes:
                    notes.append(fitted.warning)
                spaces.append(UnsavedVectorSpace(full, fitted.spec, fitted.transform.apply))
                cut |= {name} if fitted.is_cut else set()
        return spaces, cut, tuple(notes)

    def _rows(self, task: Task, runs: list[Run], metric: Metric, cut: set[str]) -> list[Score]:
        everything, full = np.arange(task.about.items), runs[0].outcomes[metric]
        full_score, full_draws = task.score(full.values, everything), _draws(task, full)
        if not self.snapshot.manifest.has_full:  # nothing to differ from
            full_score, full_draws = full_score * np.nan, full_draws * np.nan
        rows = []
        for run in runs:
            spec, outcome = run.space.spec, run.outcomes[metric]
            score = task.score(outcome.values, everything)
            rows.append(
                Score(
                    view=spec.name,
                    method=spec.method,
                    dtype=spec.dtype,
                    saved=self.settings[spec.name].is_saved,
                    layer=self.settings[spec.name].layer,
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


def _layer_space(full: VectorSpace, layer: int) -> VectorSpace:
    columns = layer_columns(full.snapshot.manifest.encoder, layer)
    spec = ViewSpec(name=f"layer:{layer}", method="layer", axes=columns.stop - columns.start)
    return UnsavedVectorSpace(full, spec, lambda vectors: np.ascontiguousarray(vectors[:, columns]))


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
