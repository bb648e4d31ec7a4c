"""Independent axes, by falling skewness."""

import warnings
from typing import NamedTuple

import numpy as np

from polyseme.compress.moments import Moments
from polyseme.compress.pca import PrincipalAxes
from polyseme.errors import InputError
from polyseme.types import Doubles, Vectors

ITERATIONS = 200


class IndependentAxes(NamedTuple):
    mean: Doubles
    matrix: Doubles
    converged: bool


def fit_ica(sample: Vectors, seed: int) -> IndependentAxes:
    from scipy.stats import skew

    # FastICA's own whitening blows up on axes without variance, and LayerNorm leaves one.
    principal = PrincipalAxes.of(Moments.of(sample))
    whitening = principal.whitening()
    white = (sample - principal.mean) @ whitening
    # float32 is twice as fast, but a nearly singular step can break it.
    found = _rotation(white.astype(np.float32), seed) or _rotation(white, seed)
    if found is None:
        raise InputError("ICA broke down on these vectors. Try another --seed, or PCA.")
    rotation, converged = found
    skewness = skew(white @ rotation)
    order = np.argsort(-np.abs(skewness), kind="stable")
    upright = rotation * np.where(skewness < 0, -1, 1)
    return IndependentAxes(principal.mean, whitening @ upright[:, order], converged)


def _rotation(white: Vectors | Doubles, seed: int) -> tuple[Doubles, bool] | None:
    """FastICA's rotation and whether it converged, or None if what it found is no rotation."""
    from sklearn.decomposition import FastICA

    identity = np.eye(white.shape[1])
    if len(identity) == 1:
        return identity, True
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # both overflow and non-convergence are checked here
        try:
            ica = FastICA(whiten=False, max_iter=ITERATIONS, random_state=seed % 2**32).fit(white)
        except ValueError:
            return None
    rotation = ica.components_.T
    is_sound = np.allclose(rotation.T @ rotation, identity, atol=0.01)
    return (rotation, ica.n_iter_ < ITERATIONS) if is_sound else None
