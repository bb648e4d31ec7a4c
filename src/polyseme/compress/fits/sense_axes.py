"""Sense axes as a view. `sense.py` learns them, and `sense_sources.py` chooses where from."""

from polyseme.compress.fitting import FitContext, Fitted
from polyseme.compress.methods import SenseAxes, axes_kept
from polyseme.compress.sense_sources import find_axes
from polyseme.store.axes import Axes
from polyseme.store.manifest import SENSE, ViewSpec


def fit(method: SenseAxes, name: str, context: FitContext) -> Fitted:
    """Learn sense axes from the store's labels, or take them from the source that is named."""
    axes = find_axes(method, context.full.snapshot, context.progress, context.executor)
    return view_of_axes(method, name, axes)


def view_of_axes(method: SenseAxes, name: str, axes: Axes) -> Fitted:
    """Return the view that keeps as many of the leading `axes` as `method` asks for."""
    count = axes_kept(method, axes.encoder.axes)
    spec = ViewSpec(
        name=name, method=SENSE, axes=count, dtype=method.dtype, fitted_on=axes.fitted_on
    )
    return Fitted(spec, axes.transform(count, method.dtype))
