"""Scoring every setting on a task against `full`, and recommending the smallest that holds up."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from polyseme.compress.fitting import FitContext, FitData, Fitted
from polyseme.compress.methods import BUNDLED, SWT, WHITENED
from polyseme.compress.views import fit_view
from polyseme.errors import listing, option
from polyseme.evaluate.settings import Setting, layer_columns
from polyseme.evaluate.task import (
    MeasuredView,
    Task,
    TaskInfo,
    defined,
    percentile_interval,
    resampled_scores,
)
from polyseme.query.indices import index_bytes
from polyseme.results.evaluation import (
    TASK_MEASURE_NAMES,
    Evaluation,
    Recommendation,
    Score,
    counted_items,
)
from polyseme.runtime.progress import Progress
from polyseme.store.manifest import FULL, SENSE, ViewSpec
from polyseme.store.snapshot import Snapshot
from polyseme.store.space import UnsavedVectorSpace, VectorSpace
from polyseme.types import FitOn, Metric

_LARGEST_WORTHWHILE_SHARE = 0.9  # of the size of full
_ONLY_GOLD_CAN_TELL = (
    "Sense axes are meant to differ from full, so agreement is no reason to replace them. Only a "
    "task with gold can tell: senses, change, wic or wsd."
)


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
        spaces, fits = self._spaces(task)
        views = []
        with self.progress.bar("Scoring", len(spaces)) as advance:
            for space in spaces:
                views.append(MeasuredView(space, task.measure(space, self.metrics)))
                advance(1)
        cut_to_rank = {fit.spec.name for fit in fits if fit.is_cut}
        rows = []
        for metric in self.metrics:
            rows += self._scores(task, views, metric, cut_to_rank)

        warnings = dict.fromkeys(fit.warning for fit in fits if fit.warning)
        predictions = {
            f"{view.spec.name}.{metric}": measurement.predictions
            for view in views
            for metric, measurement in view.measurements.items()
            if measurement.predictions is not None
        }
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
            notes=(*info.notes, *warnings),
            recommendation=recommend(rows, info, self.tolerance, self.snapshot, self.fit_on),
            baselines=info.baselines,
            analyses=task.analyses(views),
            _predictions=predictions,
            _plots=task.plots(views),
        )

    def _spaces(self, task: Task) -> tuple[list[VectorSpace], list[Fitted]]:
        """Open each saved view, and fit each other setting. Return the fits too."""
        if all(setting.is_saved for setting in self.settings.values()):
            # Nothing is fitted, so this serves a store that has no full vectors too.
            return [VectorSpace(self.snapshot, name) for name in self.settings], []

        full = VectorSpace(self.snapshot, FULL)
        data = FitData.of_store(full) if self.fit_on == "store" else task.scored_vectors()
        context = FitContext(data, full, self.progress)
        spaces = []
        fits = []
        for name, setting in self.settings.items():
            base = full if setting.layer is None else _layer_space(full, setting.layer)
            if setting.is_saved:
                spaces.append(VectorSpace(self.snapshot, name))
            elif setting.method is None:
                spaces.append(base)
            elif isinstance(setting.method, SWT):
                spaces.append(task.masked_space(base, setting.method, name))
            else:
                fitted = fit_view(setting.method, name, context)
                spaces.append(UnsavedVectorSpace(full, fitted.spec, fitted.transform.apply))
                fits.append(fitted)
        return spaces, fits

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
                index_bytes_per_vector=index_bytes(view.spec),
                metric=metric,
                score=defined(scores[name]),
                difference=difference,
                interval=interval,
                query_seconds=measurement.seconds,
                fitted_on=view.spec.fitted_on,
                **measurement.secondary(),
            )
            rows.append(row)
        return rows


def _layer_space(full: VectorSpace, layer: int) -> VectorSpace:
    """Return the part of the full vectors that came from one of the concatenated layers."""
    columns = layer_columns(full.snapshot.manifest.encoder, layer)
    spec = ViewSpec(name=f"layer:{layer}", method="layer", axes=columns.stop - columns.start)
    return UnsavedVectorSpace(full, spec, lambda vectors: np.ascontiguousarray(vectors[:, columns]))


def recommend(
    rows: Sequence[Score], info: TaskInfo, tolerance: float, snapshot: Snapshot, fit_on: FitOn
) -> Recommendation:
    """Recommend the smallest setting whose whole interval is within `tolerance` of full, or above.

    This is a test of non-inferiority, so too little gold gives "undecided" and never a setting.
    So does fidelity in a store with sense axes, whose worth it does not measure.
    """

    def undecided(summary: str) -> Recommendation:
        return Recommendation(status="undecided", tolerance=tolerance, summary=summary)

    if not snapshot.manifest.has_full:
        return undecided(
            "The store has no full vectors, so there is nothing to compare its views with."
        )
    full_rows = [row for row in rows if row.view == FULL]
    full = max(full_rows, key=_score)  # under the metric that suits it best
    candidates = _candidates(rows, full)
    if not candidates:
        return undecided(
            "No smaller setting was scored, apart from any single layers and sizes cut to the rank."
        )

    passed, uncertain = _judge(candidates, full_rows, tolerance)
    measure = TASK_MEASURE_NAMES[info.measure]
    goal = f"within {tolerance:g} of full's {measure} of {_score(full):.3f}"
    if info.items < info.fewest_items or (uncertain and not passed):
        return undecided(
            f"{info.shortage} to tell: {counted_items(info.items, info.item_name)} can't show that "
            f"any smaller setting is {goal}. Score more {info.item_name}, or raise the tolerance."
        )
    is_agreement = info.task == "fidelity"
    own_sense_axes = [view.name for view in snapshot.manifest.views if view.method == SENSE]
    if is_agreement and own_sense_axes:
        finding = f"None of the smaller settings scored is {goal}."
        if passed:
            finding = f"{passed[0].view} is the smallest setting shown to be {goal}."
        return undecided(f"Keep {listing(own_sense_axes)}. {_ONLY_GOLD_CAN_TELL} {finding}")
    # Sense axes that are only tried out must not look as if they had failed.
    has_scored_sense_axes = is_agreement and any(row.method == SENSE for row in rows)
    caveats = [_ONLY_GOLD_CAN_TELL] if has_scored_sense_axes else []
    if not passed:
        summary = f"Keep the full vectors: none of the smaller settings scored is {goal}."
        summary = " ".join([summary, *caveats])
        return Recommendation(status="keep full", tolerance=tolerance, summary=summary)

    best = passed[0]
    sentences = [
        f"{best.view} with {best.metric} distance is the smallest setting shown to be {goal}, "
        f"or above it. It takes {best.bytes_per_vector:,} bytes a vector, "
        f"{best.bytes_per_vector / full.bytes_per_vector:.1%} of full."
    ]
    if uncertain and uncertain[0].bytes_per_vector < best.bytes_per_vector:
        smaller = uncertain[0].view
        sentences.append(f"{smaller} may do as well, but these {info.item_name} can't tell.")
    sentences += _advice_on_use(best, snapshot, fit_on)
    sentences += caveats
    return Recommendation(
        status="found",
        tolerance=tolerance,
        summary=" ".join(sentences),
        view=best.view,
        metric=best.metric,
        command=shlex.join(["polyseme", *_command_arguments(best, snapshot)]),
    )


def _score(row: Score) -> float:
    """Return a row's score, with 0 for an undefined one."""
    return row.score or 0


