"""Random orthogonal axes: the control that a fitted method has to beat."""

from dataclasses import replace

import numpy as np

from polyseme.compress.fitting import FitContext, Fitted
from polyseme.compress.methods import RandomProjection, axes_kept


def fit(method: RandomProjection, name: str, context: FitContext) -> Fitted:
    """Fit y = x Q √(d / k), from d full axes to k.

    Q, of shape (d, k), has random orthonormal columns. The factor keeps distances at their
    expected size. The vectors are not centred.
    """
    full_axes = context.full_axes
    axes = axes_kept(method, full_axes)
    noise = np.random.default_rng(method.seed).normal(size=(axes, full_axes))
    orthonormal, _ = np.linalg.qr(noise.T)
    matrix = orthonormal * np.sqrt(full_axes / axes)
    fitted = context.linear_view(method, name, np.zeros(full_axes), matrix)
    if method.dtype == "int8":  # its steps are fitted on the data, though its axes are not
        return fitted
    return replace(fitted, spec=replace(fitted.spec, fitted_on=None))
