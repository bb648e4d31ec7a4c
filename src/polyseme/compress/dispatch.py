"""The table that joins each method's settings to its fit."""

from collections.abc import Callable
from typing import Any

from polyseme.compress.fits import ica, pca, random_projection, sense_axes, swt
from polyseme.compress.fitting import FitContext, Fitted
from polyseme.compress.methods import ICA, PCA, SWT, Method, RandomProjection, SenseAxes

FITS: dict[type[Method], Callable[[Any, str, FitContext], Fitted]] = {
    SenseAxes: sense_axes.fit,
    PCA: pca.fit,
    ICA: ica.fit,
    RandomProjection: random_projection.fit,
    SWT: swt.fit,
}


def fit_view(method: Method, name: str, context: FitContext) -> Fitted:
    """Fit `method` as a view called `name`, without saving it."""
    fit = next(fit for settings, fit in FITS.items() if isinstance(method, settings))
    return fit(method, name, context)
