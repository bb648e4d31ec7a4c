"""The smallest setting that the evidence shows to be within a tolerance of `full`."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from polyseme.compress.methods import BUNDLED, WHITENED
from polyseme.evaluate.tasks.base import TaskInfo
from polyseme.results.evaluation import MEASURE_NAMES, Recommendation, Score
from polyseme.store.manifest import FULL, SENSE
from polyseme.store.snapshot import Snapshot
from polyseme.types import FitOn

_WORTHWHILE = 0.9  # of the size of full


def recommend(
    rows: Sequence[Score], about: TaskInfo, tolerance: float, snapshot: Snapshot, fit_on: FitOn
) -> Recommendation:
    """A setting passes if the whole of its interval lies within `tolerance` of full, or above."""
    if not snapshot.manifest.has_full:
        summary = "The store has no full vectors, so there is nothing to compare its views with."
        return Recommendation(status="undecided", tolerance=tolerance, summary=summary)
    full_scores = {row.metric: row.score or 0 for row in rows if row.view == FULL}
    full = max((row for row in rows if row.view == FULL), key=lambda row: row.score or 0)
    # A size cut to the rank holds the fitted vectors without loss, which says nothing of others.
    # One layer is no view: it takes a new store.
    smaller = [
        row
        for row in rows
        if row.bytes_per_vector <= _WORTHWHILE * full.bytes_per_vector
        and not row.cut_to_rank
        and row.layer is None
    ]
    smaller.sort(
        key=lambda row: (
            row.bytes_per_vector,
            not row.saved,
            row.metric != full.metric,
            -(row.score or 0),
        )
    )
    passed, undecided = [], []
    for row in smaller:
        # Matching full under the metric that suits it less would be too easy.
        least = full_scores[full.metric] - full_scores[row.metric] - tolerance
        if row.interval and row.interval[0] >= least:
            passed.append(row)
        elif not row.interval or row.interval[1] >= least:
            undecided.append(row)

    measure = MEASURE_NAMES[about.measure]
    within = f"within {tolerance:g} of full's {measure} of {full_scores[full.metric]:.3f}"
    if not smaller:
        summary = (
            "No smaller setting was scored, apart from any single layers and sizes cut to the rank."
        )
        return Recommendation(status="undecided", tolerance=tolerance, summary=summary)
    if about.items < about.fewest_items or (undecided and not passed):
        lack = "Too few usages" if about.task == "fidelity" else "Too little gold"
        summary = (
            f"{lack} to tell: {about.items:,} {about.item_name} can't show that any smaller "
            f"setting is {within}. Score more {about.item_name}, or raise the tolerance."
        )
        return Recommendation(status="undecided", tolerance=tolerance, summary=summary)
    if not passed:
        summary = f"Keep the full vectors: none of the smaller settings scored is {within}."
        return Recommendation(status="keep full", tolerance=tolerance, summary=summary)

    best = passed[0]
    sentences = [
        f"{best.view} with {best.metric} distance is the smallest setting shown to be {within}, "
        f"or above it. It takes {best.bytes_per_vector:,} bytes a vector, "
        f"{best.bytes_per_vector / full.bytes_per_vector:.1%} of full."
    ]
    if perhaps := [row for row in undecided if row.bytes_per_vector < best.bytes_per_vector]:
        sentences.append(
            f"{perhaps[0].view} may do as well, but these {about.item_name} can't tell."
        )
    if best.metric != "cosine":
        sentences.append(f"Query it with --metric {best.metric}.")
    if best.fitted_on and not best.saved and best.method != SENSE and fit_on == "scored":
        sentences.append(
            "Index your corpus first: the command fits on the store's usages."
            if len(snapshot) <= best.axes
            else "The command fits on the store's usages, so its axes will differ."
        )
    return Recommendation(
        status="found",
        tolerance=tolerance,
        summary=" ".join(sentences),
        view=best.view,
        metric=best.metric,
        command=shlex.join(["polyseme", *_command(best, snapshot)]),
    )


def _command(row: Score, snapshot: Snapshot) -> list[str]:
    root, manifest = snapshot.root, snapshot.manifest
    path = str(root.relative_to(Path.cwd()) if Path.cwd() in root.parents else root)
    if row.saved:
        return ["set-default", path, row.view]
    method = ["pca", "--whiten"] if row.method == WHITENED else [row.method]
    words = ["compress", path, "--method", *method, "--axes", str(row.axes)]
    if row.dtype == "int8":
        words += ["--dtype", row.dtype]
    if row.method == SENSE and snapshot.labelled:
        words += ["--axes-from", BUNDLED]
    if manifest.default_view or manifest.view().name != FULL:
        words.append("--set-default")
    return words
