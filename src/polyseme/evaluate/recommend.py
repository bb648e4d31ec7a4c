"""The smallest setting that the evidence shows to be within a tolerance of `full`."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from polyseme.compress.methods import WHITENED
from polyseme.evaluate.result import MEASURE_NAMES, Recommendation, Score
from polyseme.evaluate.task import About
from polyseme.store.manifest import FULL
from polyseme.store.snapshot import Snapshot
from polyseme.types import FitOn

_WORTHWHILE = 0.9  # of the size of full


def recommend(
    rows: Sequence[Score], about: About, tolerance: float, snapshot: Snapshot, fit_on: FitOn
) -> Recommendation:
    """A setting passes if the whole interval of its difference lies above -`tolerance`."""
    # Matching full under the metric that suits it less would be too easy.
    full = max((row for row in rows if row.view == FULL), key=lambda row: row.score or 0)
    smaller = sorted(
        (
            row
            for row in rows
            if row.metric == full.metric
            and row.bytes_per_vector <= _WORTHWHILE * full.bytes_per_vector
        ),
        key=lambda row: (row.bytes_per_vector, not row.saved, -(row.score or 0)),
    )
    passed = [row for row in smaller if row.interval and row.interval[0] >= -tolerance]
    undecided = [
        row
        for row in smaller
        if not row.interval or row.interval[0] < -tolerance <= row.interval[1]
    ]
    within = f"within {tolerance:g} {MEASURE_NAMES[about.measure]} of full"

    if about.items < about.fewest_items or (undecided and not passed):
        lack = "Too few usages" if about.task == "fidelity" else "Too little gold"
        summary = (
            f"{lack} to tell: {about.items:,} {about.item_name} can't show that any smaller "
            f"setting is {within}. Score more {about.item_name}, or raise the tolerance."
        )
        return Recommendation(status="too little gold", tolerance=tolerance, summary=summary)
    if not passed:
        summary = f"Keep the full vectors: none of the smaller settings scored is {within}."
        return Recommendation(status="keep full", tolerance=tolerance, summary=summary)

    best = passed[0]
    summary = (
        f"{best.view} with {best.metric} distance is the smallest setting shown to be {within}, "
        f"or above it. It takes {best.bytes_per_vector:,} bytes a vector, "
        f"1/{full.bytes_per_vector / best.bytes_per_vector:.0f} of full."
    )
    if perhaps := [row for row in undecided if row.bytes_per_vector < best.bytes_per_vector]:
        summary += f" {perhaps[0].view} may do as well, but these {about.item_name} can't tell."
    if not len(snapshot):
        summary += " Index your corpus into the store first: the command fits on its usages."
    elif fit_on == "scored" and not best.saved and best.fitted_on:
        summary += " The command fits on the store's own usages, so its axes will differ."
    return Recommendation(
        status="found",
        tolerance=tolerance,
        summary=summary,
        view=best.view,
        metric=best.metric,
        command=_command(best, snapshot.root),
    )


def _command(row: Score, store: Path) -> str:
    path = str(store.relative_to(Path.cwd()) if Path.cwd() in store.parents else store)
    if row.saved:
        return shlex.join(["polyseme", "set-default", path, row.view])
    method = ["pca", "--whiten"] if row.method == WHITENED else [row.method]
    dtype = ["--dtype", row.dtype] if row.dtype == "int8" else []
    return shlex.join(
        ["polyseme", "compress", path, "--method", *method, "--axes", str(row.axes), *dtype]
    )
