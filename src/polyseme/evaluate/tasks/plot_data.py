"""Steps that the plots of several tasks share."""

from collections.abc import Sequence

from polyseme.evaluate.measures import roc_auc
from polyseme.evaluate.tasks.base import MeasuredView
from polyseme.results.plots import Roc, RocCurve
from polyseme.types import Mask, Metric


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
        so_far = widest.get(view.spec.method)
        if so_far is None or view.spec.bytes_per_vector >= so_far.spec.bytes_per_vector:
            widest[view.spec.method] = view
    return widest
