"""Principal component analysis: the axes of greatest variance."""

from dataclasses import replace

from polyseme.compress.fitting import FitContext, Fitted
from polyseme.compress.methods import PCA, axes_kept


def fit(method: PCA, name: str, context: FitContext) -> Fitted:
    """Fit y = (x - m) V, or y = (x - m) V diag(λ)^-½ if whitened.

    m is the data's mean. V, of shape (full axes, kept axes), has the leading eigenvectors of its
    covariance, and λ their eigenvalues. The covariance is exact, and is summed block by block, so
    memory does not grow with the data: see `Moments`.
    """
    context.require_variance()
    principal = context.principal_axes
    if method.whiten:
        matrix = principal.whitening()
    else:
        context.require_rank(axes_kept(method, context.full_axes))
        matrix = principal.projection()
    fitted = context.linear_view(method, name, principal.mean, matrix)
    variance_kept = principal.variances[: fitted.spec.axes].sum() / principal.variances.sum()
    return replace(fitted, spec=replace(fitted.spec, variance_kept=float(variance_kept)))
