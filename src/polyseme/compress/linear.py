"""The methods that need no labels: PCA, ICA, and the random axes that they have to beat."""

import hashlib
import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polyseme.compress.fitting import FitContext, Fitted, Moments, PrincipalAxes
from polyseme.compress.methods import ICA, PCA, RandomProjection, axes_kept
from polyseme.errors import InputError, option
from polyseme.store.cache import cached
from polyseme.text.formatting import counted
from polyseme.types import Doubles, Vectors

ITERATIONS = 200
_NOT_CONVERGED = f"ICA did not converge in {ITERATIONS} iterations, so its axes depend on the seed."
_ORTHOGONALITY_TOLERANCE = 0.01


class _IndependentAxes(NamedTuple):
    """All the independent axes of a sample, as `(x - mean) @ matrix`.

    Attributes:
        mean: Of shape (axes,).
        matrix: Of shape (axes, rank), with the most skewed axis first.
        converged: Whether FastICA converged.
    """

    mean: Doubles
    matrix: Doubles
    converged: bool


def fit_pca(method: PCA, name: str, context: FitContext) -> Fitted:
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


def fit_ica(method: ICA, name: str, context: FitContext) -> Fitted:
    """Keep the most skewed independent axes of the data's sample. One fit serves every size."""
    context.require_variance()
    context.require_rank(axes_kept(method, context.full_axes))
    if method.seed not in context.ica_by_seed:
        context.ica_by_seed[method.seed] = _load_or_fit(method.seed, context)
    independent = context.ica_by_seed[method.seed]
    fitted = context.linear_view(method, name, independent.mean, independent.matrix)
    return fitted if independent.converged else replace(fitted, warning=_NOT_CONVERGED)


def fit_random_projection(method: RandomProjection, name: str, context: FitContext) -> Fitted:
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


def independent_axes(sample: Vectors, seed: int) -> _IndependentAxes:
    """Find the independent axes of `sample`, of shape (count, axes), by FastICA.

    They are y = (x - m) W R. W, of shape (axes, rank), whitens the sample. R, of shape
    (rank, rank), is the rotation that makes the whitened axes least Gaussian. Its columns are
    flipped so that every axis is skewed to the right, and sorted by falling skewness.
    """
    from scipy.stats import skew

    # FastICA's own whitening blows up on axes without variance, and LayerNorm leaves one.
    principal = PrincipalAxes.of(Moments.of(sample))
    whitening = principal.whitening()
    whitened = (sample - principal.mean) @ whitening
    # float32 is twice as fast, but a nearly singular step can break it.
    found = _fast_ica(whitened.astype(np.float32), seed) or _fast_ica(whitened, seed)
    if found is None:
        raise InputError(f"ICA broke down on these vectors. Try another {option('seed')}, or PCA.")
    rotation, converged = found
    skewness = skew(whitened @ rotation)
    skewed_right = rotation * np.where(skewness < 0, -1, 1)
    order = np.argsort(-np.abs(skewness), kind="stable")
    return _IndependentAxes(principal.mean, whitening @ skewed_right[:, order], converged)


def _load_or_fit(seed: int, context: FitContext) -> _IndependentAxes:
    """Take the sample's axes from the store's cache, since a fit can take a minute."""
    sample = context.sample

    def compute() -> dict[str, object]:
        context.progress.say(f"Fitting ICA on {counted(len(sample), 'vector')}")
        return independent_axes(sample, seed)._asdict()

    digest = hashlib.sha256(sample.tobytes()).hexdigest()
    return _IndependentAxes(**cached(context.full.snapshot.root, f"ica{seed}", digest, compute))


def _fast_ica(whitened: Vectors | Doubles, seed: int) -> tuple[Doubles, bool] | None:
    """Return FastICA's rotation and whether it converged, or None if it found no rotation."""
    from sklearn.decomposition import FastICA

    identity = np.eye(whitened.shape[1])
    if len(identity) == 1:
        return identity, True
    model = FastICA(whiten=False, max_iter=ITERATIONS, random_state=seed % 2**32)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # both overflow and non-convergence are checked here
        try:
            model.fit(whitened)
        except ValueError:
            return None
    rotation = model.components_.T
    if not np.allclose(rotation.T @ rotation, identity, atol=_ORTHOGONALITY_TOLERANCE):
        return None
    return rotation, model.n_iter_ < ITERATIONS