def _candidates(rows: Sequence[Score], full: Score) -> list[Score]:
    """Return the rows that could be recommended, the most welcome first.

    A size that is cut to the rank holds the fitted vectors without loss, which says nothing of
    others. And one layer is no view: it takes a new store.
    """

    def preference(row: Score) -> tuple[int, bool, bool, float]:
        needs_making = not row.saved
        needs_other_metric = row.metric != full.metric
        return row.bytes_per_vector, needs_making, needs_other_metric, -_score(row)

    most_bytes = _LARGEST_WORTHWHILE_SHARE * full.bytes_per_vector
    views = (row for row in rows if not row.cut_to_rank and row.layer is None)
    return sorted((row for row in views if row.bytes_per_vector <= most_bytes), key=preference)


def _judge(
    candidates: Sequence[Score], full_rows: Sequence[Score], tolerance: float
) -> tuple[list[Score], list[Score]]:
    """Return the candidates that are shown to be good enough, and those that may or may not be."""
    full_scores = {row.metric: _score(row) for row in full_rows}
    best_full_score = max(full_scores.values())
    passed = []
    uncertain = []
    for row in candidates:
        # An interval is of the difference from full under the row's own metric. Matching full
        # under the metric that suits it less would be too easy, so that gap must be made up too.
        least_difference = best_full_score - full_scores[row.metric] - tolerance
        low, high = row.interval or (-np.inf, np.inf)
        if low >= least_difference:
            passed.append(row)
        elif high >= least_difference:
            uncertain.append(row)
    return passed, uncertain


def _advice_on_use(row: Score, snapshot: Snapshot, fit_on: FitOn) -> list[str]:
    """Return the sentences that say what to know before making and querying the row's view."""
    sentences = []
    if row.metric != "cosine":
        sentences.append(f"Query it with {option('metric', row.metric)}.")
    command_fits_axes = row.fitted_on and not row.saved and row.method != SENSE
    if command_fits_axes and fit_on == "scored":
        if len(snapshot) <= row.axes:
            sentences.append("Index your corpus first: the command fits on the store's usages.")
        else:
            sentences.append("The command fits on the store's usages, so its axes will differ.")
    return sentences


def _command_arguments(row: Score, snapshot: Snapshot) -> list[str]:
    """Return the arguments of the command that makes the row's view the store's default."""
    root = snapshot.root
    if Path.cwd() in root.parents:
        root = root.relative_to(Path.cwd())
    if row.saved:
        return ["set-default", str(root), row.view]

    method = ["pca", "--whiten"] if row.method == WHITENED else [row.method]
    arguments = ["compress", str(root), "--method", *method, "--axes", str(row.axes)]
    if row.dtype == "int8":
        arguments += ["--dtype", row.dtype]
    if row.method == SENSE and snapshot.labelled:
        arguments += ["--axes-from", BUNDLED]
    # A store's first compressed view becomes its default without being told to.
    manifest = snapshot.manifest
    if manifest.default_view or manifest.view().name != FULL:
        arguments.append("--set-default")
    return arguments
